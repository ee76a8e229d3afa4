"""Whatever users hand over to be decoded, as flat values and their bounds."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from arrowtok.columns.buffers import bounds_from, valid_rows
from arrowtok.errors import ArrowtokError, RowError
from arrowtok.kernels.types import Flags, Positions

_UNFIT = (pa.ArrowException, OverflowError, TypeError, UnicodeEncodeError)
_LIST_TYPES = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)


class Rows(NamedTuple):
    """Row `i` is `values[bounds[i]:bounds[i + 1]]`. Null rows are empty, and no value is null."""

    values: pa.Array
    bounds: Positions
    valid: Flags | None

    def row_of(self, place: int) -> int:
        return int(self.bounds.searchsorted(place, "right")) - 1


def read_rows(lists: Any, what: str, item_type: pa.DataType) -> Rows:
    """Read an Arrow column of lists, or Python lists whose items, `what`, fit `item_type`."""
    if not isinstance(lists, pa.Array | pa.ChunkedArray):
        lists = _from_python(lists, what, pa.large_list(item_type))
    if lists.type == pa.null():
        lists = lists.cast(pa.list_(item_type))
    if not isinstance(lists.type, _LIST_TYPES):
        raise ArrowtokError(f"Expected lists of {what}, not {lists.type}.")
    if isinstance(lists, pa.ChunkedArray):
        lists = lists.cast(pa.large_list(lists.type.value_type)).combine_chunks()
    lengths = lists.value_lengths()
    lengths = lengths.fill_null(0) if lengths.null_count else lengths
    rows = Rows(lists.flatten(), bounds_from(lengths.to_numpy()), valid_rows(lists))
    if (present := valid_rows(rows.values)) is not None:
        raise RowError(rows.row_of(int(present.argmin())), f"one of the {what} is null.")
    return rows


def read_ids(ids: Any) -> Rows:
    """As `read_rows`, and also a two-dimensional array or tensor."""
    if getattr(ids, "ndim", None) == 2:
        matrix = np.asarray(ids)
        bounds = np.arange(len(matrix) + 1) * matrix.shape[1]
        if matrix.dtype.kind not in "iu" and matrix.size:
            raise ArrowtokError(f"Expected lists of ids, not of {matrix.dtype}.")
        return Rows(pa.array(matrix.ravel(), None if matrix.size else pa.int32()), bounds, None)
    rows = read_rows(ids, "ids", pa.int64())
    if not len(rows.values):
        return rows._replace(values=pa.array([], pa.int32()))
    if not pa.types.is_integer(rows.values.type):
        raise ArrowtokError(f"Expected lists of ids, not of {rows.values.type}.")
    return rows


def _from_python(lists: Any, what: str, kind: pa.DataType) -> pa.Array:
    if isinstance(lists, str | bytes | dict) or not hasattr(lists, "__len__"):
        raise ArrowtokError(f"Expected lists of {what}, not {type(lists).__name__}.")
    rows = [row.tolist() if hasattr(row, "tolist") else row for row in lists]
    if all(row is None or isinstance(row, list | tuple) for row in rows):
        try:
            return _convert(rows, kind)
        except _UNFIT:
            pass
    number = next(number for number, row in enumerate(rows) if not _fits(row, kind))
    raise RowError(number, f"expected a list of {what}, not {rows[number]!r:.80}.")


def _convert(rows: list[Any], kind: pa.DataType) -> pa.Array:
    # Told to make integers, Arrow would cut the fraction off a float, so it is left to find out.
    array = pa.array(rows)
    if array.type != pa.null() and array.type.value_type != pa.null():
        is_integer = pa.types.is_integer(array.type.value_type)
        if not (
            is_integer if kind.value_type == pa.int64() else array.type.value_type == pa.string()
        ):
            raise TypeError
    return array.cast(kind)


def _fits(row: Any, kind: pa.DataType) -> bool:
    try:
        return row is None or (isinstance(row, list | tuple) and len(_convert([row], kind)) == 1)
    except _UNFIT:
        return False
