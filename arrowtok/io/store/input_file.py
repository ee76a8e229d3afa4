"""One input file, on a local disk or behind an fsspec address."""

import hashlib
import io
import lzma
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import Any

import pyarrow as pa
import xxhash

from arrowtok.io.store.addresses import public
from arrowtok.io.store.fetchers import check_local, fetcher
from arrowtok.io.store.gzip_members import GzipMembers
from arrowtok.io.store.listed import ListedFile
from arrowtok.io.store.ranges import BLOCK_BYTES, RangeFile
from arrowtok.io.store.systems import file_system, printable, reading

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["InputFile", "file_system", "printable", "reading"]

CODECS = {".gz": "gzip", ".gzip": "gzip", ".bz2": "bz2", ".xz": "xz", ".lz4": "lz4"}
CODECS |= {".zst": "zstd", ".zstd": "zstd"}

# What `zstd --long=31` needs. Memory is taken only as the window fills.
_WINDOW_BITS = 31 if sys.maxsize >> 32 else 30
_LONGEST_WINDOW: dict[int, int] = {zstd.DecompressionParameter.window_log_max: _WINDOW_BITS}
_LOCAL_AHEAD_BYTES = 1 << 20
_HASHED_WHOLE_BYTES = 4 << 20
_SAMPLES, _SAMPLE_BYTES = 16, 16 << 10


class InputFile(ListedFile):
    """A listed file, to be read in the version that was listed."""

    @property
    def is_sampled(self) -> bool:
        """Whether its version rests on its time and on samples, not on all of its content."""
        return self.size > _HASHED_WHOLE_BYTES and self.is_local

    @property
    def codec(self) -> str | None:
        return CODECS.get(PurePosixPath(public(self.path)).suffix.lower())

    @property
    def extension(self) -> str:
        """The last suffix of the name, not counting one for compression."""
        path = PurePosixPath(public(self.path).lower())
        return (path.with_suffix("") if self.codec else path).suffix

    @contextmanager
    def open(self, *, mapped: bool = False, read_ahead: bool | int = False) -> Iterator[Any]:
        """The bytes as stored, seekable. Reading raises once the file has changed.

        Just what is read is fetched, unless it is to `read_ahead`, which may be a number of bytes.
        Only a local file can be `mapped` into memory, and then its reader must `check` it.
        """
        if mapped and self.is_local:
            self.check()
            with pa.memory_map(self.path) as opened:
                yield opened
            self.check()
            return
        most = _LOCAL_AHEAD_BYTES if self.is_local else BLOCK_BYTES
        ahead = most if read_ahead is True else min(read_ahead, most)
        with (
            fetcher(self) as fetch,
            pa.PythonFile(RangeFile(fetch, self.size, ahead), "r") as opened,
        ):
            yield opened

    def check(self) -> None:
        """Raise if a local file has changed since it was listed."""
        if self.is_local:
            check_local(self)

    @contextmanager
    def decompressed(self) -> Iterator[Any]:
        """The bytes as a stream, decompressed if the name has a suffix such as ".gz"."""
        with self.open(read_ahead=self.codec is not None) as stored:
            if self.codec is None or not self.size:
                yield stored
            elif self.codec == "xz":
                with lzma.open(stored) as stream:
                    yield stream
            elif self.codec == "zstd":
                with zstd.open(stored, options=_LONGEST_WINDOW) as stream:
                    yield stream
            elif self.codec == "gzip":
                with io.BufferedReader(GzipMembers(stored)) as stream:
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
        with reading(self.name), self.open() as stored:
            while block := stored.read(1 << 20):
                digest.update(block)
        return digest.hexdigest()

    def _samples(self) -> list[tuple[int, int]]:
        """The (start, length) of each range that is hashed."""
        if self.size <= _HASHED_WHOLE_BYTES:
            return [(0, self.size)]
        last = self.size - _SAMPLE_BYTES
        return [(last * each // (_SAMPLES - 1), _SAMPLE_BYTES) for each in range(_SAMPLES)]
