"""What one of arrowtok's own steps makes of a batch, before the batch's other columns join it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from arrowtok.kernels.types import Positions

# A job cuts its batches so that padding, windows and repeated columns stay near this size.
BATCH_BYTES = 64 << 20


@dataclass
class Output:
    columns: dict[str, pa.Array]
    # The input row of each output row, or None when they are one to one.
    rows: Positions | None = None
    # Whether output rows mix input rows, so that no other column can be carried.
    merges_rows: bool = False

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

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


def take(column: Any, rows: Positions) -> Any:
    if column.type in (pa.string_view(), pa.binary_view()):  # Arrow cannot take from these.
        plain = pa.large_string() if column.type == pa.string_view() else pa.large_binary()
        return column.cast(plain).take(rows).cast(column.type)
    return column.take(rows)


def row_bytes(batch: pa.RecordBatch) -> Positions:
    """About how large each row is: exactly for text, by the average for other columns."""
    sizes = np.zeros(len(batch), np.int64)
    for column in batch.columns:
        if column.type in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()):
            sizes += pc.binary_length(column).fill_null(0).to_numpy()
        else:
            sizes += column.nbytes // max(len(batch), 1)
    return sizes


def bounded_runs(sizes: NDArray[Any], budget: int | None = None) -> Iterator[tuple[int, int]]:
    """Ranges of rows whose sizes add up to no more than the budget, or else single rows."""
    totals, start = np.cumsum(sizes), 0
    while start < len(sizes):
        limit = totals[start] - sizes[start] + (budget or BATCH_BYTES)
        end = max(start + 1, int(totals.searchsorted(limit, "right")))
        yield start, end
        start = end
