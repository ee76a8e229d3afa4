"""Nested columns. A field of a struct is named as in "meta.body", unless a column has that name."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc


def is_list_type(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def field_paths(fields: Iterable[pa.Field]) -> Iterator[str]:
    """The names of the columns, and of every field inside them."""
    for field in fields:
        yield field.name
        if pa.types.is_struct(field.type):
            yield from (f"{field.name}.{path}" for path in field_paths(field.type))


def overlaps(name: str, others: Iterable[str]) -> bool:
    """Whether `name` is one of `others`, is inside one, or holds one."""
    return any(f"{name}.".startswith(f"{each}.") or each.startswith(f"{name}.") for each in others)


def exposed(batch: Any, names: Iterable[str]) -> Any:
    """A record batch or table in which the fields of these names are columns too."""
    for name in names:
        if "." in name and name not in batch.schema.names:
            column = next(_find(batch.schema, batch.columns, name), None)
            batch = batch if column is None else batch.append_column(name, column)
    return batch


def without(batch: pa.RecordBatch, names: Collection[str]) -> pa.RecordBatch:
    """`batch` without these columns and fields, and without a struct that is left with no field."""
    inner = [name for name in names if "." in str(name)]
    for index in reversed(range(batch.num_columns if inner else 0)):
        field = batch.field(index)
        if (kind := _pruned_type(field.type, field.name, inner)) is None:
            batch = batch.remove_column(index)
        elif kind != field.type:
            batch = batch.set_column(index, field.with_type(kind), batch[index].cast(kind))
    kept = [index for index, name in enumerate(batch.schema.names) if name not in names]
    return batch if len(kept) == batch.num_columns else batch.select(kept)


def _find(fields: Iterable[pa.Field], columns: list[Any], path: str) -> Iterator[Any]:
    for field, column in zip(fields, columns, strict=True):
        if field.name == path:
            yield column
        elif pa.types.is_struct(field.type) and path.startswith(f"{field.name}."):
            children = [pc.struct_field(column, [n]) for n in range(field.type.num_fields)]
            yield from _find(field.type, children, path.removeprefix(f"{field.name}."))


def _pruned_type(kind: pa.DataType, path: str, names: Collection[str]) -> pa.DataType | None:
    if path in names:
        return None
    if not pa.types.is_struct(kind) or not overlaps(path, names):
        return kind
    children = ((each, _pruned_type(each.type, f"{path}.{each.name}", names)) for each in kind)
    kept = [each.with_type(child) for each, child in children if child is not None]
    return pa.struct(kept) if kept else None
