"""Padding rows anew to one width, after they were padded in different batches."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from arrowtok.core.columns.buffers import bounds_from, list_array, number_array, valid_rows
from arrowtok.core.columns.list_arrays import (
    IGNORED,
    filler_for,
    gather,
    padded,
    row_lengths,
    sums_by_row,
)
from arrowtok.engine.layout.resolving import Layout, Padding
from arrowtok.kernels.runtime.types import Positions


def repadded(batch: pa.RecordBatch, roles: Mapping[str, str], layout: Layout) -> pa.RecordBatch:
    """`batch` with its rows padded to its own longest, if `layout` pads to the longest row.

    `roles` maps the names of columns that may belong together to their unprefixed names. Without a
    mask to show where the padding is, rows can only be widened.
    """
    if (padding := layout.padding) is None or not layout.pads_to_longest:
        return batch
    present = {name: role for name, role in roles.items() if name in batch.schema.names}
    lists = {name: role for name, role in present.items() if pa.types.is_list(batch[name].type)}
    if not lists:
        return batch
    widths = row_lengths(batch[next(iter(lists))])
    lists = {name: role for name, role in lists.items() if _has_lengths(batch[name], widths)}
    lengths = _unpadded_lengths(batch, lists, widths)
    width = padding.width_for(int(lengths.max(initial=0)))
    if (widths == width).all():
        return batch
    for name, role in present.items():
        if name in lists:
            column = _resized(batch[name], role, lengths, width, padding)
        elif role == "length":
            column = number_array(np.full(len(batch), width, np.int32), valid_rows(batch[name]))
        else:
            continue
        index = batch.schema.get_field_index(name)
        batch = batch.set_column(index, batch.field(index), column.cast(batch.field(index).type))
    return batch


def _has_lengths(column: pa.Array, lengths: Positions) -> bool:
    return bool((row_lengths(column) == lengths).all())


def _unpadded_lengths(
    batch: pa.RecordBatch, roles: Mapping[str, str], widths: Positions
) -> Positions:
    """Each row's length without padding, from the mask or the target labels if there are any."""
    for name, role in roles.items():
        if role in ("attention_mask", "target"):
            filler = IGNORED if role == "target" else 0
            return sums_by_row(np.asarray(batch[name].flatten()) != filler, widths)
    return widths


def _resized(
    column: pa.ListArray, role: str, lengths: Positions, width: int, padding: Padding
) -> pa.ListArray:
    """`column` with each row's `lengths` real values, padded to `width`."""
    left, valid, old = padding.side == "left", valid_rows(column), bounds_from(row_lengths(column))
    values = gather(column.flatten(), old[1:] - lengths if left else old[:-1], lengths)
    filler = filler_for(
        "labels" if role == "target" else role, values.type, padding.id, padding.type_id
    )
    filled = padded(values, lengths if valid is None else lengths[valid], width, filler, left=left)
    widths = np.full(len(column), width)
    return list_array(filled, bounds_from(widths if valid is None else widths * valid), valid)
