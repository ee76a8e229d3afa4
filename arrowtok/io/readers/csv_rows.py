"""Cutting CSV text into rows, which may span lines."""

import re
from collections.abc import Iterator

from arrowtok.io.readers.csv_syntax import Syntax, syntax
from arrowtok.io.readers.lines import LineReader, Malformed, RowBlock

_UNCLOSED = "a quote in this row is not closed"
_FILLER = b"\x80"  # Never a delimiter, a quote or an escape.


class CsvRows(LineReader):
    """The part of `CsvReader` that finds rows, and knows nothing of columns."""

    def cut(self, data: bytes, start: int, stop: int, *, final: bool) -> tuple[int, bytes]:
        patterns, runs, end = self._syntax, [], start
        while True:
            first = _skip(patterns.blanks, data, end, stop)
            if (end := _skip(patterns.rows, data, first, stop)) == first:
                break
            runs.append(data[first:end])
        if start == end < stop:
            reach = _skip(patterns.open_row, data, start, stop)
            is_long = len(data) > self.options.max_row_bytes and not self.options.skips
            if reach < stop or final or is_long:
                where = (
                    " at its field's end" if reach < stop else " within max_row_bytes" * (not final)
                )
                raise Malformed(
                    f"{_UNCLOSED}{where}.{self.escape_advice(data[start : reach + 1])} A quote "
                    'inside a quoted field is written twice. If " is an ordinary character in this '
                    "file, pass quoting=False; if the fields are not separated by "
                    f"{self.options.separator!r}, pass delimiter."
                )
        return end, b"".join(runs)

    def each_row(self, block: RowBlock) -> Iterator[re.Match[bytes]]:
        return (found for found in self._syntax.row.finditer(block.raw) if found[1])

    def rows_of(self, block: RowBlock) -> list[re.Match[bytes]]:
        return list(self.each_row(block))

    def first_row(self, data: bytes) -> re.Match[bytes] | None:
        return self._syntax.row.match(data)

    def abridged(self, data: bytes) -> bytes:
        if not self.options.quoting:
            return _FILLER
        found = next(self._syntax.row_start.finditer(data))
        if len(rest := data[found.end() :]) > 1:  # More than half of an escape or of two quotes.
            raise Malformed(f"{_UNCLOSED} at its field's end.")
        field = b'"' if found[1].startswith(b'"') else found[1] and _FILLER
        return _FILLER + self.options.separator.encode() + field + rest

    def escape_advice(self, data: bytes) -> str:
        """A sentence to add to the cause of a fault, if the text has `\\"`."""
        if self.options.escape_char or not self.options.quoting or b'\\"' not in data:
            return ""
        return " If a backslash escapes a quote, as Spark writes it, pass escape_char='\\\\'."

    def with_literal_escapes(self, data: bytes) -> bytes:
        """Double each escape before an ordinary character, as in a path, or pyarrow drops it."""
        return self._syntax.escape.sub(rb"\1\2\2", data) if self.options.escape_char else data

    @property
    def _syntax(self) -> Syntax:
        options = self.options
        return syntax(options.separator, quoting=options.quoting, escape_char=options.escape_char)


def _skip(pattern: re.Pattern[bytes], data: bytes, start: int, stop: int) -> int:
    """Where the match of `pattern` at `start` ends."""
    found = pattern.match(data, start, stop)
    return found.end() if found else start
