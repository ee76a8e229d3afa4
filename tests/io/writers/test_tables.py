import datetime
import decimal
import json

import datasets
import duckdb
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from arrowtok import Pack, Tokenize, run
from arrowtok.jobs.inspection import Inspection
from tests.jobs.folders import contents, oracle_ids, reviews, tokenizer, visible


def read_with_datasets(folder):
    cache = folder.parent / "cache"
    return datasets.load_dataset(str(folder), split="train", cache_dir=str(cache)).data.table


READERS = {
    "pyarrow": pq.read_table,
    "datasets": read_with_datasets,
    "polars": lambda folder: polars.read_parquet(folder / "*.parquet").to_arrow(),
    "duckdb": lambda folder: pa.table(duckdb.read_parquet(f"{folder}/**/*.parquet")),
}


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    """Or `load_dataset` reports each use of a builder to the Hub."""
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)


def every_column():
    """An input with many types to carry, and a step that writes every column there is."""
    table = pa.table(
        {
            "text": ["a fine film", None, "", "so very dull " * 9],
            "kind": pa.array(["a", "b", None, "a"]).dictionary_encode(),
            "view": pa.array(["w", "x", "y" * 40, None], pa.string_view()),
            "day": [datetime.date(2020, 1, each) for each in range(1, 5)],
            "price": [decimal.Decimal("1.50")] * 4,
            "a.b": [[1.5], None, [], [None, 2.5]],
            "meta": [{"tags": ["x"], "stars": 3}] * 4,
        }
    )
    wanted = ["token_type_ids", "special_tokens_mask", "offsets_mapping", "word_ids"]
    wanted += ["sequence_ids", "position_ids", "length", "overflowing_tokens"]
    options = {f"return_{name}": True for name in wanted}
    return table, Tokenize(tokenizer("wordpiece"), nulls="keep", max_length=12, **options)


# The lowest stack has a DuckDB that reads only the default.
@pytest.mark.parametrize(
    "encoding", [None, pytest.param("byte_stream_split", marks=pytest.mark.newest)]
)
def test_parquet_opens_in_every_reader(tmp_path, encoding):
    table, step = every_column()
    packing = [Tokenize(tokenizer()), Pack(64, return_labels=True, return_position_ids=True)]
    run(table, tmp_path / "rows", step, parquet_encoding=encoding)
    run(reviews(), tmp_path / "packed", packing, parquet_encoding=encoding)
    packed = pq.read_table(tmp_path / "packed")
    assert {"labels", "position_ids", "seq_lengths"} <= set(packed.column_names)
    for name, read in READERS.items():
        assert read(tmp_path / "rows").to_pylist() == step(table).to_pylist(), name
        assert read(tmp_path / "packed").to_pylist() == packed.to_pylist(), name


@pytest.mark.parametrize(
    ("option", "encoding"), [("byte_stream_split", "BYTE_STREAM_SPLIT"), (None, "PLAIN")]
)
def test_token_columns_skip_dictionaries_and_statistics(tmp_path, option, encoding):
    run(reviews(), tmp_path, Tokenize(tokenizer()), parquet_encoding=option)
    group = pq.read_metadata(tmp_path / "part-00000.parquet").row_group(0)
    chunks = {each.path_in_schema: each for each in map(group.column, range(group.num_columns))}
    ids, mask = chunks["input_ids.list.element"], chunks["attention_mask.list.element"]
    assert (set(ids.encodings), set(mask.encodings)) == ({"RLE", encoding}, {"RLE", "PLAIN"})
    assert not ids.is_stats_set and not mask.is_stats_set and chunks["id"].is_stats_set
    assert mask.total_compressed_size < 8 * group.num_rows  # It costs by the row, not by the token.


@pytest.mark.parametrize("reader", READERS)
def test_no_reader_opens_an_unfinished_folder(data, tmp_path, reader):
    run(data, out := tmp_path / "out", Tokenize(tokenizer()), shard=(0, 2))
    with pytest.raises(Exception, match=r"(?i)parquet|generating the dataset"):
        READERS[reader](out)
    run(data, out, Tokenize(tokenizer()))
    assert READERS[reader](out)["input_ids"].to_pylist() == oracle_ids()


