"""Plain strings for views, which Polars writes and on which most of Arrow's kernels fail."""

import pyarrow as pa

_PLAIN = {pa.string_view(): pa.string(), pa.binary_view(): pa.binary()}


def without_views(kind: pa.DataType, *, dictionaries: bool = False) -> pa.DataType:
    """`kind` with no views at any depth. A dictionary of them stays one if `dictionaries`."""

    def inner(field: pa.Field) -> pa.Field:
        plain = without_views(field.type, dictionaries=dictionaries)
        return field if plain == field.type else pa.field(field.name, plain, field.nullable)

    if pa.types.is_dictionary(kind) and (values := _PLAIN.get(kind.value_type)):
        return pa.dictionary(kind.index_type, values, kind.ordered) if dictionaries else values
    if pa.types.is_struct(kind):
        return pa.struct(map(inner, kind))
    if pa.types.is_list(kind):
        return pa.list_(inner(kind.value_field))
    if pa.types.is_large_list(kind):
        return pa.large_list(inner(kind.value_field))
    if pa.types.is_fixed_size_list(kind):
        return pa.list_(inner(kind.value_field), kind.list_size)
    return _PLAIN[kind] if pa.types.is_string_view(kind) or pa.types.is_binary_view(kind) else kind


def with_plain_strings(batch: pa.RecordBatch) -> pa.RecordBatch:
    """`batch` with no views, so that its dictionaries can be cast to their values."""
    for index, field in enumerate(batch.schema):
        if (kind := without_views(field.type, dictionaries=True)) != field.type:
            batch = batch.set_column(index, field.name, batch[index].cast(kind))
    return batch
