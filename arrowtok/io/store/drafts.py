"""Files that are written under temporary names, and that appear whole or not at all."""

import io
import os
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import xxhash

from arrowtok.errors import ArrowtokError
from arrowtok.io.store.folder import BOOKKEEPING, OutputFolder, draft_name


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
    """A file being written under a temporary name, and checksummed on the way.

    As a context manager it removes the file on leaving, unless it was published.
    """

    def __init__(self, folder: OutputFolder, name: str) -> None:
        self.name = name
        self.size = 0
        self._folder = folder
        self._digest = xxhash.xxh3_64()
        self._temporary, self._is_kept = draft_name(), folder.keeps(name)
        self._file = folder.create(self._temporary) if self._is_kept else _nowhere()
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
            self._file.write(raw.cast("B"))
        except Exception as error:
            raise self._folder.failure(error) from error
        self.size += raw.nbytes
        return raw.nbytes

    def seal(self) -> None:
        """End the writing. A full disk may show only now."""
        with self._folder.system():
            self._file.close()

    def publish(self) -> None:
        if self._is_kept:
            self._folder.rename(self._temporary, self.name)
        self._published = True

    def __exit__(self, *error: object) -> None:
        if not self._published:
            with suppress(ArrowtokError):
                self.seal()
            with suppress(ArrowtokError):
                self._folder.remove([self._temporary])


class Drafts(ExitStack):
    """One task's files. They keep temporary names until `publish`, and are removed without it."""

    def __init__(self, folder: OutputFolder) -> None:
        super().__init__()
        self.folder = folder
        self.files: list[File] = []
        self._complete: list[Draft] = []

    def open(self, name: str) -> Draft:
        """Begin a file. Once it is complete, `add` it."""
        return self.enter_context(Draft(self.folder, name))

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


def _nowhere() -> IO[bytes]:
    return Path(os.devnull).open("wb")
