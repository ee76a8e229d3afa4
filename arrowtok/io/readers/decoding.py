"""The text of a file as UTF-8, whatever its compression and encoding.

An offset counts bytes of that UTF-8, and so is a place in the file itself if it is plain UTF-8.
"""

import codecs
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from arrowtok.io.store.input_file import InputFile

Read = Callable[[int], bytes]

_SCAN_BYTES = 1 << 16
_LINE_END = re.compile(rb"\r\n?|\n")

# What cannot be decoded becomes invalid UTF-8, so that one check finds its line in any encoding.
_SPOIL = "arrowtok.spoil"
codecs.register_error(_SPOIL, lambda error: ("\ud800", error.end))


def is_seekable(file: InputFile, encoding: str) -> bool:
    """Whether offsets are places in the file itself, so that reading can start anywhere."""
    return file.codec is None and _is_utf8(encoding)


@contextmanager
def open_text(
    file: InputFile, encoding: str, start: int = 0, stop: int | None = None
) -> Iterator[Read]:
    """Yield a function `read(count)` over the text from `start`.

    It returns about `count` more bytes, and none only at the end. `stop` applies to a seekable
    file.
    """
    with file.decompressed() as stream:
        if is_seekable(file, encoding):
            stream.seek(start)
            end = file.size if stop is None else stop
            yield lambda count: stream.read(max(min(count, end - stream.tell()), 0))
        else:
            read = stream.read if _is_utf8(encoding) else _transcoding(stream, encoding)
            yield _skipping(read, start)


def line_start(file: InputFile, offset: int) -> int:
    """Where the first line at or after `offset` of a seekable file starts."""
    if offset <= 0 or offset >= file.size:
        return offset
    with open_text(file, "utf-8", offset := offset - 1) as read:
        while chunk := read(_SCAN_BYTES):
            if (found := chunk.find(b"\n")) >= 0:
                return offset + found + 1
            offset += len(chunk)
    return offset


class LineCounter:
    """Gives the lines of offsets that never fall. `read` is at `offset`, which is in `line`."""

    def __init__(self, read: Read, offset: int = 0, line: int = 1) -> None:
        self.offset, self.line = offset, line
        self._read, self._ahead, self._last = read, memoryview(b""), b""

    def line_at(self, offset: int) -> int:
        while self.offset < offset:
            if not (ahead := self._ahead or memoryview(self._read(_SCAN_BYTES << 4))):
                break
            chunk = bytes(ahead[: offset - self.offset])
            pairs = (self._last + chunk).count(b"\r\n")
            self.line += chunk.count(b"\n") + chunk.count(b"\r") - pairs
            self.offset += len(chunk)
            self._ahead, self._last = ahead[len(chunk) :], chunk[-1:]
        return self.line


def first_lines(file: InputFile, encoding: str, size: int) -> list[str]:
    """The whole lines among about the first `size` bytes, with U+FFFD for what is not text."""
    with open_text(file, encoding) as read:
        lines = read(size).removeprefix(codecs.BOM_UTF8).splitlines(keepends=True)
        whole = lines[:-1] if read(1) else lines
    return [line.decode(errors="replace") for line in whole]


def line_offset(file: InputFile, encoding: str, line: int) -> int:
    """Where `line`, counted from 1 and near the top, starts. The file's end if it has fewer."""
    head = b""
    with open_text(file, encoding) as read:
        while chunk := read(max(_SCAN_BYTES, len(head))):
            head += chunk
            starts = [0, *(found.end() for found in _LINE_END.finditer(head))]
            if len(starts) >= line and starts[line - 1] < len(head):
                return starts[line - 1]
    return len(head)


def first_invalid(data: bytes, length: int) -> int | None:
    """The offset of the first byte of `data[:length]` that is not UTF-8, or None."""
    try:
        as_string(data, length).validate(full=True)  # Much faster than Python's decoder.
    except pa.ArrowInvalid:
        try:
            data[:length].decode()
        except UnicodeDecodeError as error:
            return error.start
    return None


def with_newlines(data: bytes) -> bytes:
    """`data` with each line end as a line feed, as Python reads text."""
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def as_string(data: bytes, length: int) -> pa.StringArray:
    """One string over the start of `data`, unchecked and not copied."""
    offsets = pa.array([0, length], pa.int32()).buffers()[1]
    return pa.Array.from_buffers(pa.string(), 1, [None, offsets, pa.py_buffer(data)])


def _is_utf8(encoding: str) -> bool:
    return codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")


def _transcoding(stream: Any, encoding: str) -> Read:
    """A `Read` that converts the stream from `encoding` to UTF-8."""
    decoder = codecs.getincrementaldecoder(encoding)(_SPOIL)

    def read(count: int) -> bytes:
        while True:
            raw = stream.read(count)
            if (text := decoder.decode(raw, final=not raw)) or not raw:
                return text.encode(errors="surrogatepass")

    return read


def _skipping(read: Read, skip: int) -> Read:
    """A `Read` that leaves out the first `skip` bytes."""

    def read_rest(count: int) -> bytes:
        nonlocal skip
        while (chunk := read(count)) and len(chunk) <= skip:
            skip -= len(chunk)
        chunk, skip = chunk[skip:], 0
        return chunk

    return read_rest
