"""Fetching an input file's bytes from each kind of store, and only from the version listed."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa

from arrowtok.core.caching import cached_property
from arrowtok.errors import ArrowtokError
from arrowtok.io.store.addresses import is_web
from arrowtok.io.store.listed import ListedFile
from arrowtok.io.store.ranges import BLOCK_BYTES, Fetch
from arrowtok.io.store.retries import is_transient, retried
from arrowtok.io.store.systems import file_system, protocols_of, reading

Result = TypeVar("Result")

# The keys under which file systems give a file's version, the best first.
_STAMPS = ("ETag", "etag", "blob_id", "md5Hash", "mtime", "LastModified", "last_modified", "CRC")


def stamp_of(entry: dict[str, Any]) -> str:
    return next((str(entry[key]) for key in _STAMPS if entry.get(key)), "")


def modified_of(entry: dict[str, Any]) -> str:
    return entry.get("Last-Modified") or ""


@contextmanager
def fetcher(file: ListedFile) -> Iterator[Fetch]:
    """A function that gives ranges of the file, and raises once that has changed."""
    if file.is_local:
        check_local(file)
        with pa.OSFile(file.path) as stored:

            def fetch(start: int, stop: int) -> bytes:
                data: bytes = stored.read_at(stop - start, start)
                check_local(file)
                return data

            yield fetch
        check_local(file)
        return
    remote = _Web(file) if is_web(file.address) else _Store(file)
    with closing(remote):
        yield remote.fetch
        remote.attempt(remote.check_after_reading)


def check_local(file: ListedFile) -> None:
    """Raise if a local file was written to or replaced. A new owner or mode is no change."""
    status = Path(file.path).stat()
    is_another = status.st_ino != file.inode and status.st_ctime_ns != file.inode_changed
    stamp = stamp_of({"mtime": status.st_mtime})
    if is_another or (status.st_size, stamp) != (file.size, file.stamp):
        raise _changed(file)


class _Remote(ABC):
    """A file in a remote store, whose reads are tried again if they fail transiently."""

    def __init__(self, file: ListedFile) -> None:
        self.file = file

    @abstractmethod
    def read(self, start: int, stop: int) -> bytes:
        """One try at a range."""

    def check_after_reading(self) -> None:  # noqa: B027
        """Raise if the reads may have been of several versions."""

    def close(self) -> None:  # noqa: B027
        """Let go of what the reads needed."""

    def fetch(self, start: int, stop: int) -> bytes:
        def read_whole() -> bytes:
            if len(data := self.read(start, stop)) != stop - start:
                self.check_after_reading()
                raise ConnectionResetError(f"only {len(data):,} of {stop - start:,} bytes came")
            return data

        return self.attempt(read_whole)

    def attempt(self, action: Callable[[], Result]) -> Result:
        with reading(self.file.name, self.file.address):
            return retried(action)

    def compare(self, entry: dict[str, Any]) -> None:
        # A store's listing and its `info` may differ in their keys, and in quotes.
        stamps = {str(entry[key]).strip('"') for key in _STAMPS if entry.get(key)}
        stamp = self.file.stamp.strip('"')
        if entry["size"] != self.file.size or (stamp and stamps and stamp not in stamps):
            raise _changed(self.file) from None


class _Web(_Remote):
    """A file at a URL. Each response says which version it is from."""

    def read(self, start: int, stop: int) -> bytes:
        system, url = file_system(self.file.address)
        data, entry = system.read_range(url, start, stop)
        self.compare(entry)
        if not self.file.stamp and modified_of(entry) != self.file.modified:
            raise _changed(self.file)
        return bytes(data)


class _Store(_Remote):
    """A file of any other file system. Its version is looked up before and after reading."""

    def __init__(self, file: ListedFile) -> None:
        super().__init__(file)
        self._opened: Any = None

    @cached_property
    def _system(self) -> Any:
        """Kept, since an archive's is closed once it is let go."""
        return file_system(self.file.address)[0]

    def read(self, start: int, stop: int) -> bytes:
        try:
            opened = self._opened or self._open()
            opened.seek(start)
            return bytes(opened.read(stop - start))
        except Exception as error:
            self.close()
            if not isinstance(error, ArrowtokError) and not is_transient(error):
                self.compare(self._refreshed().info(self.file.path))
            raise

    def check_after_reading(self) -> None:
        # s3fs makes each request conditional on the ETag that it opened.
        if self._opened is not None and "s3" not in protocols_of(self._system):
            self.compare(self._refreshed().info(self.file.path))

    def close(self) -> None:
        opened, self._opened = self._opened, None
        if opened is not None:
            opened.close()

    def _open(self) -> Any:
        system = self._refreshed()
        self._opened = system.open(self.file.path, block_size=BLOCK_BYTES, cache_type="none")
        self.compare(getattr(self._opened, "details", None) or system.info(self.file.path))
        return self._opened

    def _refreshed(self) -> Any:
        """The file system, which has forgotten what it knew of the file."""
        if "hf" not in protocols_of(self._system) or HUB_LISTINGS.take():
            self._system.invalidate_cache(self.file.path)
        return self._system


class Allowance:
    """Grants so many requests at once, and after those one in every so many seconds."""

    def __init__(self, burst: int, seconds: float) -> None:
        self._burst, self._seconds = burst, seconds
        self._spent_until = -math.inf

    def take(self) -> bool:
        now = time.monotonic()
        start = max(self._spent_until, now - self._burst * self._seconds)
        if is_granted := start < now:
            self._spent_until = start + self._seconds
        return is_granted


# On the Hub a look at one file lists its folder, and the Hub limits how often a client does that.
HUB_LISTINGS = Allowance(32, 10)


def _changed(file: ListedFile) -> ArrowtokError:
    return ArrowtokError(
        f"{file.name} has changed since the input was listed. Start again once it is at rest."
    )
