"""Reading a user's lists of ids or tokens into flat values and their bounds."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from arrowtok.core.columns.buffers import bounds_from, valid_rows
from arrowtok.core.columns.nested import is_list_type
from arrowtok.errors import ArrowtokError, RowError
from arrowtok.kernels.runtime.types import Flags, Positions

TypeTest = Callable[[pa.DataType], bool]


class GivenLists(NamedTuple):
    """Row `i` is `values[bounds[i]:bounds[i + 1]]`. Null rows are empty, and no value is null."""

    values: pa.Array
    bounds: Positions
    valid: Flags | None

    def row_of(self, place: int) -> int:
        """The row that holds `values[place]`."""
        return int(self.bounds.searchsorted(place, "right")) - 1


def read_rows(lists: Any, what: str, is_item: TypeTest) -> GivenLists:
    """Read Arrow or Python lists of `what`, whose Arrow type must pass `is_item`."""
    if not isinstance(lists, pa.Array | pa.ChunkedArray):
        lists = _from_python(lists, what, is_item)
    if lists.type == pa.null():
        lists = lists.cast(pa.list_(pa.null()))
    if not is_list_type(lists.type):
        raise ArrowtokError(f"Expected lists of {what}, not {lists.type}.")
    if isinstance(lists, pa.ChunkedArray):
        lists = lists.cast(pa.large_list(lists.type.value_type)).combine_chunks()
    lengths = lists.value_lengths()
    lengths = lengths.fill_null(0) if lengths.null_count else lengths
    rows = GivenLists(lists.flatten(), bounds_from(lengths.to_numpy()), valid_rows(lists))
    if (present := valid_rows(rows.values)) is not None:
        raise RowError(rows.row_of(int(present.argmin())), f"one of the {what} is null.")
    if len(rows.values) and not is_item(rows.values.type):
        raise ArrowtokError(f"Expected lists of {what}, not of {rows.values.type}.")
    return rows


def read_ids(ids: Any) -> GivenLists:
    """As `read_rows`, and also a two-dimensional array or tensor."""
    if getattr(ids, "ndim", None) == 2:
        matrix = np.asarray(ids)
        bounds = np.arange(len(matrix) + 1) * matrix.shape[1]
        if matrix.dtype.kind not in "iu" and matrix.size:
            raise ArrowtokError(f"Expected lists of ids, not of {matrix.dtype}.")
        return GivenLists(
            pa.array(matrix.ravel(), None if matrix.size else pa.int32()), bounds, None
        )
    rows = read_rows(ids, "ids", pa.types.is_integer)
    return rows if len(rows.values) else rows._replace(values=pa.array([], pa.int32()))


def _from_python(lists: Any, what: str, is_item: TypeTest) -> pa.Array:
    if isinstance(lists, str | bytes | dict) or not hasattr(lists, "__len__"):
        raise ArrowtokError(f"Expected lists of {what}, not {type(lists).__name__}.")
    rows = [row.tolist() if hasattr(row, "tolist") else row for row in lists]
    if (array := _converted(rows, is_item)) is not None:
        return array
    for number, row in enumerate(rows):
        if _converted([row], is_item) is None:
            raise RowError(number, f"expected a list of {what}, not {row!r:.80}.")
    raise ArrowtokError(f"The lists of {what} mix types that Arrow cannot hold together.")


def _converted(rows: list[Any], is_item: TypeTest) -> pa.Array | None:
    """`rows` as an Arrow array, or None if they are not lists of the right type."""
    if not all(row is None or isinstance(row, list | tuple) for row in rows):
        return None
    try:
        # The type is inferred: given an integer type, Arrow would silently truncate floats.
        array = pa.array(rows)
    except (pa.ArrowException, OverflowError, TypeError, UnicodeEncodeError):
        return None
    item_type = getattr(array.type, "value_type", pa.null())
    return array if item_type == pa.null() or is_item(item_type) else None
