"""Cutting the text of a file into blocks of whole rows."""

import codecs
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple

from arrowtok.errors import ArrowtokError
from arrowtok.io.batching import BATCH_BYTES
from arrowtok.io.readers import decoding
from arrowtok.io.readers.base import Reader
from arrowtok.io.store.input_file import InputFile

SKIP_ADVICE = "To leave such rows out, pass on_bad_rows='skip'."

_LINE = re.compile(rb"[^\r\n]*+(?:\r\n?|\n)")
_FILLED_LINE = re.compile(rb"(?<![^\r\n])[ \t]*+[^\r\n]++(?:\r\n?|\n)")
# A byte order mark, or four characters of which every other byte is zero.
_WIDE_STARTS = {
    "utf-32": re.compile(rb"\xff\xfe\0\0|\0\0\xfe\xff"),
    "utf-16": re.compile(rb"\xff\xfe|\xfe\xff"),
    "utf-16-le": re.compile(rb"(?:[^\0]\0){4}"),
    "utf-16-be": re.compile(rb"(?:\0[^\0]){4}"),
}


class Malformed(Exception):
    """Some row of a block cannot be read. The message is the cause."""


class BadSpan(NamedTuple):
    """The offsets in the text of a row that is skipped, and why it is."""

    start: int
    stop: int
    cause: str


@dataclass(frozen=True)
class RowBlock:
    """Some whole rows of a file, the last with its line end. `offset` is where they start."""

    offset: int
    # The rows as they are in the file, and as the parser gets them.
    raw: bytes
    clean: bytes
    # The rows that are skipped, in order. `raw` has blank lines of the same length in their place.
    bad: Sequence[BadSpan] = ()


