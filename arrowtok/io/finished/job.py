"""A finished job as its manifest describes it, and its files as they were when it was opened."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from typing import Any

import pyarrow as pa

from arrowtok.errors import ArrowtokError
from arrowtok.io.finished.cache import cache
from arrowtok.io.store.drafts import File
from arrowtok.io.store.fetchers import stamp_of
from arrowtok.io.store.folder import BOOKKEEPING, TOKENIZERS, OutputFolder
from arrowtok.io.store.ranges import RangeFile
from arrowtok.io.store.retries import retried
from arrowtok.io.store.systems import reading
from arrowtok.loaders.snapshot import Snapshot, restore

_FORMAT_VERSION = 1
_MANIFEST = f"{BOOKKEEPING}/manifest.json"


@dataclass(frozen=True)
class StoredTokenizer:
    """A tokenizer that a job recorded. It is read when it is first needed."""

    folder: OutputFolder
    digest: str

    @property
    def snapshot(self) -> Snapshot:
        return cache.get(("tokenizer", self.digest), self._read)

    def _read(self) -> Snapshot:
        data = self.folder.read(f"{TOKENIZERS}/{self.digest}.json")
        if hashlib.sha256(data).hexdigest() != self.digest:
            raise ArrowtokError(f"The tokenizer in {self.folder} is damaged. Run its job again.")
        return restore(data)


@dataclass(frozen=True)
class FinishedJob:
    """What a reader needs of a folder's manifest."""

    folder: OutputFolder
    format: str
    dtype: str | None
    tokenizers: tuple[StoredTokenizer, ...]
    files: tuple[File, ...]
    padding: int

    @classmethod
    def read(cls, folder: OutputFolder) -> "FinishedJob":
        """Read the manifest. A folder whose job has not finished is refused."""
        if not folder.exists(_MANIFEST):
            raise ArrowtokError(
                f"{folder} is not the output of an arrowtok job: it has no {_MANIFEST}. Name the "
                "folder that the job was given, and choose a split with `split`."
            )
        try:
            stored = json.loads(folder.read(_MANIFEST))
            if stored["format_version"] != _FORMAT_VERSION:
                raise ArrowtokError(
                    f"{folder} has a manifest of format {stored['format_version']!r:.20}, and "
                    f"this arrowtok reads format {_FORMAT_VERSION}. Upgrade arrowtok."
                )
            result, settings = stored["result"], stored["settings"]
            if result is None or any(map(folder.exists, stored["markers"])):
                raise ArrowtokError(
                    f"The job that writes {folder} has not finished. Wait for it, or run it again."
                )
            names = [each.name for each in fields(File)]
            files = (File(*(file[name] for name in names)) for file in result["files"])
            return cls(
                folder,
                settings["format"],
                settings.get("dtype"),
                tuple(StoredTokenizer(folder, digest) for digest in stored["tokenizers"]),
                tuple(sorted(files, key=lambda file: file.name)),
                result["counts"].get("padding", 0),
            )
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise ArrowtokError(f"{_MANIFEST} in {folder} is damaged: {error!r:.200}.") from None

    def stored_files(self, split: str) -> dict[str, "StoredFile"]:
        """A split's files by name, in order. Each must be there, at its recorded size."""
        with self.folder.system() as system:
            system.invalidate_cache()
            listed = retried(lambda: system.find(self.folder.root, detail=True))
        found = {}
        for file in (file for file in self.files if file.split == split):
            details = listed.get(self.folder.path(file.name))
            if details is None or details["size"] != file.size:
                fault = "is missing" if details is None else "is not of the size that was written"
                raise ArrowtokError(f"{file.name} in {self.folder} {fault}. Run its job again.")
            found[file.name] = StoredFile(self.folder, file, stamp_of(details))
        return found


class StoredFile:
    """One file of a finished job. It is open only during a read, and refuses to be another."""

    def __init__(self, folder: OutputFolder, record: File, stamp: str) -> None:
        self.folder, self.record, self._stamp = folder, record, stamp
        self.path = folder.path(record.name)
        # Stands for the content in the cache.
        self.key = (self.path, record.checksum, stamp)

    def __str__(self) -> str:
        return f"{self.record.name} in {self.folder}"

    @contextmanager
    def open(self) -> Iterator[Any]:
        """The file, seekable. What was read may be trusted only once the block has ended."""
        try:
            with reading(str(self)), self._opened() as file:
                yield file
        except ArrowtokError:
            self._refuse_changed()  # That would be the cause.
            raise
        self._refuse_changed()

    def read(self, start: int, size: int) -> pa.Buffer:
        """These bytes: mapped if the file is local, and otherwise fetched."""
        with self.open() as file:
            file.seek(start)
            data = file.read_buffer(size)
        if data.size != size:
            raise ArrowtokError(f"{self} is cut short. Run its job again.")
        return data

    def _opened(self) -> Any:
        if self.folder.local:
            return pa.memory_map(self.path)  # Its buffers outlive the handle.
        return pa.PythonFile(RangeFile(self._fetch, self.record.size), "r")

    def _fetch(self, start: int, stop: int) -> bytes:
        with self.folder.system() as system:
            return bytes(retried(lambda: system.cat_file(self.path, start=start, end=stop)))

    def _refuse_changed(self) -> None:
        with self.folder.system() as system:
            system.invalidate_cache(self.path)
            try:
                details = retried(lambda: system.info(self.path))
            except FileNotFoundError:
                details = {"size": None}
        if details["size"] == self.record.size:
            if (stamp := stamp_of(details)) == self._stamp:
                return
            # A copy, or the same job run again, has the same content under another stamp.
            if self.record in FinishedJob.read(self.folder).files:
                self._stamp = stamp
                return
        raise ArrowtokError(f"{self} has changed since the folder was loaded. Load it again.")