@pytest.mark.parametrize("shuffle", [False, True])
def test_no_rows_still_give_the_columns(tmp_path, shuffle):
    step, empty = Tokenize(tokenizer()), reviews().slice(0, 0)
    assert run(empty, tmp_path / "parquet", step, shuffle=shuffle).files == ("part-00000.parquet",)
    for reader in READERS.keys() - {"datasets"}:  # It refuses any split without rows.
        table = READERS[reader](tmp_path / "parquet")
        assert (len(table), table.column_names) == (0, step(empty).column_names)
    run(empty, tmp_path / "arrow", step, format="arrow", shuffle=shuffle)
    loaded = datasets.load_from_disk(tmp_path / "arrow")
    assert (len(loaded), loaded.column_names) == (0, step(empty).column_names)


def is_mapped(dataset):
    """Whether all its buffers lie in files: a copy would be writable."""
    chunks = (chunk for column in dataset.data.table.columns for chunk in column.chunks)
    return not any(each.is_mutable for chunk in chunks for each in chunk.buffers() if each)


def test_arrow_is_memory_mapped_by_load_from_disk(data, tmp_path):
    table, step = every_column()
    run(table, tmp_path / "types", step, format="arrow")
    loaded = datasets.load_from_disk(tmp_path / "types")
    assert loaded.data.table.to_pylist() == step(table).to_pylist()
    assert is_mapped(loaded)

    run(data, out := tmp_path / "out", Tokenize(tokenizer()), format="arrow", shard=(0, 2))
    with pytest.raises(FileNotFoundError):
        datasets.load_from_disk(out)
    run(data, out, Tokenize(tokenizer()), format="arrow")
    loaded = datasets.load_from_disk(out)
    assert loaded[:]["input_ids"] == oracle_ids()
    assert is_mapped(loaded) and len(loaded.cache_files) == 5
    loaded.map(lambda row: {"twice": 2 * row["id"]})  # This leaves its cache in the folder.
    assert Inspection(out).problems() == []


def test_splits_load_as_splits_with_their_features(tmp_path):
    dataset = datasets.Dataset(reviews()).class_encode_column("label")
    for format in ("arrow", "parquet"):
        options = {"format": format, "validation_share": 0.1, "shuffle": True}
        report = run(dataset, tmp_path / format, Tokenize(tokenizer()), **options)
    for loaded in (
        datasets.load_from_disk(tmp_path / "arrow"),
        datasets.load_dataset(str(tmp_path / "parquet"), cache_dir=str(tmp_path / "cache")),
    ):
        held_out = report.validation_rows
        assert loaded.num_rows == {"train": 500 - held_out, "validation": held_out}
        assert loaded["train"].features["label"] == dataset.features["label"]


def test_only_the_features_that_say_something_of_the_output_are_kept(tmp_path):
    label, text = (
        {"names": ["O", "B"], "_type": "ClassLabel"},
        {"dtype": "string", "_type": "Value"},
    )
    features = {
        name: {"feature": item, "_type": "List"}
        for name, item in [("tags", label), ("gone", label), ("words", text)]
    }
    features["spans"] = {"feature": {"tag": label}, "_type": "List"}
    table = pa.table({"tags": [[1]], "gone": [[0]], "words": [["a"]], "spans": [[{"tag": 1}]]})
    notes = {"huggingface": json.dumps({"info": {"features": features}})}
    run(table.replace_schema_metadata(notes), tmp_path, [], remove_columns="gone")
    schema = pq.read_schema(tmp_path / "part-00000.parquet")
    assert [*json.loads(schema.metadata[b"huggingface"])["info"]["features"]] == ["tags", "spans"]
    loaded = datasets.Features.from_arrow_schema(schema)
    assert loaded["tags"].feature.names == ["O", "B"] and "ClassLabel" in repr(loaded["spans"])
    assert loaded.arrow_schema.types == schema.types


def test_an_address_gets_the_same_files_as_a_local_folder(data, tmp_path):
    import fsspec

    steps = [Tokenize(tokenizer()), Pack(64)]
    run(data, tmp_path / "local", steps, shuffle=True)
    run(data, f"memory://{tmp_path.name}", steps, shuffle=True)
    stored = fsspec.get_mapper(f"memory://{tmp_path.name}")
    assert dict(stored) | {".arrowtok/locks/gate": b""} == contents(tmp_path / "local")
    assert len(visible(tmp_path / "local")) == 5
