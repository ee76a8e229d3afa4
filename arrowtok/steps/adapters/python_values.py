"""Columns for libraries that do not take Arrow arrays."""

import json
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import pyarrow as pa

from arrowtok.core.columns.buffers import bounds_from
from arrowtok.core.columns.list_arrays import row_lengths
from arrowtok.core.columns.nested import is_list_type
from arrowtok.errors import RowError
from arrowtok.kernels.runtime.types import Positions
from arrowtok.steps.output import take


def numpy_rows(column: pa.ChunkedArray) -> Any:
    """An array, or a list with a view for each row. What NumPy cannot hold comes as lists."""
    if not pa.types.is_list(column.type):
        return column.to_pylist() if column.null_count else column.to_numpy()
    rows: list[Any] = []
    for chunk in column.chunks:
        values = chunk.flatten()
        if chunk.null_count or values.null_count or pa.types.is_nested(values.type):
            rows += chunk.to_pylist()
        else:
            flat = values.to_numpy(zero_copy_only=False)
            rows += [flat[a:b] for a, b in pairwise(bounds_from(row_lengths(chunk)).tolist())]
    return rows


def stored_objects(column: pa.Array) -> list[Any]:
    """Rows as they were before Arrow gave every struct all the keys of any, and JSON its quotes."""
    read, rows = _reader(column.type), list[Any]()
    try:
        for row in column.to_pylist():
            rows.append(read(row))
    except (json.JSONDecodeError, RecursionError) as error:  # Arrow does not check JSON text.
        raise RowError(len(rows), f"this is not valid JSON ({error}).") from None
    return rows


def _reader(kind: pa.DataType) -> Callable[[Any], Any]:
    if isinstance(kind, pa.JsonType):
        return lambda text: text and json.loads(text)
    if pa.types.is_struct(kind):
        readers = {field.name: _reader(field.type) for field in kind}
        return lambda row: row and {k: readers[k](v) for k, v in row.items() if v is not None}
    if pa.types.is_map(kind):
        read_value = _reader(kind.item_type)
        return lambda row: None if row is None else {key: read_value(v) for key, v in row}
    if is_list_type(kind):
        read_item = _reader(kind.value_type)
        return lambda row: row and [read_item(item) for item in row]
    return lambda value: value


def repeated(values: Any, rows: Positions) -> Any:
    """Those rows of a column, in its own kind of container."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return take(values, rows)
    return values[rows] if hasattr(values, "ndim") else [values[row] for row in rows.tolist()]
