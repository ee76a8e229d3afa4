"""List columns as flat values and row lengths."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from arrowtok.core.columns.buffers import allocate, bounds_from, number_array, view
from arrowtok.kernels.batch.ranges import join_ranges
from arrowtok.kernels.runtime.types import Flags, Positions

# The label that PyTorch's losses skip.
IGNORED = -100


def row_lengths(lists: pa.Array) -> Positions:
    """A null row has length 0, as `lists.flatten()` takes it."""
    lengths = pc.list_value_length(lists)
    plain = lengths.fill_null(0) if lengths.null_count else lengths
    return np.array(plain, np.int64)


def numbers(values: pa.Array) -> NDArray[Any]:
    """A flat array of integers or floats, for reading only. What stands under a null is garbage."""
    whole = view(values.buffers()[1], values.type.to_pandas_dtype())
    return whole[values.offset : values.offset + len(values)]


def sums_by_row(flags: NDArray[Any], lengths: Positions) -> Positions:
    sums, filled = np.zeros(len(lengths), np.int64), lengths > 0
    sums[filled] = np.add.reduceat(flags, bounds_from(lengths)[:-1][filled], dtype=np.int64)
    return sums


def shared_lengths(
    values: NDArray[Any], lengths: Positions, others: NDArray[Any], other_lengths: Positions
) -> Positions:
    """How many values each row has in common with the same row of `others`, from their starts."""
    shortest = np.minimum(lengths, other_lengths)
    starts = bounds_from(shortest)
    left, right = (
        flat[
            np.tile([True, False], len(own)).repeat(
                np.column_stack([shortest, own - shortest]).ravel()
            )
        ]
        for flat, own in ((values, lengths), (others, other_lengths))
    )
    differences = np.append(np.flatnonzero(left != right), starts[-1])
    shared: Positions = np.minimum(
        differences[differences.searchsorted(starts[:-1])] - starts[:-1], shortest
    )
    return shared


def gather(values: pa.Array, starts: Positions, lengths: Positions) -> pa.Array:
    """Ranges of a flat array, end to end."""
    if values.null_count or values.type not in (pa.int32(), pa.int8()):
        return pa.LargeListViewArray.from_arrays(starts, lengths, values).flatten()
    source = numbers(values)
    out = allocate(lengths.sum(), source.dtype)
    join_ranges(source, starts, starts + lengths, out)
    return number_array(out)


def padded(
    values: pa.Array, lengths: Positions, width: int, filler: Any, *, left: bool = False
) -> pa.Array:
    """Rows of these lengths, each filled up to `width`, as flat values again."""
    filling = pa.repeat(pa.scalar(filler, values.type), width)
    own = (bounds_from(lengths)[:-1], lengths)
    added = (np.full(len(lengths), len(values)), width - lengths)
    runs = (added, own) if left else (own, added)
    starts, sizes = (np.column_stack(each).ravel() for each in zip(*runs, strict=True))
    return gather(pa.concat_arrays([values, filling]), starts, sizes)


def real_tokens(attention_mask: pa.Array) -> Flags | None:
    """Which of the flat tokens are not padding, or None when all are."""
    mask = attention_mask.flatten().to_numpy(zero_copy_only=False)
    return None if np.count_nonzero(mask) == len(mask) else mask != 0


def pad_values(pad_id: int, pad_type_id: int = 0) -> dict[str, Any]:
    """What each column that a tokenizer makes holds at padding."""
    return {
        "input_ids": pad_id,
        "token_type_ids": pad_type_id,
        "attention_mask": 0,
        "special_tokens_mask": 1,
        "offset_mapping": (0, 0),
        "word_ids": None,
        "sequence_ids": None,
        "position_ids": 0,
    }


def filler_for(column: str, kind: pa.DataType, pad_id: int, pad_type_id: int = 0) -> Any:
    """What any per-token column, with values of type `kind`, holds at padding."""
    if pa.types.is_boolean(kind):
        return False
    if column in (known := pad_values(pad_id, pad_type_id) | {"labels": IGNORED}):
        return known[column]
    return 0 if pa.types.is_integer(kind) or pa.types.is_floating(kind) else None
