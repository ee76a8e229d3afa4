"""What JSON Lines, CSV and text share. A fragment is the lines that start in a range of bytes.

We cut the text into blocks of whole rows, and pyarrow parses each block alone. That bounds memory,
lets a row be larger than a block, and gives every fault its line.
"""

from abc import abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import KW_ONLY, dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Self, TypeVar

import pyarrow as pa

from arrowtok.errors import ArrowtokError, RowError
from arrowtok.io.bad_rows import BadRow, OnSkip
from arrowtok.io.batching import BATCH_BYTES
from arrowtok.io.readers import decoding
from arrowtok.io.readers.base import LateField
from arrowtok.io.readers.blocks import BadSpan, BlockReader, Malformed, RowBlock
from arrowtok.io.readers.sifting import faults_among
from arrowtok.io.store.input_file import InputFile
from arrowtok.io.units import Fragment
from arrowtok.resources.overlap import ahead

__all__ = ["FULL_SCAN_ADVICE", "LineReader", "Malformed", "Parser", "RowBlock"]

# A function from a block's clean text to its rows. It may raise `Malformed` or `LateField`, with
# only the cause as the message.
Parser = Callable[[bytes], pa.Table]
Parsed = TypeVar("Parsed")

FULL_SCAN_ADVICE = "Pass full_scan=True to take the columns and their types from every row"

LEAST_FRAGMENT_BYTES = 1 << 20
_MOST_FRAGMENTS = 4096


@dataclass(frozen=True)
class LineReader(BlockReader):
    """The base of readers of text formats. A subclass implements `survey` and `parser`."""

    _: KW_ONLY
    # The columns that every read parses, so that the same rows are skipped whichever it asks for.
    checked_columns: Sequence[str] = ()
    on_skip: OnSkip = None
    # Whether a block is read while the one before is parsed.
    reads_ahead: bool = False

    @abstractmethod
    def parser(self, file: InputFile, schema: pa.Schema, names: list[str]) -> Parser:
        """The parser for the columns `names` of this file."""

    def for_file(self, file: InputFile) -> Self:
        """This reader, with the options settled that each file decides for itself."""
        return self

    def rows_offset(self, file: InputFile) -> int:
        """Where the rows start, after any header."""
        return 0

    def read(
        self, file: InputFile, fragment: Fragment, schema: pa.Schema, names: list[str]
    ) -> Iterator[pa.RecordBatch]:
        reader, rows = self.for_file(file), 0
        with ExitStack() as stack:
            counter = None
            for block, table in reader.tables(file, fragment, schema, names):
                if block.bad and self.on_skip:
                    counter = counter or self._line_counter(file, fragment, stack)
                    starts = [block.offset + row.start() for row in reader.rows_of(block)]
                    for span in block.bad:
                        before = rows + bisect_left(starts, span.start)
                        self.on_skip(_bad_row(file, span, counter), before)
                    if fragment.stop < file.size:
                        _last_counted(file)[:] = counter.offset, counter.line
                rows += len(table)
                yield from table.to_batches()

    def tables(
        self, file: InputFile, fragment: Fragment, schema: pa.Schema, names: list[str]
    ) -> Iterator[tuple[RowBlock, pa.Table]]:
        """Each block of a fragment, with its rows."""
        parse = self.parser(file, schema, list(dict.fromkeys([*names, *self.checked_columns])))
        blocks = self._blocks_of(file, fragment)
        with ExitStack() as stack:
            if self.reads_ahead:
                blocks = stack.enter_context(closing(ahead(blocks, lambda block: len(block.raw))))
            for block in blocks:
                yield self._sifted(file, block, parse)

    def locate(
        self, file: InputFile, fragment: Fragment, schema: pa.Schema, error: RowError
    ) -> ArrowtokError:
        reader, row = self.for_file(file), error.row
        blocks = reader._blocks_of(file, fragment)
        if self.options.skips:  # Only parsing tells which rows are left.
            blocks = (block for block, _ in reader.tables(file, fragment, schema, []))
        for block in blocks:
            if row < len(rows := reader.rows_of(block)):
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

    def parsed(self, file: InputFile, block: RowBlock, parse: Callable[[bytes], Parsed]) -> Parsed:
        """Parse a block. A bad row is skipped, or else raised with its line."""
        return self._sifted(file, block, parse)[1]

    def _sifted(
        self, file: InputFile, block: RowBlock, parse: Callable[[bytes], Parsed]
    ) -> tuple[RowBlock, Parsed]:
        """`parsed`, and the block without the rows that were skipped."""
        # Each row may be good alone and yet not beside the others, which a second round tells.
        for together in (False, True) if self.options.skips else ():
            try:
                return block, parse(block.clean or b"\n")
            except (Malformed, LateField):
                rows, bad = self.rows_of(block), []
            for row, error in faults_among([each[0] for each in rows], parse, together=together):
                start, stop = (block.offset + each for each in rows[row].span())
                if isinstance(error, LateField):
                    raise self._located(file, start, error) from None
                bad.append(BadSpan(start, stop, str(error)))
            block = self.without(block, bad)
        return block, self._whole(file, block, parse)

    def _whole(self, file: InputFile, block: RowBlock, parse: Callable[[bytes], Parsed]) -> Parsed:
        """Parse a block. If that fails, bisect for the first bad row, and raise with its line."""
        try:
            return parse(block.clean or b"\n")
        except (Malformed, LateField) as error:
            first = error

        def fails_at(row: int) -> bool:
            nonlocal first
            try:
                parse(b"".join(each[0] for each in rows[: row + 1]))
            except (Malformed, LateField) as error:
                first = error
                return True
            return False

        rows = self.rows_of(block)
        culprit = bisect_left(range(len(rows) - 1), True, key=fails_at)
        raise self._located(file, block.offset + rows[culprit].start(), first)

    def _located(self, file: InputFile, offset: int, error: Exception) -> ArrowtokError:
        if isinstance(error, LateField):
            return LateField(str(self.fault(file, offset, str(error))))
        return (self.fault if self.options.skips else self.bad_row)(file, offset, str(error))

    def _blocks_of(self, file: InputFile, fragment: Fragment) -> Iterator[RowBlock]:
        start = decoding.line_start(file, fragment.start)
        stop = decoding.line_start(file, fragment.stop)
        return self.blocks(file, max(start, self.rows_offset(file)), stop, BATCH_BYTES)

    def _line_counter(
        self, file: InputFile, fragment: Fragment, stack: ExitStack
    ) -> decoding.LineCounter:
        """A counter for a fragment's lines, which goes on from where an earlier one's stopped."""
        offset, line = _last_counted(file)
        if offset > decoding.line_start(file, fragment.start):
            offset, line = 0, 1
        return decoding.LineCounter(stack.enter_context(self.open_text(file, offset)), offset, line)


@lru_cache(maxsize=64)
def _last_counted(file: InputFile) -> list[int]:
    """The offset up to which this process has counted the lines of a file, and the line there."""
    return [0, 1]


def _bad_row(file: InputFile, span: BadSpan, counter: decoding.LineCounter) -> BadRow:
    line = counter.line_at(span.start)
    lines = counter.line_at(span.stop) - line
    return BadRow(file.name, line, span.cause + f" The row spans {lines} lines." * (lines > 1))
