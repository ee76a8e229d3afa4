"""Counting the tokens of output rows, whichever steps made them."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from arrowtok.core.columns.list_arrays import numbers, real_tokens, row_lengths, sums_by_row
from arrowtok.core.columns.nested import is_list_type
from arrowtok.jobs.histogram import Histogram
from arrowtok.kernels.runtime.types import Positions

_PAIR = ("prompt_ids", "chosen_ids", "rejected_ids")


@dataclass
class TokenCounter:
    """Counts the ids in `input_ids`, under any prefix. Masks or `seq_lengths` show the padding.

    A preference pair counts too. Its length is that of its prompt and its longer reply.
    """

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
        if all(name in batch.schema.names and is_list_type(batch[name].type) for name in _PAIR):
            prompt, chosen, rejected = (row_lengths(batch[name]) for name in _PAIR)
            self.tokens += int((prompt + chosen + rejected).sum())
            self.lengths._add(prompt + np.maximum(chosen, rejected))


def row_tokens(batch: pa.RecordBatch) -> Positions:
    """Each row's tokens as a `TokenCounter` counts them, unless the rows are packed."""
    tokens = np.zeros(len(batch), np.int64)
    for name in batch.schema.names:
        if (name.endswith("input_ids") or name in _PAIR) and is_list_type(batch[name].type):
            lengths, mask = row_lengths(batch[name]), name.replace("input_ids", "attention_mask")
            has_mask = mask != name and mask in batch.schema.names
            real = real_tokens(batch[mask]) if has_mask else None
            tokens += lengths if real is None else sums_by_row(real, lengths)
    return tokens


def _row_lengths(batch: pa.RecordBatch) -> Iterator[tuple[Positions, Positions]]:
    """For each column of ids, its rows' lengths with and without padding. Nulls are left out."""
    columns = zip(batch.schema.names, batch.columns, strict=True)
    lists = {name: column for name, column in columns if is_list_type(column.type)}
    for name in (name for name in lists if name.endswith("input_ids")):
        mask = lists.get(name.removesuffix("input_ids") + "attention_mask")
        unpadded = padded = row_lengths((lists[name] if mask is None else mask).drop_null())
        if mask is not None and (real := real_tokens(mask)) is not None:
            unpadded = sums_by_row(real, padded)
        elif mask is None and name == "input_ids" and "seq_lengths" in lists:
            documents = lists["seq_lengths"].filter(lists[name].is_valid())
            unpadded = sums_by_row(numbers(documents.flatten()), row_lengths(documents))
        yield padded, unpadded
