"""The types of JSON values from narrow to wide, and JSON text, which holds any value.

JSON text is `large_string`, since older versions of `datasets` cannot open `pa.json_()`. No text
format gives that type otherwise, so it also tells such text from a column of plain strings.
"""

import json
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

TEXT = pa.large_string()
# Integers of which a float would round some. It only stands for int64 until a type is `settled`.
LARGE_INTEGER = pa.decimal128(19)
EXACT_IN_FLOAT = 2**53
# Every row pays for each field of a struct, at any depth.
MOST_FIELDS = 1000

# Columnar files have `large_string` too, to which a string is cast without quotes.
_MARK = {b"arrowtok": b"json"}
_ENCODER = json.JSONEncoder(ensure_ascii=False)


def field_of(name: str, kind: pa.DataType) -> pa.Field:
    return pa.field(name, kind, metadata=_MARK if kind == TEXT else None)


def list_of(item: pa.DataType) -> pa.DataType:
    return pa.list_(field_of("item", item))


def struct_of(types: Mapping[str, pa.DataType]) -> pa.DataType:
    return pa.struct([field_of(name, kind) for name, kind in types.items()])


def types_in(kind: pa.DataType | pa.Schema) -> dict[str, pa.DataType]:
    """The type of each field of a struct or a schema. Other types have none."""
    has_fields = isinstance(kind, pa.StructType | pa.Schema)
    return {field.name: field.type for field in kind} if has_fields else {}


def field_count(kind: pa.DataType) -> int:
    """How many fields the structs in `kind` have, at any depth."""
    if pa.types.is_list(kind):
        return field_count(kind.value_type)
    return sum(1 + field_count(each) for each in types_in(kind).values())


def has_text(field: pa.Field) -> bool:
    """Whether a field is JSON text, or has some inside it."""
    inner = (field.type.field(index) for index in range(field.type.num_fields))
    return (field.type == TEXT and field.metadata == _MARK) or any(map(has_text, inner))


def wider(old: pa.DataType, new: pa.DataType) -> pa.DataType:
    """The narrowest type that holds the values of both."""
    if old == new or pa.types.is_null(new):
        return old
    if pa.types.is_null(old):
        return new
    if pa.types.is_list(old) and pa.types.is_list(new):
        return list_of(wider(old.value_type, new.value_type))
    if pa.types.is_struct(old) and pa.types.is_struct(new):
        merged = struct_of(wider_fields(types_in(old), types_in(new)))
        return merged if field_count(merged) <= MOST_FIELDS else TEXT
    for narrow, wide in ((old, new), (new, old)):
        if narrow == pa.int64() and wide in (pa.float64(), LARGE_INTEGER):
            return wide
    return TEXT


def wider_fields(
    old: Mapping[str, pa.DataType], new: Mapping[str, pa.DataType]
) -> dict[str, pa.DataType]:
    """`wider` for each field. New ones come last."""
    return {**old, **{name: wider(old.get(name, pa.null()), kind) for name, kind in new.items()}}


def settled(kind: pa.DataType) -> pa.DataType:
    """`kind` as a column has it."""
    if pa.types.is_list(kind):
        return list_of(settled(kind.value_type))
    if pa.types.is_struct(kind):
        return struct_of({name: settled(each) for name, each in types_in(kind).items()})
    return pa.int64() if kind == LARGE_INTEGER else kind


def with_empty_as_text(kind: pa.DataType) -> pa.DataType:
    """`kind`, with JSON text in place of each struct that has no fields."""
    if pa.types.is_list(kind):
        item = with_empty_as_text(kind.value_type)
        return kind if item == kind.value_type else list_of(item)
    if not pa.types.is_struct(kind):
        return kind
    fields = {name: with_empty_as_text(each) for name, each in types_in(kind).items()}
    return TEXT if not fields else kind if fields == types_in(kind) else struct_of(fields)


def observed(array: pa.Array) -> pa.DataType:
    """The type of an array, with `LARGE_INTEGER` where a float would round its integers."""
    if pa.types.is_list(array.type):
        return list_of(observed(array.values))
    if pa.types.is_struct(array.type):
        return struct_of(dict(zip(array.type.names, map(observed, array.flatten()), strict=True)))
    if array.type != pa.int64():
        return array.type
    numbers = array.drop_null().to_numpy()
    large = numbers[(numbers > EXACT_IN_FLOAT) | (numbers < -EXACT_IN_FLOAT)]
    return LARGE_INTEGER if any(float(each) != each for each in map(int, large)) else array.type


def widened(array: pa.Array, kind: pa.DataType) -> pa.Array:
    """`array` in a type that `wider` gave for it. Raises rather than round an integer."""
    if array.type == kind:
        return array
    if pa.types.is_null(array.type):
        return pa.nulls(len(array), kind)
    if kind == TEXT:
        return _as_text(array)
    if pa.types.is_list(kind):
        offsets, items = _items(array)
        return pa.ListArray.from_arrays(
            offsets, widened(items, kind.value_type), kind, mask=array.is_null()
        )
    if pa.types.is_struct(kind):
        own, absent = (
            dict(zip(array.type.names, array.flatten(), strict=True)),
            pa.nulls(len(array)),
        )
        children = [widened(own.get(field.name, absent), field.type) for field in kind]
        return pa.StructArray.from_arrays(children, fields=list(kind), mask=array.is_null())
    return array.cast(kind, safe=observed(array) != pa.int64() or kind != pa.float64())


def _items(lists: pa.Array) -> tuple[pa.Array, pa.Array]:
    """The offsets, from 0, and the items of some lists."""
    offsets = lists.offsets.to_numpy()
    return pa.array(offsets - offsets[0]), lists.values[offsets[0] : offsets[-1]]


def _as_text(array: pa.Array) -> pa.Array:
    """Each value as JSON text. A struct cannot tell a null from an absent key, and gives none."""
    if array.type == TEXT or isinstance(array.type, pa.JsonType):
        return array.cast(TEXT)
    if pa.types.is_list(array.type):
        offsets, items = _items(array)
        return _enclosed("[]", array, offsets, _as_text(items).fill_null("null"))
    if not pa.types.is_struct(array.type):
        values = array.to_pylist()
        return pa.array([None if each is None else _ENCODER.encode(each) for each in values], TEXT)
    rows, members = [np.empty(0, np.int64)], [pa.array([], TEXT)]
    for name, child in zip(array.type.names, array.flatten(), strict=True):
        if len(present := np.flatnonzero(child.is_valid())):
            rows.append(present)
            members.append(_joined(f"{_ENCODER.encode(name)}: ", _as_text(child.take(present))))
    owners = np.concatenate(rows)
    order = owners.argsort(kind="stable")
    offsets = pa.array(owners[order].searchsorted(np.arange(len(array) + 1)), pa.int32())
    return _enclosed("{}", array, offsets, pa.concat_arrays(members).take(order))


def _enclosed(brackets: str, array: pa.Array, offsets: pa.Array, parts: pa.Array) -> pa.Array:
    """For each value of `array`, its parts between brackets."""
    lists = pa.ListArray.from_arrays(offsets, parts, mask=array.is_null())
    return _joined(brackets[0], pc.binary_join(lists, pa.scalar(", ", TEXT)), brackets[1])


def _joined(before: str, texts: pa.Array, after: str = "") -> pa.Array:
    start, end, nothing = (pa.scalar(each, TEXT) for each in (before, after, ""))
    return pc.binary_join_element_wise(start, texts, end, nothing)
