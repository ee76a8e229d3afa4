"""Which columns of an output hold tokens, and which of those tokens are padding."""

import numpy as np
import pyarrow as pa

from arrowtok.core.columns.buffers import bounds_from
from arrowtok.core.columns.list_arrays import real_tokens, row_lengths, sums_by_row
from arrowtok.core.columns.nested import is_list_type
from arrowtok.kernels.runtime.types import Flags, Positions

IDS, MASK, LABELS = "input_ids", "attention_mask", "labels"
POSITIONS, SEQ_LENGTHS = "position_ids", "seq_lengths"
# Not a stored column: a flag for each token, set where a document starts.
FIRST = ""

_PAIR = ("prompt_ids", "chosen_ids", "rejected_ids")
_PER_TOKEN = (IDS, LABELS, POSITIONS, "token_type_ids", "_mask", "_masks")


def list_columns(schema: pa.Schema) -> list[str]:
    return [field.name for field in schema if is_list_type(field.type)]


def id_columns(schema: pa.Schema) -> list[str]:
    """The columns whose tokens a job counts: `input_ids` under any prefix, and a pair's three."""
    lists = list_columns(schema)
    pair = _PAIR if set(_PAIR) <= set(lists) else ()
    return [name for name in lists if name.endswith(IDS) or name in pair]


def token_columns(schema: pa.Schema) -> list[str]:
    """The columns that are known by their names to hold an integer or a flag for each token."""
    ids = id_columns(schema)
    return [
        name
        for name in list_columns(schema)
        if name in ids or name.endswith(_PER_TOKEN)
        if pa.types.is_integer(kind := schema.field(name).type.value_type) or kind == pa.bool_()
    ]


def mask_of(ids: str) -> str:
    """The name of the mask that goes with a column of ids."""
    return ids.removesuffix(IDS) + MASK if ids.endswith(IDS) else f"{ids[:-3]}{MASK}"


def padding_column(schema: pa.Schema, ids: str) -> str | None:
    """The column that shows which of these ids are padding, if any does."""
    wanted = [mask_of(ids)] * ids.endswith(IDS) + [SEQ_LENGTHS] * (ids == IDS)
    return next((name for name in wanted if name in list_columns(schema)), None)


def unpadded_lengths(name: str, padding: pa.Array) -> Positions:
    """Each row's tokens, by the column `name` that shows the padding."""
    lengths = row_lengths(padding)
    if name == SEQ_LENGTHS:
        return sums_by_row(padding.flatten().to_numpy(), lengths)
    return lengths if (real := real_tokens(padding)) is None else sums_by_row(real, lengths)


def unpadded_flags(name: str, padding: pa.Array, lengths: Positions) -> Flags | None:
    """Which tokens of rows of these `lengths` are not padding, or None when all are."""
    if name != SEQ_LENGTHS:
        return real_tokens(padding)
    real = unpadded_lengths(name, padding)
    return None if np.array_equal(real, lengths) else leading_flags(real, lengths)


def leading_flags(counts: Positions, lengths: Positions) -> Flags:
    """For the tokens of rows of these lengths, whether each is among its row's first `counts`."""
    runs = np.column_stack([counts, lengths - counts]).ravel()
    return np.tile([True, False], len(counts)).repeat(runs)


def first_flags(lengths: Positions) -> Flags:
    """For the tokens of documents of these lengths, whether each is its document's first."""
    bounds = bounds_from(lengths)
    flags = np.zeros(bounds[-1] + 1, np.bool_)
    flags[bounds] = True
    return flags[:-1]
