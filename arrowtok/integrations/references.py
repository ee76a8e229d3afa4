"""The library that defines each tokenizer format, set up on the same files."""

import base64
import importlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from arrowtok import models
from arrowtok.errors import ArrowtokError
from arrowtok.jobs.recipes.tokenizers import Named
from arrowtok.loaders import pretrained, saved, tokenizer_json
from arrowtok.loaders.files import read_json
from arrowtok.loaders.folder import FolderOptions
from arrowtok.tokenizer import Tokenizer, definition_of


class Reference(NamedTuple):
    """A reference library's tokenizer, with a name to print."""

    name: str
    # Each text's ids, with the template, and neither cut nor padded.
    encode: Callable[[list[str]], list[list[int]]]


def reference_for(named: Named, ours: Tokenizer) -> Reference:
    """Load the files of `named` with the library that defines their format."""
    if named.pattern is not None:
        return _tiktoken(named)
    path = Path(named.name)
    if path.is_file() and isinstance(ours.model, models.SentencePiece):
        library = _library("sentencepiece")
        return Reference(_title(library), library.SentencePieceProcessor(str(path)).encode)
    own_file = None if named.add_prefix_space is not None else _tokenizer_json(named)
    if own_file is not None:
        return _tokenizers(own_file.read_text(encoding="utf-8-sig"), "")
    description = json.dumps(tokenizer_json.to_json(definition_of(ours)))
    return _tokenizers(description, ", given the pipeline that arrowtok built")


def auto_tokenizer_for(named: Named) -> Reference:
    """What transformers makes of `named`. An error says why there is nothing to compare with."""
    if Path(named.name).is_file():
        raise ArrowtokError("It takes a folder or a Hub model, not a file.")
    try:
        library = importlib.import_module("transformers")
    except ImportError:
        raise ArrowtokError("That needs transformers: pip install transformers.") from None
    given = {key: getattr(named, key) for key in ("revision", "subfolder", "add_prefix_space")}
    options = {key: value for key, value in given.items() if value is not None}
    with _in_transformers():
        theirs = library.AutoTokenizer.from_pretrained(
            named.name, trust_remote_code=False, **options
        )

    def encode(texts: list[str]) -> list[list[int]]:
        with _in_transformers():
            return list(theirs(texts, verbose=False)["input_ids"]) if texts else []

    return Reference(f"AutoTokenizer of {_title(library)}", encode)


@contextmanager
def _in_transformers() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each of its classes fails in its own way.
        cause = " ".join(str(error).split())
        raise ArrowtokError(f"It fails with {type(error).__name__}: {cause:.200}") from None


def _tokenizer_json(named: Named) -> Path | None:
    """The tokenizer's own tokenizer.json, if it has a real one."""
    if (path := Path(named.name)).is_file():
        is_whole = path.suffix == ".json" and isinstance(read_json(path).get("model"), dict)
        return path if is_whole else None
    options = FolderOptions(revision=named.revision, subfolder=named.subfolder or "")
    folder = pretrained.open_folder(named.name, options)
    if "tokenizer.json" not in folder or folder.json("tokenizer.json") == saved.PLACEHOLDER:
        return None
    return folder.path("tokenizer.json")


def _tokenizers(description: str, note: str) -> Reference:
    library = _library("tokenizers")
    try:
        theirs = library.Tokenizer.from_str(description)
    except Exception:  # It raises nothing narrower.
        raise ArrowtokError(
            "tokenizers cannot run this tokenizer, so there is nothing to compare it with. "
            "If it has a SentencePiece .model file, name that file to verify the model alone."
        ) from None
    theirs.no_padding()
    theirs.no_truncation()
    return Reference(
        _title(library) + note, lambda texts: [each.ids for each in theirs.encode_batch_fast(texts)]
    )


def _tiktoken(named: Named) -> Reference:
    library = _library("tiktoken")
    lines = map(bytes.split, Path(named.name).read_text(encoding="utf-8-sig").encode().splitlines())
    ranks = {base64.b64decode(token): int(rank) for token, rank in filter(None, lines)}
    theirs = library.Encoding(
        "ranks", pat_str=named.pattern, mergeable_ranks=ranks, special_tokens={}
    )
    return Reference(_title(library), theirs.encode_ordinary_batch)


def _library(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError:
        raise ArrowtokError(f'This needs {name}: pip install "arrowtok[verify]".') from None


def _title(library: Any) -> str:
    return f"{library.__name__} {library.__version__}"
