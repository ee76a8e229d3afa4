"""One schema for files whose columns differ."""

from collections import Counter
from collections.abc import Collection, Sequence

import pyarrow as pa

from arrowtok.errors import ArrowtokError
from arrowtok.io.widening import field_of, has_text, observed, settled, types_in, widened, wider

# Where `datasets` keeps its features, such as the names of classes.
FEATURES_KEY = b"huggingface"

_CSV_TYPES = {pa.int64(), pa.float64(), pa.string()}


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


def without_clashes(schemas: dict[str, pa.Schema], unread: Collection[str]) -> dict[str, pa.Schema]:
    """`schemas`, with no type for those `unread` columns that no one type holds in all files."""
    kinds: dict[str, dict[pa.DataType, None]] = {name: {} for name in unread}
    for field in (field for schema in schemas.values() for field in schema if field.name in kinds):
        kinds[field.name][field.type] = None
    clashing = set()
    for name, own in kinds.items():
        try:
            unify({str(kind): pa.schema({name: kind}) for kind in own})
        except ArrowtokError:
            clashing.add(name)

    def untyped(schema: pa.Schema) -> pa.Schema:
        fields = (pa.field(f.name, pa.null()) if f.name in clashing else f for f in schema)
        return pa.schema(fields, schema.metadata)

    return {file: untyped(schema) for file, schema in schemas.items()} if clashing else schemas


def widest(schemas: Sequence[pa.Schema]) -> pa.Schema:
    """One schema for a job's first one and those that it became through `Reader.rescanned`.

    New fields come last, and types that nothing else joins become JSON text. `conform` takes a
    batch of any of them there, after `unrounded` if integers have become floats.
    """
    fields: dict[str, pa.Field] = {}
    types = [types_in(schema) for schema in schemas]
    for field in (field for schema in schemas for field in schema):
        old = fields.setdefault(field.name, field)
        if old.type != field.type:
            kinds = {each.get(field.name) for each in types}
            # Only in CSV does a column of numbers become one of plain strings.
            is_csv = pa.string() in kinds and kinds <= _CSV_TYPES
            kind = pa.string() if is_csv else wider(old.type, field.type)
            fields[field.name] = field_of(field.name, kind)
    return pa.schema(fields.values(), schemas[0].metadata)


def unrounded(batch: pa.RecordBatch, schema: pa.Schema) -> pa.Schema:
    """`schema`, from `widest`, with JSON text for floats that would round integers of `batch`."""
    for name, own in types_in(batch.schema).items():
        if own != (kind := schema.field(name).type):
            field = field_of(name, settled(wider(kind, observed(batch[name]))))
            if has_text(field) and kind != pa.string():
                schema = schema.set(schema.get_field_index(name), field)
    return schema


def conform(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """`batch` under `schema`, with nulls for the columns that it lacks. No value may change."""
    if not schema.names:
        return batch.select([])
    present = set(batch.schema.names)
    columns = [
        _cast(batch[field.name], field)
        if field.name in present
        else pa.nulls(batch.num_rows, field.type)
        for field in schema
    ]
    return pa.RecordBatch.from_arrays(columns, schema=schema)


def _cast(array: pa.Array, field: pa.Field) -> pa.Array:
    if array.type == field.type:
        return array
    if has_text(field):
        return widened(array, field.type)
    try:
        return array.cast(field.type)
    except pa.ArrowInvalid:  # Arrow refuses all large integers, even those that a float holds.
        if wider(field.type, observed(array)) != field.type:
            raise
        return widened(array, field.type)


def _plain(kind: pa.DataType) -> pa.DataType:
    """`kind` without dictionary or view encoding, which each file and batch may choose anew."""
    if pa.types.is_dictionary(kind):
        return _plain(kind.value_type)
    if pa.types.is_string_view(kind):
        return pa.string()
    return pa.binary() if pa.types.is_binary_view(kind) else kind


def _widened(old: pa.Field, new: pa.Field) -> pa.Field:
    return pa.unify_schemas([pa.schema([old]), pa.schema([new])], promote_options="permissive")[0]
