"""Rows and batches as users get them: NumPy arrays, with integers as int64, which PyTorch wants."""

import warnings
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arrowtok.core.columns.buffers import bounds_from
from arrowtok.core.columns.list_arrays import IGNORED, filler_for, row_lengths
from arrowtok.core.columns.nested import is_list_type
from arrowtok.errors import ArrowtokWarning
from arrowtok.io.finished import columns
from arrowtok.io.finished.columns import IDS, LABELS, POSITIONS, SEQ_LENGTHS
from arrowtok.kernels.batch.sampling import copy_ranges
from arrowtok.kernels.runtime.types import Positions
from arrowtok.streaming.indexed.agreement import SOURCE
from arrowtok.streaming.indexed.view import View
from arrowtok.streaming.indexed.windows import cut


@dataclass(frozen=True)
class Padding:
    """How the rows of a batch are brought to the length of the longest."""

    id: int | None
    left: bool


def row_dicts(view: View, rows: Positions) -> list[dict[str, Any]]:
    """A dict for each row. Lists of numbers are arrays, and the rest are Python values."""
    if view.width:
        values = window_batch(view, rows)
    else:
        batch = view.take(rows, view.schema)
        values = {name: _values(batch[name]) for name in batch.schema.names}
    return [dict(zip(values, row, strict=True)) for row in zip(*values.values(), strict=True)]


def window_batch(view: View, rows: Positions) -> dict[str, Any]:
    """Windows, copied straight into arrays with a row for each."""
    assert view.width is not None
    names = [name for name in view.schema.names if name != SOURCE]
    values, documents = cut(view, rows, view.width, names)
    batch: dict[str, Any] = {
        name: _split(values[name], documents)
        if name == SEQ_LENGTHS
        else values[name].reshape(len(rows), view.width)
        for name in names
    }
    if len(names) < len(view.schema):
        batch[SOURCE] = view.take(rows, pa.schema({SOURCE: pa.string()}))[SOURCE].to_pylist()
    return batch


def row_batch(view: View, rows: Positions, padding: Padding | None) -> dict[str, Any]:
    """Rows by column. Token columns are padded into one array each, or else are lists of arrays."""
    batch = view.take(rows, view.schema)
    padded = {} if padding is None else _padded(batch, padding)
    others = (name for name in batch.schema.names if name not in padded)
    return dict.fromkeys(batch.schema.names) | {n: _column(batch[n]) for n in others} | padded


def _padded(batch: pa.RecordBatch, padding: Padding) -> dict[str, NDArray[Any]]:
    """The token columns, padded, with a mask for each column of ids."""
    names, ids = columns.token_columns(batch.schema), columns.id_columns(batch.schema)
    # As with Pack: given a mask, a model ignores the positions, and they start at the left.
    has_positions = POSITIONS in names
    left, padded = padding.left and not has_positions, {}
    for name in names:
        lengths, flat = row_lengths(batch[name]), batch[name].flatten()
        if (values := _numbers(flat)) is None:
            continue
        if name in ids and padding.id is None and lengths.min() < lengths.max():
            warnings.warn(
                "Batches are padded with the id 0, since no tokenizer names a pad token or an "
                "EOS. Pass pad_token_id.",
                ArrowtokWarning,
                stacklevel=4,
            )
        kind = IDS if name in ids else LABELS if name.endswith(LABELS) else name
        filler = IGNORED if kind == LABELS else filler_for(kind, flat.type, padding.id or 0)
        out = np.full((len(batch), lengths.max()), filler, values.dtype)
        if name == POSITIONS:  # Each row's padding stands as one more document.
            out[:] = np.arange(out.shape[1]) - lengths[:, None]
        margins = out.shape[1] - lengths if left else np.zeros_like(lengths)
        targets = np.arange(len(batch)) * out.shape[1] + margins
        copy_ranges(values, bounds_from(lengths)[:-1], lengths, targets, out.reshape(-1))
        padded[name] = out
        if name in ids and columns.mask_of(name) not in names and not has_positions:
            if shown_by := columns.padding_column(batch.schema, name):
                lengths = columns.unpadded_lengths(shown_by, batch[shown_by])
            places = np.arange(out.shape[1]) - margins[:, None]
            is_real = (places >= 0) & (places < lengths[:, None])
            padded[columns.mask_of(name)] = is_real.astype(np.int64)
    return padded


def _column(array: pa.Array) -> Any:
    """One array if the column holds numbers, and otherwise a list."""
    return _values(array) if (values := _numbers(array)) is None else values


def _values(array: pa.Array) -> list[Any]:
    """An array for each list of numbers, and any other value as Python has it."""
    if not is_list_type(array.type) or (flat := _numbers(array.flatten())) is None:
        return array.to_pylist()  # type: ignore[no-any-return]
    values: list[Any] = _split(flat, bounds_from(row_lengths(array)))
    for row in np.flatnonzero(array.is_null()) if array.null_count else ():
        values[row] = None
    return values


def _numbers(array: pa.Array) -> NDArray[Any] | None:
    """A copy of numbers, or of lists of them of a fixed size. None for all else, and for nulls."""
    kind = array.type
    if array.null_count:
        return None
    if pa.types.is_fixed_size_list(kind):
        items = _numbers(array.flatten())
        shape = () if items is None else (len(array), kind.list_size, *items.shape[1:])
        return None if items is None else items.reshape(shape)
    if pa.types.is_integer(kind) and kind != pa.uint64():
        return np.array(array.to_numpy(), np.int64)
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        return np.array(array.to_numpy(zero_copy_only=False))
    return None


def _split(values: NDArray[Any], bounds: Positions) -> list[NDArray[Any]]:
    return [values[start:end] for start, end in pairwise(bounds.tolist())]
