"""Parquet, Arrow IPC, and data that is already in memory."""

import gzip
import pickle

import datasets
import numpy as np
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

from arrowtok.io.batching import BATCH_BYTES, row_bytes
from tests.io.reading import batches_of, places_of, refusal_of, rows_of, shrink, source_of

TABLE = pa.table(
    {
        "text": [f"row {n}" if n != 3 else None for n in range(23)],
        "meta": [{"body": "x" * n, "tags": ["a"] * (n % 3)} for n in range(23)],
        "meta.body": range(23),
    }
)


def write_stream(table, path):
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table, max_chunksize=4)


WRITERS = {
    "a.parquet": lambda table, path: pq.write_table(table, path, row_group_size=4),
    "a.arrow": write_stream,
    "a.feather": lambda table, path: feather.write_feather(table, path, chunksize=4),
    "polars.ipc": lambda table, path: polars.from_arrow(table).write_ipc(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_rows_columns_and_places(tmp_path, any_size, name):
    WRITERS[name](TABLE, path := tmp_path / name)
    assert rows_of(path) == TABLE.to_pylist()
    for columns in (["meta.body", "text"], ["meta"]):
        assert rows_of(path, columns) == TABLE.select(columns).to_pylist()
    assert rows_of(path, input_columns=["text"]) == TABLE.select(["text"]).to_pylist()
    assert places_of(source_of(path)) == [f"{name}, row {row}" for row in range(23)]


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow"])
def test_units_follow_the_input(tmp_path, monkeypatch, name):
    WRITERS[name](TABLE, path := tmp_path / name)
    assert len(source_of(path).units) == 1
    shrink(monkeypatch, unit=1)
    units = source_of(path).units
    assert [(unit.first_row, unit.rows) for unit in units] == [
        (first, min(4, 23 - first)) for first in range(0, 23, 4)
    ]


@pytest.mark.parametrize("name", WRITERS)
def test_no_rows(tmp_path, name):
    WRITERS[name](TABLE[:0], path := tmp_path / name)
    source = source_of(path)
    assert (source.schema.names, len(source.units), rows_of(path)) == (TABLE.column_names, 1, [])


@pytest.mark.parametrize("name", ["a.arrow", "a.feather"])
def test_compressed_arrow(tmp_path, write, name):
    WRITERS[name](TABLE, path := tmp_path / name)
    assert rows_of(write(f"{name}.gz", gzip.compress(path.read_bytes()))) == TABLE.to_pylist()


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("keep", [0, 100, -8])
def test_a_file_that_is_cut_off(tmp_path, name, keep):
    WRITERS[name](TABLE, path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:keep])
    assert name in refusal_of(path)


def test_joined_streams_are_refused(tmp_path):
    write_stream(TABLE, path := tmp_path / "a.arrow")
    path.write_bytes(path.read_bytes() * 2)
    assert "more than one Arrow stream" in refusal_of(path)


def test_a_damaged_page(tmp_path):
    pq.write_table(TABLE, path := tmp_path / "a.parquet", write_page_checksum=True)
    data = bytearray(path.read_bytes())
    data[40] ^= 1
    path.write_bytes(data)
    assert f"Cannot read {path}" in refusal_of(path)


def test_files_whose_columns_differ(tmp_path):
    tables = [
        {"text": pa.array(["a"]).dictionary_encode(), "n": pa.array([1], pa.int8())},
        {"n": [2**40], "text": pa.array(["b"], pa.large_string()), "meta": [{"x": 1}]},
        {"text": pa.array(["c"], pa.string_view()), "meta": [{"y": "z"}]},
        {"other": [True]},
    ]
    for number, table in enumerate(tables):
        pq.write_table(pa.table(table), tmp_path / f"{number}.parquet")
    assert rows_of(tmp_path, ["text", "n", "meta"]) == [
        {"text": "a", "n": 1, "meta": None},
        {"text": "b", "n": 2**40, "meta": {"x": 1, "y": None}},
        {"text": "c", "n": None, "meta": {"x": None, "y": "z"}},
        {"text": None, "n": None, "meta": None},
    ]
    assert places_of(source_of(tmp_path)) == [f"{number}.parquet, row 0" for number in range(4)]


def test_a_value_that_the_common_type_would_round(tmp_path):
    pq.write_table(pa.table({"n": [2**53 + 1]}), tmp_path / "a.parquet")
    pq.write_table(pa.table({"n": [0.5]}), tmp_path / "b.parquet")
    assert "a.parquet" in refusal_of(tmp_path)


def test_the_largest_row(tmp_path, any_size):
    WRITERS["a.parquet"](pa.table({"text": ["a"] * 9 + ["b" * 99]}), tmp_path / "a.parquet")
    assert "a.parquet, row 9: the row is larger" in refusal_of(tmp_path, max_row_bytes=50)


@pytest.mark.slow
@pytest.mark.parametrize("short_rows", [0, 5000])
@pytest.mark.parametrize("nested", [False, True])
def test_a_small_row_group_that_holds_a_lot(tmp_path, short_rows, nested):
    indices = np.repeat([0, 1], [short_rows, 600]).astype(np.int32)
    text = pa.DictionaryArray.from_arrays(indices, ["short", "x" * (1 << 20)])
    column = pa.StructArray.from_arrays([text], ["body"]) if nested else text
    path = tmp_path / "a.parquet"
    pq.write_table(
        pa.table({"text": column}), path, store_schema=False, dictionary_pagesize_limit=1 << 22
    )
    source, before = source_of(path), pa.total_allocated_bytes()
    rows = peak = 0
    for batch in source.read(source.units[0]):
        assert batch.nbytes <= 1.3 * BATCH_BYTES
        rows, peak = rows + len(batch), max(peak, pa.total_allocated_bytes() - before)
    assert rows == len(indices)
    assert peak < 200 << 20


def test_row_sizes_follow_the_values():
    texts = pa.array(["", "x" * 1000, None, "y" * 100])
    columns = [
        texts.cast(pa.string_view()),
        texts.dictionary_encode(),
        pa.StructArray.from_arrays([texts], ["a"]),
        pa.LargeListArray.from_arrays(range(5), texts),
        pa.FixedSizeListArray.from_arrays(texts, 1),
        pa.MapArray.from_arrays(range(5), list("abcd"), texts),
        pa.array([[], [0] * 1000, None, [0] * 100], pa.list_(pa.int8())),
    ]
    for column in columns:
        sizes = row_bytes(pa.record_batch({"a": column})[1:])
        assert (sizes // 100).tolist() == [10, 0, 1], column.type


@pytest.mark.parametrize("data", [TABLE, TABLE.to_batches()[0], pa.concat_tables([TABLE] * 3)[5:]])
def test_tables(any_size, data):
    assert rows_of(data) == data.to_pylist()
    assert places_of(source_of(data)) == [f"row {row}" for row in range(len(data))]
    assert source_of(data).fingerprint() == source_of(data).fingerprint()
    assert source_of(data).fingerprint() != source_of(data[1:]).fingerprint()
    assert "encoding does not apply" in refusal_of(data, encoding="cp1252")


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data,
        lambda data: data.shuffle(seed=1),
        lambda data: data.select([30, 2, 2, 7]),
        lambda data: data.filter(lambda row: False),
    ],
)
def test_datasets(any_size, change):
    part = datasets.Dataset(TABLE).add_column("label", [0] * 23)
    part = part.cast_column("label", datasets.ClassLabel(names=["only"]))
    dataset = change(datasets.concatenate_datasets([part, part]))
    formatted = dataset.with_format("numpy", columns=["label"])
    assert rows_of(formatted) == dataset.to_list()
    source = source_of(formatted)
    assert datasets.Features.from_arrow_schema(source.schema) == dataset.features
    assert sum(map(len, batches_of(source, []))) == source.rows == len(dataset)


def test_a_dataset_on_disk_pickles_without_its_rows(tmp_path):
    datasets.Dataset.from_dict({"text": ["x" * 10**6]}).save_to_disk(tmp_path)
    assert len(pickle.dumps(source_of(datasets.load_from_disk(tmp_path)))) < 10**4
