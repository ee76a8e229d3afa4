"""The fields of JSON rows that steps want as written: their shapes, and their types."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import pyarrow as pa

from arrowtok.io.readers.decoding import with_newlines
from arrowtok.io.readers.json_columns import Path
from arrowtok.io.readers.json_rows import Types, read_typed
from arrowtok.io.readers.json_shapes import Shape
from arrowtok.io.readers.json_values import Row, read_objects
from arrowtok.io.widening import struct_of, types_in


def add_shapes(data: bytes, names: Collection[str], shapes: dict[Path, Shape]) -> None:
    """Add the values that some JSON Lines have in the fields of these names to `shapes`."""
    strings = dict.fromkeys(names, pa.string())
    table = read_typed(with_newlines(data), strings, ignores_others=True)
    if table is None or any(each.null_count == len(table) for each in table.columns):
        _add_rows(read_objects(data, strings.__contains__), names, shapes)
        return
    for name in names:  # Plain text is spared Python's parser.
        shape = shapes.setdefault((name,), Shape())
        for text in table[name].drop_null():
            shape.add(text.as_py())
            if not shape.is_open:
                break


def nested_paths(rows: list[Row], names: Collection[str]) -> set[Path]:
    """Where the fields of these names hold an array or an object."""
    found = (each for name in names for row in rows for each in _find(row, name))
    return {path for path, value in found if isinstance(value, list | dict)}


def with_types(columns: Types, types: Mapping[Path, pa.DataType]) -> Types:
    """`columns` with fields of these types, in the place of any that they have at their paths."""
    for (name, *inner), kind in types.items():
        if inner:
            holder = types_in(columns.get(name, pa.null()))
            kind = struct_of(with_types(holder, {tuple(inner): kind}))
        columns = {**columns, name: kind}
    return columns


def as_json(columns: Types, paths: Collection[Path]) -> Types:
    """`columns` with `pa.json_()` at those of these paths that they have."""
    return with_types(columns, {path: pa.json_() for path in paths if _has(columns, path)})


def _add_rows(rows: Iterable[Row], names: Collection[str], shapes: dict[Path, Shape]) -> None:
    for row in rows:
        for name in names:
            for path, value in _find(row, name):
                (shapes.get(path) or shapes.setdefault(path, Shape())).add(value)


def _find(row: Row, name: str) -> Iterator[tuple[Path, Any]]:
    """The value that a name stands for: a column's, or with dots a field's."""
    if name in row:
        yield (name,), row[name]
    elif "." in name:
        for key, inner in row.items():
            if isinstance(inner, dict) and name.startswith(f"{key}."):
                found = _find(inner, name.removeprefix(f"{key}."))
                yield from (((key, *path), value) for path, value in found)


def _has(columns: Types, path: Path) -> bool:
    return not path or (path[0] in columns and _has(types_in(columns[path[0]]), path[1:]))
