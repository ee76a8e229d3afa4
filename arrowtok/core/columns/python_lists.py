"""Arrow columns as Python lists, by way of NumPy, which makes them several times as fast."""

from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arrowtok.core.columns.buffers import integers_in

# Beyond this many values a row, converting row by row beats slicing one long list.
_LONG_ROW = 24


def to_lists(column: Any, *, pairs_as_tuples: bool = True) -> list[Any]:
    """What `to_pylist` gives, but for offsets, which are tuples as in transformers."""
    if isinstance(column, pa.ChunkedArray):
        chunks = (to_lists(chunk, pairs_as_tuples=pairs_as_tuples) for chunk in column.chunks)
        return [row for chunk in chunks for row in chunk]
    if not isinstance(column, pa.Array):
        return list(column)
    if not pa.types.is_list(column.type) or column.null_count or not len(column):
        return list(column.to_pylist())
    bounds = integers_in(column.offsets)
    values = column.values[bounds.item(0) : bounds.item(-1)]  # `flatten` is slower to call.
    if pa.types.is_integer(values.type):
        return _rows(_integers(values), bounds - bounds[0])
    if pairs_as_tuples and values.type == pa.list_(pa.int32(), 2) and not values.null_count:
        return _rows(_tuples(values.flatten().to_numpy()), bounds - bounds[0])
    return list(column.to_pylist())


def _integers(values: pa.Array) -> NDArray[Any]:
    """Numbers, or objects if some are None."""
    if not values.null_count:
        return integers_in(values)
    objects = np.asarray(values.fill_null(0)).astype(object)
    objects[np.asarray(values.is_null())] = None
    return objects


def _tuples(numbers: NDArray[np.int32]) -> NDArray[Any]:
    """An object for each two numbers. Equal pairs share a tuple, which is costly to make."""
    coded = pa.array(numbers.view(np.int64)).dictionary_encode()
    starts, ends = coded.dictionary.to_numpy().view(np.int32).reshape(-1, 2).T.tolist()
    distinct = np.fromiter(zip(starts, ends, strict=True), object, len(starts))
    return np.asarray(distinct.take(coded.indices.to_numpy()))


def _rows(values: NDArray[Any], bounds: NDArray[Any]) -> list[Any]:
    rows, width = len(bounds) - 1, int(bounds[1])
    if len(values) == rows * width and (np.diff(bounds) == width).all():
        return list(values.reshape(rows, width).tolist())
    if len(values) > _LONG_ROW * rows:
        return [values[start:end].tolist() for start, end in pairwise(bounds.tolist())]
    flat = values.tolist()
    return [flat[start:end] for start, end in pairwise(bounds.tolist())]
