"""What JSON Lines, CSV and text share. A fragment is the lines that start in a range of bytes.

We cut the text into blocks of whole rows, and pyarrow parses each block alone. That bounds memory,
lets a row be larger than a block, and gives every fault its line.
"""

import codecs
import re
from abc import abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

import pyarrow as pa

from arrowtok.errors import ArrowtokError, RowError
from arrowtok.io.batching import BATCH_BYTES
from arrowtok.io.readers import decoding
from arrowtok.io.readers.base import Reader
from arrowtok.io.store.input_file import InputFile
from arrowtok.io.units import Fragment

# A function from a block's clean text to its rows. It may raise `Malformed`.
Parser = Callable[[bytes], pa.Table]
Parsed = TypeVar("Parsed")

FULL_SCAN_ADVICE = "Pass full_scan=True to take the columns and their types from every row"

_FILLED_LINE = re.compile(rb"(?<![^\r\n])[ \t]*+[^\r\n]++(?:\r\n?|\n)")
LEAST_FRAGMENT_BYTES = 1 << 20
_MOST_FRAGMENTS = 4096


class Malformed(Exception):
    """Some row of a block cannot be read. The message is the cause."""


@dataclass(frozen=True)
class RowBlock:
    """Some whole rows of a file, the last with its line end. `offset` is where they start."""

    offset: int
    # The rows as they are in the file, and as the parser gets them.
    raw: bytes
    clean: bytes


class LineReader(Reader):
    """The base of readers of text formats. A subclass implements `survey` and `parser`."""

    @abstractmethod
    def parser(self, file: InputFile, schema: pa.Schema, names: list[str]) -> Parser:
        """The parser for the columns `names` of this file."""

    def cut(self, data: bytes, lines_end: int, *, final: bool) -> tuple[int, bytes]:
        """Where the whole rows of `data[:lines_end]` end, and their clean form."""
        return lines_end, data[:lines_end]

    def rows_of(self, block: RowBlock) -> list[re.Match[bytes]]:
        """Where each row is in `block.raw`. Blank lines are not rows."""
        return list(_FILLED_LINE.finditer(block.raw))

    def rows_offset(self, file: InputFile) -> int:
        """Where the rows start, after any header."""
        return 0

    def open_text(
        self, file: InputFile, start: int = 0, stop: int | None = None
    ) -> AbstractContextManager[decoding.Read]:
        """The text that is cut into rows, and whose bytes offsets count."""
        return decoding.open_text(file, self.options.encoding, start, stop)

    def place(self, file: InputFile, line: int) -> str:
        """What messages call a line of that text."""
        return f"line {line}"

    def read(
        self, file: InputFile, fragment: Fragment, schema: pa.Schema, names: list[str]
    ) -> Iterator[pa.RecordBatch]:
        parse = self.parser(file, schema, names)
        for block in self._blocks_of(file, fragment):
            yield from self.parsed(file, block, parse).to_batches()

    def locate(
        self, file: InputFile, fragment: Fragment, schema: pa.Schema, error: RowError
    ) -> ArrowtokError:
        row = error.row
        for block in self._blocks_of(file, fragment):
            if row < len(rows := self.rows_of(block)):
                return self.fault(file, block.offset + rows[row].start(), error.cause, error.place)
            row -= len(rows)
        return error.relocated(within=file.name)

    def fragments(self, file: InputFile, cuts: Iterable[int] | None = None) -> list[Fragment]:
        """Divide a file at the offsets `cuts`, unless it can only be read from its start.

        By default the cuts are evenly spaced, which is right only if no row holds a line end.
        """
        if not decoding.is_seekable(file, self.options.encoding):
            cuts = ()
        elif cuts is None:
            step = max(file.size // _MOST_FRAGMENTS, LEAST_FRAGMENT_BYTES)
            cuts = range(step, file.size, step)
        return [Fragment(at, stop, stop - at) for at, stop in pairwise([0, *cuts, file.size])]

    def sample(self, file: InputFile, sample_bytes: int) -> Iterator[RowBlock]:
        """The blocks that the schema is taken from."""
        start = self.rows_offset(file)
        for block in self.blocks(file, start, None, min(sample_bytes, BATCH_BYTES)):
            yield block
            if block.offset + len(block.raw) > sample_bytes and not self.options.full_scan:
                return

    def blocks(
        self, file: InputFile, start: int, stop: int | None, block_bytes: int
    ) -> Iterator[RowBlock]:
        """The text from `start` to `stop`, in checked blocks of about `block_bytes`."""
        with self.open_text(file, start, stop) as read:
            offset, pending, final = start, b"", False
            while pending or not final:
                chunk = read(max(block_bytes, min(len(pending), self.options.max_row_bytes)))
                final = not chunk
                pending += b"\n" if final and pending else chunk
                if offset == 0 and pending.startswith(codecs.BOM_UTF8):
                    offset, pending = len(codecs.BOM_UTF8), pending[len(codecs.BOM_UTF8) :]
                end, clean = self._checked_cut(file, offset, pending, final=final)
                if clean:
                    yield RowBlock(offset, pending[:end], clean)
                offset, pending = offset + end, pending[end:]

    def parsed(self, file: InputFile, block: RowBlock, parse: Callable[[bytes], Parsed]) -> Parsed:
        """Parse a block. If that fails, bisect for the first bad row, and raise with its line."""
        try:
            return parse(block.clean)
        except Malformed as malformed:
            cause = str(malformed)

        def fails_at(row: int) -> bool:
            nonlocal cause
            try:
                parse(b"".join(each[0] for each in rows[: row + 1]))
            except Malformed as malformed:
                cause = str(malformed)
                return True
            return False

        rows = self.rows_of(block)
        culprit = bisect_left(range(len(rows) - 1), True, key=fails_at)
        raise self.fault(file, block.offset + rows[culprit].start(), cause)

    def fault(self, file: InputFile, offset: int, cause: str, within: str = "") -> ArrowtokError:
        """An error that names the file, and the line that holds `offset`."""
        place = self.place(file, self.line_number(file, offset))
        return ArrowtokError(f"{file.name}, {place}{within and ', ' + within}: {cause}")

    def line_number(self, file: InputFile, offset: int) -> int:
        with self.open_text(file) as read:
            return decoding.line_number(read, offset)

    def _blocks_of(self, file: InputFile, fragment: Fragment) -> Iterator[RowBlock]:
        start = decoding.line_start(file, fragment.start)
        stop = decoding.line_start(file, fragment.stop)
        return self.blocks(file, max(start, self.rows_offset(file)), stop, BATCH_BYTES)

    def _checked_cut(
        self, file: InputFile, offset: int, pending: bytes, *, final: bool
    ) -> tuple[int, bytes]:
        """`cut`, after checking the encoding, and refusing a row over `max_row_bytes`."""
        lines_end = pending.rfind(b"\n") + 1
        lines_end = max(lines_end, pending.rfind(b"\r", lines_end, -1) + 1)
        if (invalid := decoding.first_invalid(pending, lines_end)) is not None:
            raise self.fault(file, offset + invalid, self.undecodable_cause())
        try:
            end, clean = self.cut(pending, lines_end, final=final)
        except Malformed as malformed:
            raise self.fault(file, offset, str(malformed)) from None
        if not end and len(pending) > self.options.max_row_bytes:
            raise self.fault(file, offset, self.options.oversize_cause())
        return end, clean

    def undecodable_cause(self) -> str:
        return (
            f"this is not {self.options.encoding} text. Pass the file's encoding, such as "
            "encoding='cp1252' or encoding='utf-16'."
        )
