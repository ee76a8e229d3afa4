"""`map_dataframe`: steps over the partitions of a Spark DataFrame, through `mapInArrow`."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa

from arrowtok import resources
from arrowtok.core.columns.nested import is_list_type
from arrowtok.core.columns.text import require_column
from arrowtok.errors import ArrowtokError, RowError
from arrowtok.settings import check_at_least, check_value, strict_options
from arrowtok.steps.chain import Chain
from arrowtok.steps.context import Place
from arrowtok.steps.identity import step_title
from arrowtok.steps.protocol import Steps

# How many rows are tried, to learn the output of steps that do not declare their columns.
_SAMPLE_ROWS = 1000
_WHOLE_INPUT = {
    "longest": "pads to the longest row of the whole input. Use padding='max_length', or none",
    "rows_before": "numbers the rows of the whole input. To split long documents, use Chunk",
}
# For types that Spark lacks, the one that holds all their values.
_WIDER = {
    pa.uint8(): pa.int16(),
    pa.uint16(): pa.int32(),
    pa.uint32(): pa.int64(),
    pa.uint64(): pa.decimal128(20),
    pa.float16(): pa.float32(),
    pa.date64(): pa.date32(),
    pa.large_string(): pa.string(),
    pa.string_view(): pa.string(),
    pa.large_binary(): pa.binary(),
    pa.binary_view(): pa.binary(),
}


@strict_options
def map_dataframe(
    df: Any, steps: Steps, *, remove_columns: str | Iterable[str] | None = None, seed: int = 0
) -> Any:
    """Apply `steps` to a Spark DataFrame, lazily, and return another.

    Each partition is an input of its own, so `Pack` leaves a remainder in each. Steps that must
    measure the whole input, as for `padding="longest"`, are refused.

    Args:
        df: A DataFrame of PySpark 4 or later, whose workers can import arrowtok.
        steps: One step or several: built-in ones, or functions from record batch to record batch.
        remove_columns: Columns to leave out of the result.
        seed: For `Context.rng`.

    Example:
        >>> df = spark.createDataFrame([("ab",)], "text string")  # doctest: +SKIP
        >>> step = Tokenize(families.characters("ab"))
        >>> map_dataframe(df, step, remove_columns="text").first()  # doctest: +SKIP
        Row(input_ids=[5, 6], attention_mask=[1, 1])
    """
    check_value("seed", seed, int)
    check_at_least("seed", seed, 0)
    sql = sys.modules.get("pyspark.sql")
    if sql is None or not isinstance(df, sql.DataFrame) or not hasattr(type(df), "toArrow"):
        raise ArrowtokError(
            "map_dataframe takes a DataFrame of PySpark 4 or later, as in arrowtok[spark], not "
            f"{type(df).__module__}.{type(df).__name__}. For files or a table, use arrowtok.run."
        )
    if df.isStreaming:
        raise ArrowtokError("map_dataframe takes no streaming DataFrame. Call it in foreachBatch.")
    schema = df.limit(0).toArrow().schema
    for name in schema.names:
        require_column(schema, name)
    chain = Chain(steps, schema, remove_columns=remove_columns, seed=seed)
    for need, cause in _WHOLE_INPUT.items():
        for index in chain.needing(need):
            title = step_title(index, chain.steps[index])
            raise ArrowtokError(f"Spark's partitions are worked on apart, but {title} {cause}.")
    # Under plain names, since `mapInArrow` would parse one that has a dot.
    aliases = {name: f"_{index}" for index, name in enumerate(schema.names)}
    read = df.toDF(*aliases.values()).select([aliases[name] for name in chain.columns])
    if chain.schema is None:
        chain.schema = _sampled_schema(chain, read)
    stored = pa.schema(map(_storable, chain.schema))
    task = partial(_map_partition, chain, stored, replace(resources.current))
    return read.mapInArrow(task, _spark_schema(stored, schema, df))


def _sampled_schema(chain: Chain, read: Any) -> pa.Schema:
    """The output's columns, from running the first rows here."""
    outputs = _outputs(chain, read.limit(_SAMPLE_ROWS).toArrow().to_batches(), "sample")
    first = next(outputs, None)
    return (chain.empty_output() if first is None else first).schema


def _map_partition(
    chain: Chain, stored: pa.Schema, limits: resources.Resources, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """One Spark task. A worker's tasks share their tokenizers, as all that it unpickles do."""
    from pyspark import TaskContext

    task = TaskContext.get()
    resources.configure(**vars(limits) | {"num_threads": task.cpus()})
    for output in _outputs(chain, batches, f"partition {task.partitionId()}"):
        yield _converted(output, stored)


def _outputs(
    chain: Chain, batches: Iterable[pa.RecordBatch], source: str
) -> Iterator[pa.RecordBatch]:
    """One whole pass of the steps."""
    schema = pa.schema(map(chain.input_schema.field, chain.columns))
    one, row = chain.start(), 0
    try:
        for batch in batches:
            one.move_to(Place(source, row))
            # A worker may be sent another time zone, or larger offsets, than the driver saw.
            yield from one.feed(batch.rename_columns(schema.names).cast(schema))
            row += len(batch)
        yield from one.flush()
    except RowError as error:
        raise ArrowtokError(str(error.relocated(within=source))) from None


def _converted(batch: pa.RecordBatch, stored: pa.Schema) -> pa.RecordBatch:
    columns = []
    for column, field in zip(batch.columns, stored, strict=True):
        try:
            columns.append(column.cast(field.type))
        except pa.ArrowException as error:
            raise ArrowtokError(f"Spark cannot hold column {field.name!r}: {error}") from None
    return pa.record_batch(columns, schema=stored)


def _storable(field: pa.Field) -> pa.Field:
    """A field with the nearest type that Spark has."""
    kind = field.type
    if isinstance(kind, pa.BaseExtensionType):
        return _storable(field.with_type(kind.storage_type))
    if pa.types.is_dictionary(kind):
        return _storable(field.with_type(kind.value_type))
    if is_list_type(kind):
        kind = pa.list_(_storable(kind.value_field))
    elif pa.types.is_struct(kind):
        kind = pa.struct(map(_storable, kind))
    elif pa.types.is_map(kind):
        kind = pa.map_(_storable(kind.key_field), _storable(kind.item_field))
    elif pa.types.is_timestamp(kind):
        kind = pa.timestamp("us", kind.tz)
    elif pa.types.is_duration(kind):
        kind = pa.duration("us")
    elif pa.types.is_fixed_size_binary(kind):
        kind = pa.binary()
    return field.with_type(_WIDER.get(kind, kind))


def _spark_schema(stored: pa.Schema, given: pa.Schema, df: Any) -> Any:
    """The output's schema. A column whose type is unchanged keeps Spark's own, such as a vector."""
    from pyspark.errors import PySparkException
    from pyspark.sql.pandas.types import from_arrow_type
    from pyspark.sql.types import StructType

    schema = StructType()
    for field in stored:
        if field.name in given.names and _storable(given.field(field.name)).type == field.type:
            own = df.schema[field.name]
            schema.add(field.name, own.dataType, field.nullable, own.metadata)
            continue
        try:
            schema.add(field.name, from_arrow_type(field.type, prefer_timestamp_ntz=True))
        except PySparkException:
            raise ArrowtokError(
                f"Spark has no type for column {field.name!r} ({field.type}). Cast it in your "
                "step, or name it in remove_columns."
            ) from None
    return schema