class BlockReader(Reader):
    """Finds the rows of a text without parsing them. By default, a row is a line."""

    def cut(self, data: bytes, start: int, stop: int, *, final: bool) -> tuple[int, bytes]:
        """Where the whole rows of the lines `data[start:stop]` end, and their clean form.

        Cleaning only leaves bytes out. The rows end before one that is `Malformed`, which is
        raised if that is the first.
        """
        return stop, data[start:stop]

    def rows_of(self, block: RowBlock) -> list[re.Match[bytes]]:
        """Where each row is in `block.raw`. Blank lines are not rows."""
        return list(_FILLED_LINE.finditer(block.raw))

    def first_row(self, data: bytes) -> re.Match[bytes] | None:
        """The row at the start of `data`, if it is whole."""
        return _LINE.match(data)

    def abridged(self, data: bytes) -> bytes:
        """A few bytes to stand for the start of a row: with them, it ends at the same place."""
        return b""

    def open_text(
        self, file: InputFile, start: int = 0, stop: int | None = None
    ) -> AbstractContextManager[decoding.Read]:
        """The text that is cut into rows, and whose bytes offsets count."""
        return decoding.open_text(file, self.options.encoding, start, stop)

    def place(self, file: InputFile, line: int) -> str:
        """What messages call a line of that text."""
        return f"line {line}"

    def blocks(
        self, file: InputFile, start: int, stop: int | None, block_bytes: int
    ) -> Iterator[RowBlock]:
        """The text from `start` to `stop`, in checked blocks of about `block_bytes`."""
        limit, skips = self.options.max_row_bytes, self.options.skips
        with self.open_text(file, start, stop) as read:
            offset, pending, final = start, b"", False
            while pending or not final:
                chunk = read(max(block_bytes, min(len(pending), limit)))
                final = not chunk
                pending += b"\n" if final and pending else chunk
                if offset == 0 and pending.startswith(codecs.BOM_UTF8):
                    offset, pending = len(codecs.BOM_UTF8), pending[len(codecs.BOM_UTF8) :]
                if offset == 0:
                    self.refuse_wide_text(file, pending)
                if skips:
                    block = self._screened_block(offset, pending, final=final)
                else:
                    block = self._checked_block(file, offset, pending, final=final)
                size, pending = len(block.raw), pending[len(block.raw) :]
                if skips and not size and len(pending) > max(limit, BATCH_BYTES):
                    size, pending = self._pass_over(file, offset, pending, read)
                    oversize = BadSpan(offset, offset + size, self.options.oversize_cause())
                    block = RowBlock(offset, b"", b"", [oversize])
                if block.clean or block.bad:
                    yield block
                offset += size

    def without(self, block: RowBlock, bad: Sequence[BadSpan]) -> RowBlock:
        """`block`, with these rows skipped too."""
        if not bad:
            return block
        raw = _blanked(block.raw, block.offset, bad)
        clean = b"".join(row[0] for row in self.rows_of(RowBlock(block.offset, raw, b"")))
        return RowBlock(block.offset, raw, clean, sorted([*block.bad, *bad]))

    def fault(self, file: InputFile, offset: int, cause: str, within: str = "") -> ArrowtokError:
        """An error that names the file, and the line that holds `offset`."""
        place = self.place(file, self.line_number(file, offset))
        return ArrowtokError(f"{file.name}, {place}{within and ', ' + within}: {cause}")

    def bad_row(self, file: InputFile, offset: int, cause: str) -> ArrowtokError:
        """A `fault` that skipping would get past."""
        return self.fault(file, offset, f"{cause} {SKIP_ADVICE}")

    def line_number(self, file: InputFile, offset: int) -> int:
        with self.open_text(file) as read:
            return decoding.LineCounter(read).line_at(offset)

    def undecodable_cause(self) -> str:
        return (
            f"this is not {self.options.encoding} text. Pass the file's encoding, such as "
            "encoding='cp1252' or encoding='utf-16'."
        )

    def refuse_wide_text(self, file: InputFile, start: bytes) -> None:
        """Raise if a file starts as UTF-16 or UTF-32 does, whose lines can pass for UTF-8."""
        for encoding, pattern in _WIDE_STARTS.items():
            if pattern.match(start):
                cause = f"this is not {self.options.encoding} text. Pass encoding={encoding!r}."
                raise self.fault(file, 0, cause)

    def _checked_block(self, file: InputFile, offset: int, data: bytes, *, final: bool) -> RowBlock:
        """The whole rows at the start of `data`. Raises for one that is bad."""
        stop = _lines_end(data)
        if (invalid := decoding.first_invalid(data, stop)) is not None:
            raise self.bad_row(file, offset + invalid, self.undecodable_cause())
        try:
            end, clean = self.cut(data, 0, stop, final=final)
        except Malformed as malformed:
            raise self.bad_row(file, offset, str(malformed)) from None
        if not end and len(data) > self.options.max_row_bytes:
            raise self.bad_row(file, offset, self.options.oversize_cause())
        return RowBlock(offset, clean if len(clean) == end else data[:end], clean)

    def _screened_block(self, offset: int, data: bytes, *, final: bool) -> RowBlock:
        """The whole rows at the start of `data`, without those that are bad."""
        stop, end, runs, bad = _lines_end(data), 0, [], []
        while end < stop:
            start = end
            try:
                end, clean = self.cut(data, start, stop, final=final)
                runs.append(clean)
            except Malformed as malformed:  # Its end is unknown, so only one line is given up.
                end = next(_LINE.finditer(data, start)).end()
                bad.append(BadSpan(offset + start, offset + end, str(malformed)))
            if end == start:
                break
        block = RowBlock(offset, _blanked(data[:end], offset, bad), b"".join(runs), bad)
        if end <= self.options.max_row_bytes and decoding.first_invalid(block.raw, end) is None:
            return block
        return self.without(block, list(self._unfit(block)))

    def _unfit(self, block: RowBlock) -> Iterator[BadSpan]:
        """The rows that are too large, or not text."""
        for row in self.rows_of(block):
            span = block.offset + row.start(), block.offset + row.end()
            if len(row[0].rstrip(b"\r\n")) > self.options.max_row_bytes:
                yield BadSpan(*span, self.options.oversize_cause())
                continue
            try:
                row[0].decode()
            except UnicodeDecodeError:
                yield BadSpan(*span, self.undecodable_cause())

    def _pass_over(
        self, file: InputFile, offset: int, data: bytes, read: decoding.Read
    ) -> tuple[int, bytes]:
        """Read on to the end of a row too large to hold. Return its length, and what follows."""
        dropped, final = 0, False
        try:
            while not (row := self.first_row(data)):
                if final:
                    raise Malformed("a quote in this row is not closed.")
                short = self.abridged(data)
                dropped += len(data) - len(short)
                final = not (chunk := read(BATCH_BYTES))
                data = short + (chunk or b"\n")
        except Malformed as malformed:
            cause = (
                f"{malformed} It cannot be skipped, since the quote stays open for more than "
                "max_row_bytes. Mend the row, or pass quoting=False if no field is quoted."
            )
            raise self.fault(file, offset, cause) from None
        return dropped + row.end(), data[row.end() :]


def _lines_end(data: bytes) -> int:
    """Where the last whole line ends. A CR at the very end may yet be followed by LF."""
    end = data.rfind(b"\n") + 1
    return max(end, data.rfind(b"\r", end, -1) + 1)


def _blanked(raw: bytes, offset: int, spans: Iterable[BadSpan]) -> bytes:
    """`raw`, which starts at `offset`, with spaces up to the last byte of each span."""
    pieces, done = [], 0
    for start, stop, _ in spans:
        pieces += [raw[done : start - offset], b" " * (stop - start - 1)]
        done = stop - offset - 1
    return b"".join([*pieces, raw[done:]])
