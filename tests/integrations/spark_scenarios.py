"""What test_spark.py runs in its namespace, in one Spark session."""

import datetime
import doctest
import fcntl
import os
import re
import socket
import struct
from decimal import Decimal
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
import tokenizers
from pyspark.errors import PythonException
from pyspark.ml.linalg import Vectors
from pyspark.sql import SparkSession

import arrowtok
from arrowtok import ArrowtokError, Chunk, Filter, Pack, Tokenize, Tokenizer, map_dataframe
from tests.support import ROOT

SET_INTERFACE_FLAGS, UP = 0x8914, 1
REVIEWS = "fixtures/reviews.parquet"
TABLE = pq.read_table(REVIEWS)
TOK = Tokenizer.from_pretrained("fixtures/bpe")
ORACLE = tokenizers.Tokenizer.from_file("fixtures/bpe/tokenizer.json")
ENCODINGS = ORACLE.encode_batch(TABLE["text"].to_pylist())


def reviews(spark):
    return spark.read.parquet(REVIEWS).repartition(3, "id")


def ids_and_offsets_are_the_oracles(spark):
    step = Tokenize(TOK, return_offsets_mapping=True)
    df = map_dataframe(reviews(spark), step, remove_columns="text")
    assert df.dtypes[2:] == [
        ("input_ids", "array<int>"),
        ("attention_mask", "array<tinyint>"),
        ("offset_mapping", "array<array<int>>"),
    ]
    rows = sorted(df.collect())
    assert [row.input_ids for row in rows] == [each.ids for each in ENCODINGS]
    offsets = [list(map(tuple, row.offset_mapping)) for row in rows]
    assert offsets == [each.offsets for each in ENCODINGS]


def rows_are_dropped_and_added(spark):
    steps = [Filter(pc.field("id") < 50), Chunk(TOK, max_length=16)]
    rows = map_dataframe(reviews(spark), steps).orderBy("id", "start").toArrow()
    assert rows.to_pylist() == steps[1](TABLE[:50]).to_pylist()


def each_partition_is_packed_to_its_end(spark):
    steps = [Tokenize(TOK, append_eos=True), Pack(97)]
    rows = [row.input_ids for row in map_dataframe(reviews(spark), steps).collect()]
    assert sorted(chain(*rows)) == sorted(chain(*([*each.ids, 0] for each in ENCODINGS)))
    assert 1 <= sum(len(row) != 97 for row in rows) <= 3


def a_worker_loads_the_tokenizer_once(spark):
    tokenize = Tokenize(TOK)

    def noting(batch, context):
        seen = tokenize.tokenizer.encoder.__dict__.setdefault("partitions", set())
        seen.add(context.source)
        return pa.record_batch({"pid": [os.getpid()], "partitions": [len(seen)]})

    rows = map_dataframe(reviews(spark), noting).collect()
    assert len({row.pid for row in rows}) == 1 and max(row.partitions for row in rows) == 3


def draws_follow_from_the_seed(spark):
    def draw(batch, context):
        return batch.append_column("draw", pa.array(context.rng.random(len(batch))))

    df = spark.range(0, 300, numPartitions=2)
    draws = [map_dataframe(df, draw, seed=seed).toArrow()["draw"] for seed in (1, 1, 2)]
    assert draws[0] == draws[1] != draws[2] and len(draws[0].unique()) == 300


def types_that_spark_lacks(spark):
    day = datetime.datetime(2024, 1, 2)
    columns = {
        "u8": (pa.uint8(), 255),
        "u16": (pa.large_list(pa.uint16()), [65535]),
        "u32": (pa.list_(pa.uint32(), 2), [2**32 - 1, 0]),
        "u64": (pa.uint64(), 2**64 - 1),
        "nested": (pa.struct({"a": pa.large_string(), "b": pa.uint8()}), {"a": "x", "b": 200}),
        "kind": (pa.dictionary(pa.int8(), pa.string()), "x"),
        "view": (pa.string_view(), "x"),
        "hash": (pa.binary(2), b"ab"),
        "time": (pa.timestamp("ns"), day),
    }

    def make(batch):
        made = {name: pa.array([value, None], kind) for name, (kind, value) in columns.items()}
        return pa.record_batch(made)

    full, empty = map_dataframe(spark.range(1), make).collect()
    expected = {name: value for name, (_, value) in columns.items()}
    assert full.asDict(recursive=True) == expected | {"u64": Decimal(2**64 - 1)}
    assert set(empty) == {None}


