"""Chosen fields of JSON rows: finding their shapes, and carrying them as JSON text.

pyarrow's parser cannot give a value as text. So Python first writes each such value as a string,
and the column of strings is then cast to `pa.json_()`.
"""

import json
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

import pyarrow as pa

from arrowtok.io.readers.json_rows import IsNeeded, as_json_lines, read_objects, read_strings
from arrowtok.io.readers.json_shapes import Shape
from arrowtok.io.readers.lines import Malformed

# A column's name, and then those of the fields on the way into it.
Path = tuple[str, ...]

_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False)


def add_shapes(data: bytes, names: Collection[str], shapes: dict[Path, Shape]) -> None:
    """Add the values that some JSON Lines have in the fields of these names to `shapes`."""
    if (table := read_strings(data, names)) is not None:  # Plain text is spared Python's parser.
        for name in names:
            shape, texts = shapes.setdefault((name,), Shape()), table[name].drop_null()
            for text in texts:
                shape.add(text.as_py())
                if not shape.is_open:
                    break
        return
    for row in read_objects(data, lambda name: True):
        for name in names:
            for path, value in _find(row, name):
                (shapes.get(path) or shapes.setdefault(path, Shape())).add(value)


def with_types(schema: pa.Schema, types: Mapping[Path, pa.DataType]) -> pa.Schema:
    """`schema` with fields of these types, in the place of any that it has at their paths."""
    row = pa.struct(schema)
    for path, kind in types.items():
        row = _with_type(row, path, kind)
    return pa.schema(row)


def as_stored(kind: pa.DataType) -> pa.DataType:
    """`kind` with strings in the place of JSON text."""
    if pa.types.is_list(kind):
        return pa.list_(as_stored(kind.value_type))
    if pa.types.is_struct(kind):
        return pa.struct((field.name, as_stored(field.type)) for field in kind)
    return pa.string() if isinstance(kind, pa.JsonType) else kind


def quoter(schema: pa.Schema, is_needed: IsNeeded) -> Callable[[bytes], bytes]:
    """A function that rewrites JSON Lines, with a string wherever `schema` has JSON text."""
    if (quote := _value_quoter(pa.struct(schema))) is None:
        return lambda data: data
    return lambda data: as_json_lines(map(quote, read_objects(data, is_needed)))


def _find(row: dict[str, Any], name: str) -> Iterator[tuple[Path, Any]]:
    """The value that a name stands for: a column's, or with dots a field's."""
    if name in row:
        yield (name,), row[name]
    elif "." in name:
        for key, inner in row.items():
            if isinstance(inner, dict) and name.startswith(f"{key}."):
                found = _find(inner, name.removeprefix(f"{key}."))
                yield from (((key, *path), value) for path, value in found)


def _with_type(holder: pa.DataType, path: Path, kind: pa.DataType) -> pa.DataType:
    if not path:
        return kind
    types = {field.name: field.type for field in holder} if pa.types.is_struct(holder) else {}
    return pa.struct(types | {path[0]: _with_type(types.get(path[0], pa.null()), path[1:], kind)})


def _value_quoter(kind: pa.DataType) -> Callable[[Any], Any] | None:
    """`quoter` for one value, or None if `kind` has no JSON text.

    A value that is not of `kind` is left as it is, for the parser to refuse.
    """
    if isinstance(kind, pa.JsonType):
        return _text_of
    if pa.types.is_list(kind) and (quote_item := _value_quoter(kind.value_type)):
        return lambda value: [*map(quote_item, value)] if isinstance(value, list) else value
    fields = kind if pa.types.is_struct(kind) else ()
    quoters = {field.name: quote for field in fields if (quote := _value_quoter(field.type))}

    def quote_object(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return value | {name: each(value[name]) for name, each in quoters.items() if name in value}

    return quote_object if quoters else None


def _text_of(value: Any) -> str | None:
    try:
        return None if value is None else _ENCODER.encode(value)
    except ValueError:
        raise Malformed("JSON has no NaN or Infinity, nor a number so large. Write null.") from None
    except RecursionError:
        raise Malformed("this is nested too deeply.") from None
