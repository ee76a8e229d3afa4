"""Reading a tokenizer's files, so that any error comes out as one message that names the file."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from arrowtok import resources
from arrowtok.core.component import Json
from arrowtok.errors import ArrowtokError

FilePath: TypeAlias = str | os.PathLike[str]

_LFS_POINTER = b"version https://git-lfs."
_RANK_LINE = re.compile(rb"(\xef\xbb\xbf)?[A-Za-z0-9+/]+=*[ \t]\d+ *\r?\n")

FROM_TIKTOKEN = "Tokenizer.from_tiktoken(path, pattern=...)"


class UnreadableFile(ArrowtokError):
    """An error whose message already names the file, so an outer `reading` leaves it alone."""


@contextmanager
def reading(source: object) -> Iterator[None]:
    """Turn whatever goes wrong inside the block into "Cannot load `source`: ..."."""
    try:
        yield
    except UnreadableFile:
        raise
    except ArrowtokError as error:
        raise UnreadableFile(f"Cannot load {source}: {error}") from None
    except OSError as error:
        raise UnreadableFile(f"Cannot load {source}: {error.strerror or error}.") from None
    except KeyError as error:
        raise UnreadableFile(f"Cannot load {source}: the entry {error} is missing.") from error
    except (AttributeError, IndexError, OverflowError, RecursionError, TypeError, ValueError) as e:
        raise UnreadableFile(f"Cannot load {source}: it is damaged ({e!s:.200}).") from e


def as_path(path: FilePath) -> Path:
    """A user's path, checked and with "~" expanded."""
    if not isinstance(path, str | os.PathLike) or path == "":
        raise ArrowtokError(f"Expected a path or a name, not {path!r:.80}.")
    with reading(f"{path!s:.200}"):
        expanded = Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib's raises for "~name")
        with suppress(FileNotFoundError, NotADirectoryError, ValueError):
            expanded.stat()  # Raises here for a name that no file could have.
        return expanded


def check_size(size: int) -> None:
    if size > (limit := resources.current.max_tokenizer_bytes):
        raise ArrowtokError(
            f"It is larger than the limit of {limit:,} bytes for a tokenizer file. "
            "Raise that with arrowtok.configure(max_tokenizer_bytes=...)."
        )


def read_bytes(path: FilePath) -> bytes:
    with reading(path):
        check_size(Path(path).stat().st_size)
        content = Path(path).read_bytes()
        if not content:
            raise ArrowtokError("It is empty.")
        if content.startswith(_LFS_POINTER):
            raise ArrowtokError("It is a Git LFS pointer. Fetch the file with `git lfs pull`.")
        return content


def refuse_rank_file(path: FilePath) -> None:
    """Say how to load a rank file, which may have any name: Llama 3's is tokenizer.model."""
    with Path(path).open("rb") as file:
        if _RANK_LINE.match(file.read(1024)):
            raise ArrowtokError(f"It is a rank file. Use {FROM_TIKTOKEN}.")


def read_text(path: FilePath) -> str:
    with reading(path):
        return _decoded(read_bytes(path))


def read_lines(path: FilePath) -> list[str]:
    with reading(path):
        return parse_lines(read_bytes(path))


def read_json(path: FilePath) -> Json:
    with reading(path):
        return parse_json(read_bytes(path))


def parse_lines(content: bytes) -> list[str]:
    """A file's lines, without endings. Not `splitlines`: a token may hold other separators."""
    text = _decoded(content).replace("\r\n", "\n")
    ending = "\n" if "\n" in text else "\r"
    return text.removesuffix(ending).split(ending)


def parse_json(content: bytes) -> Json:
    try:
        parsed = json.loads(_decoded(content))
    except json.JSONDecodeError as error:
        raise ArrowtokError(f"It is not valid JSON ({error}).") from None
    if not isinstance(parsed, dict):
        raise ArrowtokError(f"It must hold a JSON object, not {parsed!r:.40}.")
    return parsed


def _decoded(content: bytes) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ArrowtokError(f"Line {line} is not UTF-8. Save the file as UTF-8.") from None
