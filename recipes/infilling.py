"""The step of fill-in-the-middle.toml."""

import numpy as np
import pyarrow as pa

import arrowtok


def rearrange(
    batch: pa.RecordBatch, context: arrowtok.Context, *, share: float, sentinels: list[int]
) -> pa.RecordBatch:
    """In a share of the rows, move a random middle part to the end. The final EOS stays last."""
    before_prefix, before_suffix, before_middle = ([id] for id in sentinels)
    rows = batch["input_ids"].to_numpy(zero_copy_only=False)
    chosen = np.flatnonzero(context.rng.random(len(rows)) < share)
    for row in chosen:
        ids, eos = rows[row][:-1], rows[row][-1:]
        prefix, middle, suffix = np.split(ids, np.sort(context.rng.integers(len(ids) + 1, size=2)))
        parts = before_prefix, prefix, before_suffix, suffix, before_middle, middle, eos
        rows[row] = np.concatenate(parts, dtype=ids.dtype)
    context.count("rearranged", len(chosen))
    index = batch.schema.get_field_index("input_ids")
    return batch.set_column(index, "input_ids", pa.array(rows, batch["input_ids"].type))
