"""One schema for files whose columns differ."""

from collections import Counter

import pyarrow as pa

from arrowtok.errors import ArrowtokError

# Where `datasets` keeps its features, such as the names of classes.
FEATURES_KEY = b"huggingface"


def unify(schemas: dict[str, pa.Schema]) -> pa.Schema:
    """One schema for these files: every column, in a type that holds its values in all of them."""
    fields: dict[str, pa.Field] = {}
    origins: dict[str, str] = {}
    for file, schema in schemas.items():
        for name, count in Counter(schema.names).items():
            if count > 1:
                raise ArrowtokError(
                    f"{file} has {count} columns called {name!r}. Rename them, or list the other "
                    "columns in input_columns."
                )
        for field in schema:
            new = pa.field(field.name, _plain(field.type))
            old = fields.setdefault(field.name, new)
            origin = origins.setdefault(field.name, file)
            try:
                fields[field.name] = new if old == new else _widened(old, new)
            except pa.ArrowException:
                raise ArrowtokError(
                    f"Column {field.name!r} holds {old.type} in {origin}, but {new.type} in "
                    f"{file}. To leave it out, list the other columns in input_columns."
                ) from None
    features = {(schema.metadata or {}).get(FEATURES_KEY) for schema in schemas.values()}
    agreed = features.pop() if len(features) == 1 else None
    return pa.schema(fields.values(), {FEATURES_KEY: agreed} if agreed else None)


def conform(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """`batch` under `schema`, with nulls for the columns that it lacks. No value may change."""
    if not schema.names:
        return batch.select([])
    present = set(batch.schema.names)
    columns = [
        _cast(batch[field.name], field.type)
        if field.name in present
        else pa.nulls(batch.num_rows, field.type)
        for field in schema
    ]
    return pa.RecordBatch.from_arrays(columns, schema=schema)


def _cast(array: pa.Array, kind: pa.DataType) -> pa.Array:
    return array if array.type == kind else array.cast(kind)


def _plain(kind: pa.DataType) -> pa.DataType:
    """`kind` without dictionary or view encoding, which each file and batch may choose anew."""
    if pa.types.is_dictionary(kind):
        return _plain(kind.value_type)
    if pa.types.is_string_view(kind):
        return pa.string()
    return pa.binary() if pa.types.is_binary_view(kind) else kind


def _widened(old: pa.Field, new: pa.Field) -> pa.Field:
    return pa.unify_schemas([pa.schema([old]), pa.schema([new])], promote_options="permissive")[0]