def other_columns_come_through(spark):
    row = ("a", 1, datetime.datetime(2024, 1, 2), {"k": [1]}, Vectors.dense([1.0]), Decimal("1.5"))
    df = spark.createDataFrame([row], ["text", "a.b`c", "time", "map", "vector", "decimal"])
    for large in ("true", "false"):
        spark.conf.set("spark.sql.execution.arrow.useLargeVarTypes", large)
        mapped = map_dataframe(df, Tokenize(TOK))
        assert mapped.schema[:6] == df.schema and mapped.first()[:6] == row


def an_empty_input_has_its_columns(spark):
    df = map_dataframe(reviews(spark).limit(0), [lambda batch: batch, Tokenize(TOK)])
    assert df.columns[-2:] == ["input_ids", "attention_mask"] and df.count() == 0


def refusals(spark):
    for step, cause in (
        (Tokenize(TOK, padding="longest", pad_token="<|endoftext|>"), "padding='max_length'"),
        (Tokenize(TOK, max_length=8, return_overflowing_tokens=True), "use Chunk"),
        (Tokenize(TOK, column="body"), "no column 'body'"),
    ):
        with pytest.raises(ArrowtokError, match=cause):
            map_dataframe(reviews(spark), step)
    df = spark.createDataFrame([("a",), (None,)], "text string").coalesce(1)
    with pytest.raises(
        PythonException, match="partition 0, column 'text', row 1: the text is null"
    ):
        map_dataframe(df, Tokenize(TOK)).collect()


def spark_reads_our_parquet(spark):
    arrowtok.run(REVIEWS, "out", Tokenize(TOK, return_offsets_mapping=True))
    rows = sorted(spark.read.parquet("out").collect())
    assert [row.input_ids for row in rows] == [each.ids for each in ENCODINGS]
    assert rows[0].attention_mask == ENCODINGS[0].attention_mask
    assert list(map(tuple, rows[0].offset_mapping)) == ENCODINGS[0].offsets


def the_examples_run(spark):
    (code,) = re.findall(r"```py\n(.*?)```", (ROOT / "docs/spark.md").read_text(), re.DOTALL)
    exec(code, {})
    assert set(pc.list_value_length(pq.read_table("packed")["input_ids"]).to_pylist()) == {128}
    names = {name: getattr(arrowtok, name) for name in arrowtok.__all__} | {"spark": spark}
    text = map_dataframe.__doc__.replace("# doctest: +SKIP", "")
    example = doctest.DocTestParser().get_doctest(text, names, "map_dataframe", None, 0)
    assert doctest.DocTestRunner().run(example).failed == 0


if __name__ == "__main__":
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    with socket.socket() as handle:
        fcntl.ioctl(handle, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))
    options = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.session.timeZone": "Asia/Tokyo",
        "spark.sql.execution.arrow.maxRecordsPerBatch": "64",
    }
    with SparkSession.builder.master("local[1]").config(map=options).getOrCreate() as session:
        for scenario in (
            ids_and_offsets_are_the_oracles,
            rows_are_dropped_and_added,
            each_partition_is_packed_to_its_end,
            a_worker_loads_the_tokenizer_once,
            draws_follow_from_the_seed,
            types_that_spark_lacks,
            other_columns_come_through,
            an_empty_input_has_its_columns,
            refusals,
            spark_reads_our_parquet,
            the_examples_run,
        ):
            scenario(session)
            print(scenario.__name__, flush=True)
    print("all scenarios hold")
