"""A file that is being written, and does not have its name yet."""

import errno
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, Protocol

# S3 takes 10,000 parts at most. Google's store wants multiples of 256 KiB.
_MOST_PARTS = 9_000
_LEAST_PART_MIB = 50


class Pending(Protocol):
    file: IO[bytes]

    def seal(self) -> None:
        """End the writing. A full disk may show only now."""

    def publish(self) -> None:
        """Make the file appear, whole."""

    def discard(self) -> None:
        """Leave nothing of a file that was not published."""


class Folder(Protocol):
    """What a renamed file asks of its folder."""

    local: Path | None

    def create(self, name: str) -> IO[bytes]: ...
    def rename(self, old: str, new: str) -> None: ...
    def remove(self, names: Iterable[str]) -> None: ...


class Renamed:
    """Written under a temporary name. On a local disk it is synced before it gets its own."""

    def __init__(self, folder: Folder, name: str, temporary: str) -> None:
        self._folder, self._name, self._temporary = folder, name, temporary
        self.file = folder.create(temporary)

    def seal(self) -> None:
        with self.file:
            if self._folder.local:
                self.file.flush()
                _sync(self.file.fileno())

    def publish(self) -> None:
        self._folder.rename(self._temporary, self._name)

    def discard(self) -> None:
        try:
            self.file.close()
        finally:
            self._folder.remove([self._temporary])


class Uploaded:
    """Uploaded to its own name, in a store that shows nothing until the upload is completed."""

    def __init__(self, system: Any, path: str, size: int) -> None:
        self.file: Any = system.open(path, "wb", block_size=part_bytes(size))
        # Or the garbage collector would complete it. Given to `open`, it would join a transaction.
        self.file.autocommit = False

    def seal(self) -> None:
        pass

    def publish(self) -> None:
        self.file.autocommit = True
        self.file.close()

    def discard(self) -> None:
        self.file.closed = True
        self.file.discard()


class Dropped:
    """Written nowhere."""

    def __init__(self) -> None:
        self.file: IO[bytes] = Path(os.devnull).open("wb")  # noqa: SIM115

    def seal(self) -> None:
        self.file.close()

    publish = discard = seal


def part_bytes(size: int) -> int:
    """The size of the parts in which to upload a file of about `size` bytes."""
    return max(-(-size // (_MOST_PARTS << 20)), _LEAST_PART_MIB) << 20


def make_synced(folder: Path) -> None:
    """Make a folder and its parents, so that they outlast a power cut."""
    if not folder.is_dir():
        make_synced(folder.parent)
        folder.mkdir(exist_ok=True)
        sync_folder(folder.parent)


def sync_folder(folder: Path) -> None:
    with suppress(PermissionError):  # Windows opens no folder.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            _sync(descriptor)
        finally:
            os.close(descriptor)


def _sync(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS):  # Some mounts cannot.
            raise
