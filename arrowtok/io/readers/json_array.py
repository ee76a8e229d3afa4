"""A file that is one JSON array of objects, as the text of JSON Lines.

Python's `json` only finds where each object ends. The object's own text is handed on, so its values
and its faults are those of the same row in JSON Lines. Streaming parsers such as ijson give values
instead, and change some: a lone surrogate becomes "?", and a repeated field is lost.
"""

import codecs
import json
import re
from collections.abc import Iterator

from arrowtok.errors import RowError
from arrowtok.io.readers.decoding import Read
from arrowtok.io.readers.options import ReadOptions

_BLANK = b" \t\r\n"
_NOT_BLANK = re.compile(r"[^ \t\r\n]")
_CHUNK_BYTES = 1 << 20
_MOST_LEADING_BLANKS = 1 << 20
# A fault so near the end of the text in hand may be only a cut through `-Infinity` or an escape.
_LONGEST_TOKEN = 16
_DECODER = json.JSONDecoder(parse_int=str)  # `int` refuses very long numbers.
_CUT_OFF = "the file ends before its array does."


def peek(read: Read) -> tuple[bool, Read]:
    """Whether a text starts as an array, and a `Read` that still gives all of it."""
    head = b""
    while not (start := head.removeprefix(codecs.BOM_UTF8).lstrip(_BLANK)):
        if len(head) > _MOST_LEADING_BLANKS or not (more := read(max(len(head), 16))):
            break
        head += more

    def read_again(count: int) -> bytes:
        nonlocal head
        first, head = head[:count], head[count:]
        return first + read(count - len(first)) if len(first) < count else first

    return start.startswith(b"["), read_again


def as_lines(read: Read, options: ReadOptions) -> Read:
    """A `Read` over an array's objects, each on one line. A fault in the array is a `RowError`."""
    objects = _Array(read, options).objects()
    fault: RowError | None = None

    def read_lines(count: int) -> bytes:
        nonlocal fault
        lines = bytearray()
        try:
            while len(lines) < count and (text := next(objects, None)):
                lines += text.replace("\n", " ").replace("\r", " ").encode("latin-1") + b"\n"
        except RowError as error:
            fault = error
        if fault and not lines:  # Not before, since an earlier row may have a fault of its own.
            raise fault
        return bytes(lines)

    return read_lines


class _Array:
    """A window that moves over an array's text.

    The text is held as Latin-1, a character for each byte, so that it can be cut anywhere.
    """

    def __init__(self, read: Read, options: ReadOptions) -> None:
        self._read, self._options = read, options
        self._text, self._at, self._row = "", 0, 0
        # What is wrong with an object that is not whole yet, should the file end here.
        self._cause_at_end = _CUT_OFF

    def objects(self) -> Iterator[str]:
        while self._take() != "[":  # A byte order mark.
            pass
        mark = self._take() if self._next() == "]" else ","
        while mark == ",":
            yield self._object()
            if (mark := self._take()) not in (",", "]"):
                cause = "this is not valid JSON (a comma or ] must follow the object)."
                raise RowError(self._row, cause if mark else _CUT_OFF)
            self._row += 1
        if self._next():
            cause = "more follows the array. A file is one array, or has one object on each line."
            raise RowError(self._row, cause)

    def _object(self) -> str:
        if (first := self._next()) != "{":
            cause = "a comma ends the array." if first == "]" else "this is not a JSON object."
            raise RowError(self._row, cause if first else _CUT_OFF)
        while (end := self._end_of_object()) is None:
            if len(self._text) - self._at > self._options.max_row_bytes:
                raise RowError(self._row, self._options.oversize_cause())
            if not self._extend():
                raise RowError(self._row, self._cause_at_end)
        start, self._at = self._at, end
        return self._text[start:end]

    def _end_of_object(self) -> int | None:
        """Where the object in front ends, or None if more text may tell."""
        try:
            return _DECODER.raw_decode(self._text, self._at)[1]
        except RecursionError:
            raise RowError(self._row, "this is nested too deeply.") from None
        except json.JSONDecodeError as error:
            cause = f"this is not valid JSON ({error.msg.removesuffix(' at')})."
            left = len(self._text) - error.pos
            is_cut = not left or error.msg.startswith("Unterminated string")
            if not is_cut and left > _LONGEST_TOKEN:
                raise RowError(self._row, cause) from None
            self._cause_at_end = _CUT_OFF if is_cut else cause
            return None

    def _next(self) -> str:
        """Move to the next character that is not blank, and return it. At the end, ""."""
        while not (found := _NOT_BLANK.search(self._text, self._at)):
            self._at = len(self._text)
            if not self._extend():
                return ""
        self._at = found.start()
        return found[0]

    def _take(self) -> str:
        """`_next`, and move past it."""
        character = self._next()
        self._at += len(character)
        return character

    def _extend(self) -> bool:
        """Drop the text that is done, and read more, if there is any."""
        rest = self._text[self._at :]
        more = self._read(max(_CHUNK_BYTES, len(rest)))  # Doubling keeps a long row's cost linear.
        self._text, self._at = rest + more.decode("latin-1"), 0
        return bool(more)
