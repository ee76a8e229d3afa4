"""A recipe file as plain data, with its overrides applied and its paths made absolute."""

import glob
import os
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from arrowtok.core.component import Json
from arrowtok.errors import ArrowtokError

_PATH_KEYS = {
    "output": ("path",),
    "mix": ("folder",),
    "tokenizer": ("model_file", "vocab_file", "save_to"),
}


def read_document(path: Path, overrides: Iterable[str] = ()) -> Json:
    """Parse a recipe, and apply the `key=value` overrides of --set.

    Paths in the file count from its folder, and those in `overrides` from the current one.
    """
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ArrowtokError(f"It cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        raise ArrowtokError(f"It is not UTF-8, as TOML must be: see byte {error.start}.") from None
    except tomllib.TOMLDecodeError as error:
        raise ArrowtokError(f"It is not valid TOML: {error}.") from None
    _anchor(document, path.absolute().parent)
    for override in overrides:
        _override(document, override)
        _anchor(document, Path.cwd())
    return document


def _anchor(document: Json, folder: Path) -> None:
    """Make the document's paths absolute from `folder`, and expand its short forms, in place.

    A value of the wrong type is left as it is, for the later checks to refuse.
    """
    for table, key in (("tokenizer", "name"), ("output", "path")):
        if isinstance(document.get(table), str):
            document[table] = {key: document[table]}
    sources = document.get("sources")
    for job in (document, *(sources.values() if isinstance(sources, dict) else ())):
        if isinstance(job, dict) and isinstance(inputs := job.get("inputs"), str | list):
            inputs = [inputs] if isinstance(inputs, str) else inputs
            job["inputs"] = [_input_below(folder, each) for each in inputs]
    for table, keys in _PATH_KEYS.items():
        if isinstance(section := document.get(table), dict):
            section |= {key: _below(folder, section[key]) for key in keys if key in section}
    tokenizer = document.get("tokenizer")
    name = tokenizer.get("name") if isinstance(tokenizer, dict) else None
    if isinstance(name, str) and (name.startswith((".", "~")) or (folder / name).exists()):
        document["tokenizer"]["name"] = _below(folder, name)


def _below(folder: Path, path: Any) -> Any:
    """`path` made absolute from `folder`. A URL, or anything that is no path, stays as it is."""
    if not isinstance(path, str) or not path or "://" in path:
        return path
    return str(folder / os.path.expanduser(path))  # noqa: PTH111 (pathlib's raises for "~x")


def _input_below(folder: Path, path: Any) -> Any:
    """As `_below`, for an input that may be a glob. The folder's name is then escaped."""
    is_pattern = isinstance(path, str) and glob.has_magic(path) and not (folder / path).exists()
    return _below(Path(glob.escape(str(folder))) if is_pattern else folder, path)


def _override(document: Json, assignment: str) -> None:
    """Apply one `key=value` of --set to the document, in place."""
    key, equals, written = assignment.partition("=")
    if not equals:
        raise ArrowtokError(f"--set takes key=value, such as steps.0.max_length=64, not {key!r}.")
    # `output=folder` sets only the path, and keeps the other keys of [output].
    is_folder = key.strip() == "output" and not written.lstrip().startswith("{")
    *parents, last = ["output", "path"] if is_folder else key.strip().split(".")
    holder: Any = document
    for name in parents:
        place = _place(holder, name, key)
        holder = holder.setdefault(place, {}) if isinstance(holder, dict) else holder[place]
    holder[_place(holder, last, key)] = _value(written)


def _place(holder: Any, name: str, key: str) -> Any:
    """The dict key or list index that `name`, one part of the dotted `key`, stands for."""
    if isinstance(holder, dict):
        return name
    if not isinstance(holder, list):
        raise ArrowtokError(f"--set {key}: what comes before {name!r} is not a table.")
    if not (name.isdecimal() and int(name) < len(holder)):
        raise ArrowtokError(f"--set {key}: {name!r} must be a number from 0 to {len(holder) - 1}.")
    return int(name)


def _value(written: str) -> Any:
    """Parse a TOML value. Anything else is taken as a string whose quotes a shell removed."""
    try:
        return tomllib.loads(f"value = {written}")["value"]
    except tomllib.TOMLDecodeError:
        return written
