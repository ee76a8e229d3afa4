"""Gathering the steps' output into batches of one size."""

from collections import deque

import pyarrow as pa

from arrowtok.errors import ArrowtokError
from arrowtok.io.batching import concatenate
from arrowtok.steps.chain import Chain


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
