"""Counting the tokens of output rows, whichever steps made them."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowtok.core.columns.buffers import bounds_from
from arrowtok.core.columns.list_arrays import numbers, row_lengths, sums_by_row
from arrowtok.jobs.histogram import Histogram
from arrowtok.kernels.runtime.types import Positions


@dataclass
class TokenCounter:
    """Of the columns `input_ids` under any prefix. Masks or `seq_lengths` show padding."""

    rows: int = 0
    tokens: int = 0
    padding: int = 0
    lengths: Histogram = field(default_factory=Histogram)

    def add(self, batch: pa.RecordBatch) -> None:
        self.rows += len(batch)
        for padded, unpadded in _row_lengths(batch):
            self.tokens += int(unpadded.sum())
            self.padding += int(padded.sum() - unpadded.sum())
            self.lengths._add(unpadded)


def _row_lengths(batch: pa.RecordBatch) -> Iterator[tuple[Positions, Positions]]:
    lists = {
        each.name: column
        for each, column in zip(batch.schema, batch.columns, strict=True)
        if isinstance(each.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)
    }
    for name in lists:
        if name.endswith("input_ids"):
            mask = lists.get(name.removesuffix("input_ids") + "attention_mask")
            lengths = pc.list_value_length(lists[name] if mask is None else mask)
            padded = lengths.drop_null().to_numpy().astype(np.int64)
            if mask is None and name == "input_ids" and "seq_lengths" in lists:
                documents = lists["seq_lengths"].filter(lists[name].is_valid())
                yield padded, sums_by_row(numbers(documents.flatten()), row_lengths(documents))
            else:
                yield padded, padded if mask is None else _unmasked(mask, padded)


def _unmasked(mask: pa.Array, lengths: Positions) -> Positions:
    values = mask.flatten().to_numpy(zero_copy_only=False)
    if np.count_nonzero(values) == len(values):
        return lengths
    filled = lengths > 0  # `reduceat` cannot give the sum of nothing.
    unmasked = np.zeros_like(lengths)
    unmasked[filled] = np.add.reduceat(values != 0, bounds_from(lengths[filled])[:-1], dtype="i4")
    return unmasked
