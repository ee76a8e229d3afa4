"""Repositories of the Hugging Face Hub, through huggingface_hub and its cache."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path, PurePosixPath

from huggingface_hub import HfApi, constants, errors
from huggingface_hub.file_download import repo_folder_name

from arrowtok.errors import ArrowtokError
from arrowtok.loaders.files import as_path, check_size, reading
from arrowtok.loaders.folder import FolderOptions, TokenizerFolder

_SHORT_NAMES = {
    "distilbert-base-cased": "distilbert/distilbert-base-cased",
    "distilbert-base-uncased": "distilbert/distilbert-base-uncased",
    "ernie-m-base": "PaddlePaddle/ernie-m-base",
}
_ALWAYS_READ = ("tokenizer_config.json", "config.json")
# huggingface_hub lets its HTTP library's errors through, and which library that is depends on its
# version. Those of requests are OSErrors, and those of httpx share a base with its own.
_CONNECTION_ERRORS: tuple[type[Exception], ...] = (
    OSError,
    ValueError,
    *errors.HfHubHTTPError.__bases__,
)


class _Unavailable(ArrowtokError):
    """The Hub did not hand the model over. As in `hf_hub_download`, the cache may stand in."""


class _Unreachable(_Unavailable):
    """The Hub was not asked, or gave no answer about the model."""


def open_repository(name: str, options: FolderOptions) -> TokenizerFolder:
    """A repository's folder at one commit, or its cached copy if the Hub does not give it."""
    repository = _SHORT_NAMES.get(name, name)
    label = str(PurePosixPath(repository, options.subfolder))
    with reading(label):
        try:
            return _online(repository, options, label)
        except _Unavailable as error:
            if options.force_download:
                raise ArrowtokError(f"force_download rules out the cache. {error}") from None
            root = _cached_commit(repository, options) / options.subfolder
            if root.is_dir() and (cached := TokenizerFolder.on_disk(root, label)).has_vocabulary:
                return cached
            if isinstance(error, _Unreachable):
                raise ArrowtokError(f"It is neither a folder nor in the cache. {error}") from None
            raise


def _online(repository: str, options: FolderOptions, label: str) -> TokenizerFolder:
    if options.local_files_only or constants.HF_HUB_OFFLINE:
        setting = "local_files_only" if options.local_files_only else "HF_HUB_OFFLINE"
        raise _Unreachable(f"{setting} is set, so the Hub was not asked.")
    api = HfApi(token=options.token, library_name="arrowtok")
    revision, subfolder = options.revision, options.subfolder
    with _explained(revision):
        timeout = constants.HF_HUB_DOWNLOAD_TIMEOUT
        info = api.model_info(repository, revision=revision, files_metadata=True, timeout=timeout)
    files = {PurePosixPath(each.rfilename): each for each in info.siblings or ()}
    inside = {str(p.relative_to(subfolder)): files[p] for p in files if p.is_relative_to(subfolder)}

    @cache
    def download(name: str) -> Path:
        with reading(f"{label}/{name}"):
            check_size(inside[name].size or 0)
        file, root = (repository, inside[name].rfilename), _cache_root(options)
        with _explained(revision):
            if _cached_commit(repository, options).name != info.sha:
                # This records the branch's commit for offline use, unless the cache is read-only.
                with suppress(OSError):
                    api.hf_hub_download(*file, revision=revision, cache_dir=root)
            # Asked for by commit, a file that is in the cache costs no request.
            again = bool(options.force_download)
            return Path(
                api.hf_hub_download(*file, revision=info.sha, cache_dir=root, force_download=again)
            )

    def fetch(name: str) -> Path:
        with reading(f"{label}/{name}"):
            return download(name)

    # A gated model lists its files and then refuses them. Find out while the cache can stand in.
    for name in filter(inside.__contains__, _ALWAYS_READ):
        download(name)
    return TokenizerFolder(label, inside, fetch)


def _cache_root(options: FolderOptions) -> Path:
    return as_path(options.cache_dir or constants.HF_HUB_CACHE)


def _cached_commit(repository: str, options: FolderOptions) -> Path:
    """Where the cache has, or would have, the commit that the revision last stood for."""
    with _explained(options.revision):
        stored = _cache_root(options) / repo_folder_name(repo_id=repository, repo_type="model")
    revision = options.revision or "main"
    branch = stored / "refs" / revision
    return stored / "snapshots" / (branch.read_text().strip() if branch.is_file() else revision)


@contextmanager
def _explained(revision: str | None) -> Iterator[None]:
    """Turn huggingface_hub's exceptions into errors that say what to do."""
    log_in = "pass token=... in Python, set HF_TOKEN or run `hf auth login`"
    try:
        yield
    except errors.HFValidationError:
        raise ArrowtokError("It is neither a folder nor a valid name on the Hub.") from None
    except errors.GatedRepoError:
        raise _Unavailable(f"It is gated: ask for access on the Hub, then {log_in}.") from None
    except errors.RevisionNotFoundError:
        raise ArrowtokError(f"It has no revision {revision or 'main'!r}.") from None
    except _CONNECTION_ERRORS as error:
        if getattr(error, "errno", None):  # From the disk, not the network.
            raise ArrowtokError(f"The cache cannot be used: {error}.") from None
        cause = error.__cause__ or error
        answers = (getattr(each, "response", None) for each in (error, cause))
        status = next((answer.status_code for answer in answers if answer is not None), None)
        if status is None:
            raise _Unreachable(f"The Hub cannot be reached: {cause}") from None
        if status not in (401, 403, 404):
            raise _Unreachable(f"The Hub answered with HTTP status {status}.") from None
        raise _Unavailable(
            f"There is no such folder, and the Hub shows no such model (HTTP status {status}). "
            f"If it is private, {log_in}."
        ) from None
