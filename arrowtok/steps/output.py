"""The columns that a built-in step makes of a batch, and how to keep them to a bounded size."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from arrowtok.core.columns.sizes import byte_size
from arrowtok.errors import RowError
from arrowtok.io.batching import runs_within
from arrowtok.kernels.runtime.types import Positions

# A job cuts its batches so that padding, windows and repeated columns stay near this size.
OUTPUT_BYTES = 64 << 20
# A table is worked on in chunks of about this size, far from what 32-bit offsets can count.
CHUNK_BYTES = 512 << 20

_MOST_TOKEN_BYTES = 32
_STRINGS = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())
_VIEWS = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}


@dataclass
class Output:
    """A step's new columns, before the batch's other columns are joined to them."""

    columns: dict[str, pa.Array]
    # The input row of each output row. None only if the step's are always one to one.
    rows: Positions | None = None
    # Whether output rows mix input rows, so that no other column can be carried.
    merges_rows: bool = False
    # For `Context.report`.
    counts: Mapping[str, int] = field(default_factory=dict)

    @classmethod
    def chunked(cls, parts: Sequence[tuple[int, "Output"]]) -> "Output":
        """From the outputs for consecutive chunks of a table, each with its first row."""
        first = parts[0][1]
        columns = {
            name: pa.chunked_array([part.columns[name] for _, part in parts])
            for name in first.columns
        }
        rows = [start + part.rows for start, part in parts if part.rows is not None]
        return cls(columns, np.concatenate(rows) if rows else None, first.merges_rows)

    def slice(self, start: int, end: int) -> "Output":
        columns = {name: column[start:end] for name, column in self.columns.items()}
        rows = np.arange(start, end) if self.rows is None else self.rows[start:end]
        return Output(columns, rows, self.merges_rows)

    def joined(self, batch: Any) -> Any:
        """A record batch or table with these columns, each in the place of any of its name."""
        if self.merges_rows:
            return type(batch).from_pydict(self.columns)
        others = batch.drop_columns([name for name in self.columns if name in batch.schema.names])
        carried = others.columns
        if self.rows is not None:
            carried = [take(column, self.rows) for column in carried]
        written = [pa.field(name, column.type) for name, column in self.columns.items()]
        schema = pa.schema([*others.schema, *written], batch.schema.metadata)
        return type(batch).from_arrays([*carried, *self.columns.values()], schema=schema)

    def joined_in_parts(self, batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
        """`joined`, in batches that a long row repeated for each of its windows cannot swell."""
        if self.rows is None or len(self.rows) <= len(batch):
            yield self.joined(batch)
            return
        for start, end in bounded_runs(row_bytes(batch)[self.rows]):
            yield self.slice(start, end).joined(batch)


@contextmanager
def rows_from(start: int) -> Iterator[None]:
    """Count a faulty row of a slice from the start of the batch that it was cut from."""
    try:
        yield
    except RowError as error:
        raise error.relocated(row=start + error.row) from None


def take(column: Any, rows: Positions) -> Any:
    """The rows of an array. Those of a chunked array come in chunks, however large they get."""
    if isinstance(column, pa.ChunkedArray):
        runs = [rows[start:end] for start, end in bounded_runs(_sizes(column)[rows], CHUNK_BYTES)]
        parts = (take(_whole(column[run[0] : run[-1] + 1]), run - run[0]) for run in runs)
        return pa.chunked_array(parts, column.type)
    if column.type in _VIEWS:  # Arrow cannot take from these.
        return column.cast(_VIEWS[column.type]).take(rows).cast(column.type)
    return column.take(rows)


def chunks(table: pa.Table, sizes: Positions) -> Iterator[tuple[int, pa.RecordBatch]]:
    """A table as record batches, at least one, each with its first row."""
    for start, end in bounded_runs(sizes, CHUNK_BYTES) if len(table) else [(0, 0)]:
        yield start, as_one_batch(table.slice(start, end - start))


def as_one_batch(table: pa.Table) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays([*map(_whole, table.columns)], table.column_names)


def is_far_from_a_chunk(table: pa.Table, width: int) -> bool:
    """Whether a table is text that stays small as tokens of any columns, padded to `width`."""
    is_text = all(kind in _STRINGS for kind in table.schema.types)
    return is_text and (table.nbytes + len(table) * width) * _MOST_TOKEN_BYTES <= CHUNK_BYTES


def empty_batch(schema: pa.Schema) -> pa.RecordBatch:
    return pa.record_batch([pa.nulls(0, kind) for kind in schema.types], schema=schema)


def row_bytes(batch: pa.RecordBatch | pa.Table) -> Positions:
    """About how large each row is: exactly for text, by the average for other columns."""
    return sum(map(_sizes, batch.columns), np.zeros(len(batch), np.int64))


def bounded_runs(sizes: NDArray[Any], budget: int | None = None) -> Iterator[tuple[int, int]]:
    """Ranges of rows whose sizes add up to no more than the budget, or else single rows."""
    return runs_within(sizes, budget or OUTPUT_BYTES)


def padded_runs(sizes: NDArray[Any], start: int = 0) -> Iterator[tuple[int, int]]:
    """Like `bounded_runs`, for rows that each grow to the largest of their range."""
    if len(sizes) < 2 or len(sizes) * sizes.max() <= OUTPUT_BYTES:
        yield start, start + len(sizes)
        return
    half = len(sizes) // 2
    yield from padded_runs(sizes[:half], start)
    yield from padded_runs(sizes[half:], start + half)


def _whole(column: pa.ChunkedArray) -> pa.Array:
    if not column.num_chunks:
        return pa.nulls(0, column.type)
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _sizes(column: Any) -> Positions:
    if column.type in _STRINGS:
        lengths = pc.binary_length(column)
        return np.asarray(lengths.fill_null(0) if lengths.null_count else lengths, np.int64)
    if not pa.types.is_dictionary(column.type) or not len(column):
        return np.full(len(column), byte_size(column) // max(len(column), 1))
    if isinstance(column, pa.ChunkedArray):
        return np.concatenate([_sizes(chunk) for chunk in column.chunks])
    entries = pa.array(_sizes(column.dictionary))
    return np.asarray(entries.take(column.indices).fill_null(0))
