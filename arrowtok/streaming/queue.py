"""How rows enter a stream's steps, and how they leave in batches of one size."""

from collections import deque
from collections.abc import Iterator

import pyarrow as pa

from arrowtok.errors import ArrowtokError, RowError
from arrowtok.io.batching import concatenate
from arrowtok.io.inputs import Source, Unit
from arrowtok.steps.chain import Chain, ChainPass


def fed(
    one: ChainPass, batch: pa.RecordBatch, source: Source, unit: Unit, row: int
) -> Iterator[pa.RecordBatch]:
    """The output for `batch`, which starts at `row` of `unit`. A bad row is told by its place."""
    given = one.rows[0] if one.rows else 0
    try:
        yield from one.feed(batch)
    except RowError as error:
        raise source.locate(unit, error.relocated(row=error.row - given + row)) from None


class RowQueue:
    """Output rows that wait to be handed out."""

    def __init__(self, chain: Chain) -> None:
        self._chain = chain
        self._batches: deque[pa.RecordBatch] = deque()
        self._rows = 0

    def __len__(self) -> int:
        return self._rows

    def push(self, batch: pa.RecordBatch) -> None:
        self._batches.append(batch)
        self._rows += len(batch)

    def pop(self, rows: int) -> pa.RecordBatch:
        """The first rows as one batch, with any "longest" padding fitted to them."""
        try:
            batch = concatenate(self.remove(rows))
        except (pa.ArrowInvalid, pa.ArrowCapacityError) as error:
            raise ArrowtokError(
                f"{rows:,} rows do not fit in one Arrow batch ({error}). Lower batch_size."
            ) from None
        return self._chain.repad(batch)

    def remove(self, rows: int) -> list[pa.RecordBatch]:
        self._rows -= rows
        removed = []
        while rows:
            batch = self._batches.popleft()
            if len(batch) > rows:
                self._batches.appendleft(batch.slice(rows))
            removed.append(batch.slice(0, rows))
            rows -= len(removed[-1])
        return removed
