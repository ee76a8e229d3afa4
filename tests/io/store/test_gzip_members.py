"""Gzip's members, wherever the reads happen to divide them."""

import gzip
import io
import struct
import zlib

import pytest

from arrowtok.io.store import gzip_members

TEXT = b"".join(b"line %d\n" % (number % 7) for number in range(60))


def member(flags=0, fields=b""):
    header = b"\x1f\x8b\x08" + bytes([flags]) + bytes(6) + fields
    checksum = struct.pack("<H", zlib.crc32(header) & 0xFFFF) if flags & 2 else b""
    return header + checksum + gzip.compress(TEXT)[10:]


MEMBERS = [
    member(),
    member(8, b"name\0"),
    member(4, b"\6\0BC\2\0\0\0"),
    member(30, b"\3\0abcname\0comment\0"),
    zlib.compress(TEXT),
]


def content(stored, count):
    stream = gzip_members.GzipMembers(io.BytesIO(stored))
    return b"".join(iter(lambda: stream.read(count), b""))


@pytest.mark.parametrize("count", [1, 7, len(TEXT), 10_000])
def test_any_reads_give_all_the_members(monkeypatch, count):
    stored = gzip.compress(b"").join(MEMBERS)
    for size in range(1, 100):
        monkeypatch.setattr(gzip_members, "_CHUNK_BYTES", size)
        assert content(stored, count) == TEXT * len(MEMBERS)


@pytest.mark.parametrize("size", [11, 13, 1000])
def test_a_file_whose_end_is_missing_or_zeros_is_refused(monkeypatch, size):
    monkeypatch.setattr(gzip_members, "_CHUNK_BYTES", size)
    stored = 2 * member()
    for end in range(1, len(stored) - 2):  # The last two bytes are zeros anyway.
        with pytest.raises(OSError, match="its gzip data is"):
            content(stored[:end].ljust(len(stored), b"\0"), 100)
        if end != len(member()):
            with pytest.raises(OSError, match="cut short"):
                content(stored[:end], 100)
