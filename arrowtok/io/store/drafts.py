"""Files that appear whole or not at all."""

import io
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any

import xxhash

from arrowtok.errors import ArrowtokError
from arrowtok.io.store.folder import BOOKKEEPING, OutputFolder


@dataclass(frozen=True)
class File:
    """A file that a job wrote. `rows` and `tokens` are 0 in an index and its like."""

    name: str
    size: int
    checksum: str
    split: str = ""
    rows: int = 0
    tokens: int = 0

    @property
    def is_output(self) -> bool:
        return not self.name.startswith(BOOKKEEPING)


class Draft(io.RawIOBase):
    """A file being written, which does not show yet, and is checksummed on the way.

    As a context manager it removes the file on leaving, unless it was published.
    """

    def __init__(self, folder: OutputFolder, name: str, size: int = 0) -> None:
        self.name = name
        self.size = 0
        self._folder = folder
        self._digest = xxhash.xxh3_64()
        self._pending = folder.begin(name, size)
        self._published = False

    @property
    def checksum(self) -> str:
        return self._digest.hexdigest()

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self.size

    def write(self, data: Any) -> int:
        raw = memoryview(data)
        self._digest.update(raw)
        try:
            self._pending.file.write(raw.cast("B"))
        except Exception as error:
            self._folder.fail(error)
        self.size += raw.nbytes
        return raw.nbytes

    def seal(self) -> None:
        """End the writing. A full disk may show only now."""
        with self._folder.system():
            self._pending.seal()

    def publish(self) -> None:
        with self._folder.system():
            self._pending.publish()
        self._published = True

    def __exit__(self, *error: object) -> None:
        if not self._published:
            with suppress(ArrowtokError), self._folder.system():
                self._pending.discard()


class Drafts(ExitStack):
    """One task's files. They do not show until `publish`, and are removed without it."""

    def __init__(self, folder: OutputFolder) -> None:
        super().__init__()
        self.folder = folder
        self.files: list[File] = []
        self._complete: list[Draft] = []

    def open(self, name: str, size: int = 0) -> Draft:
        """Begin a file. Once it is complete, `add` it. One of 400 GB or more needs its `size`."""
        return self.enter_context(Draft(self.folder, name, size))

    def add(self, draft: Draft, split: str = "", rows: int = 0, tokens: int = 0) -> None:
        draft.seal()
        self._complete.append(draft)
        self.files.append(File(draft.name, draft.size, draft.checksum, split, rows, tokens))

    def write(self, name: str, blocks: Iterable[Any], split: str = "") -> None:
        """A whole file that holds no rows, from blocks of bytes."""
        draft = self.open(name)
        for block in blocks:
            draft.write(block)
        self.add(draft, split)

    def publish(self) -> None:
        for draft in self._complete:
            draft.publish()
