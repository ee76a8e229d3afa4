"""Decompressing a gzip file, which is one member or several, end to end.

Python's `gzip` and ISA-L's `igzip` pass over zeros where a member should start. But that is how a
crash or an unfinished download leaves a file, so rows would be lost without an error.
"""

import io
import re
import zlib
from importlib import import_module
from typing import Any

try:
    isal_zlib: Any = import_module("isal.isal_zlib")
except ImportError:  # It is built only for the common processors.
    isal_zlib = zlib

_CHUNK_BYTES = 1 << 16
_GZIP, _GZIP_OR_ZLIB = 16 + zlib.MAX_WBITS, 32 + zlib.MAX_WBITS
# The whole header of a member: bare, with a file name, or bgzip's. ISA-L is given only these,
# since it checks less than zlib does, and cannot take a header in pieces.
_USUAL_HEADER = re.compile(rb"\x1f\x8b\x08(?:\0.{6}|\x08.{6}[^\0]*+\0|\x04.{6}\x06\0.{6})", re.S)


class GzipMembers(io.RawIOBase):
    """The content of every member in `stored`. Anything else in there is an `OSError`."""

    def __init__(self, stored: Any) -> None:
        self._stored, self._unread = stored, b""
        # The decompressor of the member that has begun and not yet ended.
        self._member: Any = None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while len(buffer):
            compressed = self._unread or self._stored.read(_CHUNK_BYTES)
            if not compressed and self._member is None:
                break
            if content := self._decompress(compressed, len(buffer)):
                buffer[: len(content)] = content
                return len(content)
            if not compressed and self._member is not None:
                raise OSError("its gzip data is cut short, or is followed by something else.")
        return 0

    def _decompress(self, compressed: bytes, most: int) -> bytes:
        member = self._member or _decompressor(compressed)
        try:
            content: bytes = member.decompress(compressed, most)
        except (zlib.error, isal_zlib.error) as error:
            place = f"within the first {self._stored.tell():,} bytes"
            raise OSError(f"its gzip data is damaged {place} ({error}).") from None
        if member.eof:
            self._member, self._unread = None, member.unused_data
        else:
            self._member, self._unread = member, member.unconsumed_tail
        return content


def _decompressor(start: bytes) -> Any:
    """For the member that starts so. A ".gz" file may also hold zlib's own format."""
    if _USUAL_HEADER.match(start):
        return isal_zlib.decompressobj(_GZIP)
    return zlib.decompressobj(_GZIP_OR_ZLIB)
