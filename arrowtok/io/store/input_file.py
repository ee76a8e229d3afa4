"""One input file, on a local disk or behind an fsspec address."""

import hashlib
import lzma
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import pyarrow as pa
import xxhash
from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem

from arrowtok.errors import ArrowtokError

CODECS = {".gz": "gzip", ".gzip": "gzip", ".bz2": "bz2", ".xz": "xz", ".lz4": "lz4"}
CODECS |= {".zst": "zstd", ".zstd": "zstd"}

_REMOTE_BLOCK_BYTES = 8 << 20
_HASHED_WHOLE_BYTES = 4 << 20
_SAMPLES, _SAMPLE_BYTES = 16, 16 << 10


def file_system(address: str) -> tuple[Any, str]:
    """The file system that holds `address`, and the path within it."""
    if "://" not in address:
        local = LocalFileSystem()
        return local, local._strip_protocol(address)
    system, path = url_to_fs(address)
    return system, path


def _forget_event_loop() -> None:
    """Reset after a fork. Older versions of fsspec would wait for ever on the parent's thread."""
    loops = sys.modules.get("fsspec.asyn")
    if loops is not None and not hasattr(loops, "reset_after_fork"):
        loops.reset_lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_event_loop)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn any failure inside into an `ArrowtokError` that names this file or address."""
    try:
        yield
    except (ArrowtokError, MemoryError):
        raise
    except Exception as error:  # Each fsspec backend raises its own kinds.
        cause = printable(str(error)) or type(error).__name__
        raise ArrowtokError(f"Cannot read {name}: {cause}") from error


def printable(message: str) -> str:
    """A library's message, which may quote the file, as one short line without control codes."""
    return "".join(each if each.isprintable() else "?" for each in " ".join(message[:500].split()))


@dataclass(frozen=True)
class InputFile:
    """A listed input file: where it is, and its size and version at the time."""

    # The path or URL that messages show.
    name: str
    # The input that listed it. The file system is opened anew from this, as it cannot cross a fork.
    address: str
    path: str
    size: int
    # What the store says of the content: an ETag or hash, or else the time of the last change.
    stamp: str
    # Of a local file. These change when it is replaced, even by a file that has its time.
    inode: int = 0
    inode_changed: int = 0

    @property
    def is_local(self) -> bool:
        return isinstance(file_system(self.address)[0], LocalFileSystem)

    @property
    def is_sampled(self) -> bool:
        """Whether its version rests on its time and on samples, not on all of its content."""
        return self.size > _HASHED_WHOLE_BYTES and self.is_local

    @property
    def codec(self) -> str | None:
        return CODECS.get(PurePosixPath(self.path).suffix.lower())

    @property
    def extension(self) -> str:
        """The last suffix of the name, not counting one for compression."""
        path = PurePosixPath(self.path.lower())
        return (path.with_suffix("") if self.codec else path).suffix

    @contextmanager
    def open(self, *, mapped: bool = False, read_ahead: bool = False) -> Iterator[Any]:
        """The bytes as stored, seekable. Only a local file can be `mapped` into memory.

        A remote file fetches just what is read, unless it is to `read_ahead` or be `mapped`.
        """
        system, _ = file_system(self.address)
        if isinstance(system, LocalFileSystem):
            opened = pa.memory_map(self.path) if mapped else pa.OSFile(self.path)
        else:
            cache = "readahead" if read_ahead or mapped else "none"
            remote = system.open(self.path, block_size=_REMOTE_BLOCK_BYTES, cache_type=cache)
            opened = pa.PythonFile(remote, "r")
        with opened:
            if opened.size() != self.size:
                raise ArrowtokError(f"{self.name} has changed since the input was listed.")
            yield opened

    @contextmanager
    def decompressed(self) -> Iterator[Any]:
        """The bytes as a stream, decompressed if the name has a suffix such as ".gz"."""
        with self.open(read_ahead=True) as stored:
            if self.codec is None or not self.size:
                yield stored
            elif self.codec == "xz":
                with lzma.open(stored) as stream:
                    yield stream
            else:
                with pa.CompressedInputStream(stored, self.codec) as stream:
                    yield stream

    def version(self, *, portable: bool) -> str:
        """A fingerprint that changes with the content. Large files are only sampled.

        If `portable`, a local file's time of change is left out, so that a copy has the same
        version.
        """
        digest = hashlib.sha256()
        if not self.is_local or (self.size > _HASHED_WHOLE_BYTES and not portable):
            digest.update(self.stamp.encode())
        if self.is_local or not self.stamp:
            with reading(self.name), self.open() as stored:
                for start, count in self._samples():
                    digest.update(stored.read_at(count, start))
        return f"{self.size}-{digest.hexdigest()[:24]}"

    def digest(self) -> str:
        """A hash of every stored byte."""
        digest = xxhash.xxh3_128()
        with reading(self.name), self.open(read_ahead=True) as stored:
            while block := stored.read(1 << 20):
                digest.update(block)
        return digest.hexdigest()

    def _samples(self) -> list[tuple[int, int]]:
        """The (start, length) of each range that is hashed."""
        if self.size <= _HASHED_WHOLE_BYTES:
            return [(0, self.size)]
        last = self.size - _SAMPLE_BYTES
        return [(last * each // (_SAMPLES - 1), _SAMPLE_BYTES) for each in range(_SAMPLES)]
