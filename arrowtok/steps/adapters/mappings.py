"""Steps over batches that are mappings: those of `datasets` and Ray Data, and plain dicts."""

import sys
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from arrowtok.core.columns.python_lists import to_lists
from arrowtok.core.columns.text import text_array
from arrowtok.errors import ArrowtokError, RowError
from arrowtok.steps.adapters.python_values import numpy_rows
from arrowtok.steps.adapters.results import carried, result_for
from arrowtok.steps.output import Output
from arrowtok.tokenizer.lazy_columns import arrow_columns

# Gives a named column as an Arrow array, or None if the step has no use for it.
ToArrow = Callable[[str, Any], pa.Array | None]

_BATCHED = "In dataset.map, pass batched=True."


def apply_to_mapping(
    batch: Mapping[str, Any],
    read: Collection[str],
    to_arrow: ToArrow,
    produce: Callable[[pa.Table], Output],
) -> Any:
    """Run a step that reads the columns `read`, and return its new columns.

    Where rows repeat, the other columns are returned too. The batch is left as it is, so a user's
    function can go on reading it.
    """
    if type(batch).__name__ == "LazyRow":
        raise ArrowtokError(f"A step takes a batch of rows, not one row. {_BATCHED}")
    stored = arrow_columns(batch)
    table = _table(
        batch, {n: stored[n] if n in stored else to_arrow(n, batch[n]) for n in batch}, read
    )
    output = produce(table)
    if _is_from_ray(batch):
        written = {name: _object_array(column) for name, column in output.columns.items()}
        return carried(batch, output) | written
    if "datasets" in sys.modules:
        return result_for(batch, output, len(table))
    written = {name: to_lists(each, pairs_as_tuples=False) for name, each in output.columns.items()}
    return written if output.rows is None else carried(batch, output) | written


def arrow_column(name: str, values: Any) -> pa.Array:
    """A column from a list, or from NumPy's or PyTorch's arrays."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    require_rows(name, values)
    rows = [_plain_row(row) for row in values]
    try:
        return pa.array(rows)
    except (pa.ArrowException, UnicodeError, OverflowError) as error:
        if not any(isinstance(row, str) for row in rows):
            raise ArrowtokError(f"Column {name!r} is not of one type: {error}") from None
    try:
        return text_array(rows)
    except RowError as error:
        raise error.relocated(within=f"column {name!r}") from None


def require_rows(name: str, values: Any) -> None:
    if isinstance(values, str | bytes | Mapping) or not hasattr(values, "__len__"):
        raise ArrowtokError(
            f"Column {name!r} is one {type(values).__name__}, not a batch of rows. {_BATCHED}"
        )


def holds_number_lists(values: Any) -> bool:
    for row in map(_plain_row, values if hasattr(values, "__iter__") else [values]):
        if row is not None and not isinstance(row, list | tuple | np.ndarray):
            return False
        if row is not None and len(row):
            first = row[0][0] if isinstance(row[0], list | tuple) and row[0] else row[0]
            return first is None or isinstance(first, int | float | np.number | np.bool_)
    return True


def _plain_row(row: Any) -> Any:
    if isinstance(row, str) or not hasattr(row, "ndim"):
        return row
    array = np.asarray(row)
    return array if array.ndim == 1 and array.dtype.kind in "biuf" else array.tolist()


def _table(batch: Mapping[str, Any], columns: Mapping[str, Any], read: Collection[str]) -> pa.Table:
    used = {name: column for name, column in columns.items() if column is not None}
    if len({len(column) for column in used.values()}) > 1:
        lengths = ", ".join(f"{name!r} has {len(column)}" for name, column in used.items())
        raise ArrowtokError(f"The batch's columns differ in their number of rows: {lengths}.")
    if all(name in used for name in read):
        return pa.table(used)
    # The message about a missing column lists the others.
    rows = max(map(len, used.values()), default=0)
    others = {name: pa.nulls(rows, _type_of(batch[name])) for name in batch if name not in used}
    return pa.table(used | others)


def _type_of(values: Any) -> pa.DataType:
    try:
        return pa.infer_type(values[:1])
    except (pa.ArrowException, TypeError, KeyError):
        return pa.null()


def _is_from_ray(batch: Mapping[str, Any]) -> bool:
    """Ray Data takes what a function returns for the whole output, where `datasets` merges it.

    Both may pass a dict of NumPy arrays, but only `datasets` has fixed-width strings in them.
    """
    if "ray.data" not in sys.modules or type(batch) is not dict:
        return False
    arrays = all(isinstance(v, np.ndarray) and v.dtype.kind != "U" for v in batch.values())
    return arrays and bool(sys.modules["ray"].is_initialized())


def _object_array(column: pa.ChunkedArray) -> Any:
    rows = numpy_rows(column)
    return rows if isinstance(rows, np.ndarray) else np.fromiter(rows, object, len(rows))
