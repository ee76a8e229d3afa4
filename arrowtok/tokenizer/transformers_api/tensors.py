"""Columns as the lists and tensors that transformers returns."""

from typing import Any, Literal, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arrowtok.core.columns.python_lists import to_lists
from arrowtok.errors import ArrowtokError

TensorKind: TypeAlias = Literal["np", "pt"]


def to_python(value: Any) -> Any:
    """A tensor or an Arrow array as lists, and anything else as it is."""
    if isinstance(value, pa.ChunkedArray):
        return value.to_pylist()
    return value.tolist() if hasattr(value, "tolist") else value


def plain_option(value: Any) -> Any:
    """An enum member's value, or else `value`. Collators pass enums such as PaddingStrategy."""
    return getattr(value, "value", value)


def to_tensor(name: str, column: Any, kind: TensorKind) -> Any:
    """An Arrow array or lists as a NumPy array or a PyTorch tensor. Integers become int64."""
    array = _from_arrow(column) if isinstance(column, pa.Array) else _from_lists(column)
    if kind == "np":
        return array
    if array.dtype.kind not in "biuf":
        raise ArrowtokError(
            f"{name!r} cannot become a tensor: it must hold numbers, in rows of one length. "
            "Pass padding=True, and perhaps truncation=True."
        )
    try:
        import torch
    except ImportError:
        raise ArrowtokError("return_tensors='pt' needs torch: pip install torch") from None
    tensor = torch.from_numpy(array)
    return tensor.to(torch.get_default_dtype()) if tensor.is_floating_point() else tensor


def _flat(column: pa.ListArray) -> NDArray[Any]:
    """All the values of a list column, with a second axis if they are offset pairs."""
    pairs = pa.types.is_fixed_size_list(column.type.value_type)
    values: NDArray[Any] = (column.values.values if pairs else column.values).to_numpy()
    return values.reshape(-1, 2) if pairs else values


def _from_arrow(column: pa.Array) -> NDArray[Any]:
    if pa.types.is_list(column.type) and len(column) and not column.values.null_count:
        bounds = column.offsets.to_numpy()
        lengths = np.diff(bounds)
        if not column.null_count and (lengths == lengths[0]).all():
            values = _flat(column)[bounds[0] : bounds[-1]]
            return values.astype(np.int64).reshape(len(column), lengths[0], *values.shape[1:])
    return _from_lists(to_lists(column))


def _from_lists(rows: Any) -> NDArray[Any]:
    try:
        array = np.array(rows)
    except ValueError:  # Rows of different lengths: an array of arrays, as in transformers.
        return np.fromiter(map(_from_lists, rows), object, len(rows))
    return array if array.size else array.astype(np.int64)
