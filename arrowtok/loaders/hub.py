"""Repositories of the Hugging Face Hub, through huggingface_hub and its cache."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from huggingface_hub import HfApi, constants, errors
from huggingface_hub.file_download import repo_folder_name
from huggingface_hub.utils import httpx  # type: ignore[attr-defined]

from arrowtok.errors import ArrowtokError
from arrowtok.loaders.files import check_size, reading
from arrowtok.loaders.folder import TokenizerFolder

_SHORT_NAMES = {
    "distilbert-base-cased": "distilbert/distilbert-base-cased",
    "distilbert-base-uncased": "distilbert/distilbert-base-uncased",
    "ernie-m-base": "PaddlePaddle/ernie-m-base",
}


class _Unreachable(ArrowtokError):
    """The Hub gave no answer about the model, so the cache may stand in."""

    pass


def open_repository(
    name: str, *, revision: str | None, token: str | bool | None, subfolder: str
) -> TokenizerFolder:
    """A repository's folder at one commit, or its cached copy if the Hub cannot be reached."""
    repository = _SHORT_NAMES.get(name, name)
    label = str(PurePosixPath(repository, subfolder))
    api = HfApi(token=token, library_name="arrowtok")
    with reading(label):
        try:
            return _online(api, repository, revision, subfolder, label)
        except _Unreachable as error:
            if root := _cached(api, repository, revision, subfolder):
                return TokenizerFolder.on_disk(root, label)
            raise ArrowtokError(f"It is neither a folder nor in the cache. {error}") from None


def _online(
    api: HfApi, repository: str, revision: str | None, subfolder: str, label: str
) -> TokenizerFolder:
    with _explained(revision):
        timeout = constants.HF_HUB_DOWNLOAD_TIMEOUT
        info = api.model_info(repository, revision=revision, files_metadata=True, timeout=timeout)
        if _cached_commit(api, repository, revision) != info.sha:
            api.resolve_revision(repository, revision=revision)  # Caches it for offline use.
    files = {PurePosixPath(each.rfilename): each for each in info.siblings or ()}
    inside = {str(p.relative_to(subfolder)): files[p] for p in files if p.is_relative_to(subfolder)}

    def fetch(name: str) -> Path:
        with reading(f"{label}/{name}"), _explained(revision):
            check_size(inside[name].size or 0)
            # Asked for by commit, a file that is in the cache costs no request.
            return Path(api.hf_hub_download(repository, inside[name].rfilename, revision=info.sha))

    return TokenizerFolder(label, inside, fetch)


def _cached_commit(api: HfApi, repository: str, revision: str | None) -> str | None:
    try:
        return api.resolve_revision(repository, revision=revision, local_files_only=True).resolved
    except errors.RevisionResolutionError:
        return None


def _cached(api: HfApi, repository: str, revision: str | None, subfolder: str) -> Path | None:
    if commit := _cached_commit(api, repository, revision):
        stored = repo_folder_name(repo_id=repository, repo_type="model")
        root = Path(constants.HF_HUB_CACHE, stored, "snapshots", commit, subfolder)
        if root.is_dir():
            return root
    return None


@contextmanager
def _explained(revision: str | None) -> Iterator[None]:
    """Turn huggingface_hub's exceptions into errors that say what to do."""
    log_in = "pass token=... in Python, set HF_TOKEN or run `hf auth login`"
    try:
        yield
    except errors.HFValidationError:
        raise ArrowtokError("It is neither a folder nor a valid name on the Hub.") from None
    except errors.GatedRepoError:
        raise ArrowtokError(f"It is gated: ask for access on the Hub, then {log_in}.") from None
    except errors.RevisionNotFoundError:
        raise ArrowtokError(f"It has no revision {revision or 'main'!r}.") from None
    except errors.OfflineModeIsEnabled:
        raise _Unreachable("HF_HUB_OFFLINE is set, so the Hub was not asked.") from None
    except errors.HfHubHTTPError as error:
        status = error.response.status_code
        if status not in (401, 403, 404):
            raise _Unreachable(f"The Hub answered with HTTP status {status}.") from None
        raise ArrowtokError(
            f"There is no such folder, and the Hub shows no such model (HTTP status {status}). "
            f"If it is private, {log_in}."
        ) from None
    except (httpx.HTTPError, errors.LocalEntryNotFoundError, errors.RevisionResolutionError) as e:
        raise _Unreachable(f"The Hub cannot be reached: {e.__cause__ or e}") from None
