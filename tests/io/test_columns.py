"""The columns that a source gives: their names, their parts, and those that come from paths."""

import json

import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.dataset as ds
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

import arrowtok
from arrowtok.io.inputs import open_source
from tests.io.reading import batches_of, refusal_of, rows_of, source_of

NESTED = ["jsonl", "parquet", "arrow"]
each_format = pytest.mark.parametrize("kind", [*NESTED, "csv"])


@pytest.fixture
def save(write):
    def save(name, rows):
        path = write(name, "".join(json.dumps(row) + "\n" for row in rows))
        writers = {
            ".parquet": pq.write_table,
            ".arrow": pa.feather.write_feather,
            ".csv": pa.csv.write_csv,
        }
        if path.suffix in writers:
            writers[path.suffix](pa.Table.from_pylist(rows), path)
        return path

    return save


@each_format
@pytest.mark.parametrize(
    "names", [["Text"], [" TEXT "], ["Text", "text"], ["text", "text ", "Text"]]
)
def test_a_name_matches_whatever_its_case_and_spaces(save, kind, names):
    paths = [save(f"{n}.{kind}", [{"id": n, name: "1", "x": 2}]) for n, name in enumerate(names)]
    assert source_of(paths).schema.names == ["id", "text", "x"]
    assert rows_of(paths) == [{"id": n, "text": "1", "x": 2} for n in range(len(names))]
    assert rows_of(paths, ["text"]) == [{"text": "1"}] * len(names)


@each_format
def test_an_exact_name_wins_and_two_that_fit_match_nothing(save, kind):
    exact, loose = (
        save(f"a.{kind}", [{"Text": "a", "text": "b"}]),
        save(f"b.{kind}", [{"Text": "c"}]),
    )
    assert rows_of([exact, loose]) == [{"text": "b", "Text": "a"}, {"text": "c", "Text": None}]
    assert source_of(save(f"c.{kind}", [{"Text": "a", "TEXT": "b"}])).schema.names == [
        "Text",
        "TEXT",
    ]


@each_format
def test_input_columns_match_in_the_same_way(save, kind):
    paths = [
        save(f"a.{kind}", [{"Text": "a", "ID": 1, "x": 0}]),
        save(f"b.{kind}", [{"text": "b", "id": 2, "Id": 3}]),
    ]
    assert rows_of(paths, input_columns=["text", "id"]) == [
        {"text": "a", "id": 1},
        {"text": "b", "id": 2},
    ]


def test_a_column_wanted_as_written_matches_too(save):
    values = [[{"role": "user", "n": 20}], [{"role": "user", "n": 7.5}]]
    paths = [
        save(f"{n}.jsonl", [{name: values[n]}]) for n, name in enumerate(["Messages", "messages"])
    ]
    source = open_source(paths, text_columns=["messages"], as_written=["messages"])
    texts = [text for batch in batches_of(source) for text in batch["messages"].to_pylist()]
    assert (source.schema.names, texts) == (["messages"], list(map(json.dumps, values)))
    assert "messages" in source.untyped


@pytest.mark.parametrize("kind", NESTED)
def test_dotted_input_columns(save, kind):
    row = {"text": "a", "Meta": {"n": 1, "url": "u", "deep": {"x": 1, "y": 2}}, "a.b": 3, "c": 4}
    other = {"text": "b", "meta": {"url": "v", "n": "one"}}
    paths = [save(f"a.{kind}", [row, {"text": "c"}]), save(f"b.{kind}", [other])]
    assert rows_of(paths[0], input_columns=["text", "meta.url", "meta.deep.y", "a.b"]) == [
        {"text": "a", "meta": {"url": "u", "deep": {"y": 2}}, "a.b": 3},
        {"text": "c", "meta": None, "a.b": None},
    ]
    found = rows_of(paths, input_columns=["meta.url"])
    assert found == [{"meta": {"url": "u"}}, {"meta": None}, {"meta": {"url": "v"}}]
    assert "names 'meta.no', which no file has" in refusal_of(paths, input_columns=["meta.no"])


def test_a_dotted_name_in_csv_is_a_column(save):
    path = save("a.csv", [{"meta.url": "u", "meta": "m"}])
    assert rows_of(path, input_columns=["meta.url"]) == [{"meta.url": "u"}]


@each_format
def test_partitions_and_the_file_column(save, tmp_path, kind):
    save(f"data/lang=a%2Fb/year=07/x.{kind}", [{"text": "a"}, {"text": "b"}])
    save(f"data/lang=__HIVE_DEFAULT_PARTITION__/y=1.{kind}", [{"text": "c"}])
    options = {"partitioning": "hive", "file_column": "file"}
    source = source_of(tmp_path / "data", **options)
    assert source.schema == pa.schema(dict.fromkeys(["text", "lang", "year", "file"], pa.string()))
    assert [list(row.values()) for row in rows_of(tmp_path / "data", **options)] == [
        ["c", None, None, f"lang=__HIVE_DEFAULT_PARTITION__/y=1.{kind}"],
        *([text, "a/b", "07", f"lang=a%2Fb/year=07/x.{kind}"] for text in "ab"),
    ]
    assert rows_of(tmp_path / "data", ["lang"], **options) == [
        {"lang": None},
        *[{"lang": "a/b"}] * 2,
    ]
    assert source_of(tmp_path / "data", input_columns=["year"], **options).schema.names == [
        "year",
        "file",
    ]


def test_partitions_as_libraries_write_them(tmp_path):
    rows = [{"text": "a", "lang": "e n/=", "n": 1}, {"text": "b", "lang": None, "n": 2}]
    table = pa.Table.from_pylist(rows)
    ds.write_dataset(
        table, tmp_path / "a", format="parquet", partitioning=["lang"], partitioning_flavor="hive"
    )
    pl.DataFrame(rows).write_parquet(tmp_path / "b", partition_by=["lang", "n"])
    for name in "ab":
        assert sorted(rows_of(tmp_path / name, partitioning="hive"), key=lambda r: r["n"]) == rows


@each_format
def test_a_column_of_the_file_comes_before_its_folder(save, kind):
    paths = [save(f"n=1/a.{kind}", [{"text": "a", "n": 5}]), save(f"n=2/b.{kind}", [{"text": "b"}])]
    assert [row["n"] for row in rows_of(paths, partitioning="hive")] == [5, 2]
    paths.append(save(f"n=many/c.{kind}", [{"text": "c"}]))
    assert "a folder gives it 'many'" in refusal_of(paths, partitioning="hive")
    assert "already has a column 'n'" in refusal_of(paths, file_column="n")


def test_partitioning_needs_such_folders(write):
    assert "finds no folder" in refusal_of(write("a.txt", "a"), partitioning="hive")


def test_another_partition_is_another_input(write):
    paths = [write(f"lang={lang}/a.txt", "a") for lang in ("en", "de")]
    one, other = (source_of(path, partitioning="hive").fingerprint(portable=True) for path in paths)
    assert one != other


def test_columns_of_paths_stay_last_after_a_rescan(write, small_sample):
    path = write("k=v/a.csv", "text,\n" + "a,\n" * 99 + "b,late\n")
    source = source_of(path, partitioning="hive", file_column="file")
    assert source.rescanned(source.units[-1]).schema.names == ["text", "column_2", "k", "file"]


@pytest.mark.parametrize("output", ["parquet", "arrow"])
@pytest.mark.parametrize(
    ("name", "method"),
    [("parquet", "write_parquet"), ("arrow", "write_ipc"), ("arrows", "write_ipc_stream")],
)
def test_categoricals_of_polars(tmp_path, name, method, output):
    rows = []
    for number, word in enumerate(["short", "longer than one view"]):
        frame = pl.DataFrame(
            {
                "text": pl.Series([word, None, word], dtype=pl.Categorical),
                "enum": pl.Series(["x", word, None], dtype=pl.Enum([word, "x"])),
                "tags": pl.Series([[word], None, []], dtype=pl.List(pl.Categorical)),
                "words": [[word], [], None],
            }
        ).with_columns(both=pl.struct("text", "enum"))
        getattr(frame, method)(tmp_path / f"{number}.{name}")
        rows += frame.to_dicts()
    assert rows_of(f"{tmp_path}/*.{name}") == rows
    arrowtok.run(f"{tmp_path}/*.{name}", tmp_path / "out", [], format=output, num_proc=1)
    assert rows_of(tmp_path / "out") == rows


@pytest.mark.parametrize("kind", ["parquet", "arrow"])
def test_a_column_that_is_not_written_may_differ_between_files(save, tmp_path, kind):
    paths = [
        save(f"in/{text}.{kind}", [{"text": text, "id": id}]) for text, id in (("a", 1), ("b", "x"))
    ]
    step = arrowtok.Tokenize(arrowtok.Tokenizer.from_pretrained("fixtures/bpe"))
    arrowtok.run(paths, tmp_path / "out", step, remove_columns=["id"])
    assert pq.read_table(tmp_path / "out")["text"].to_pylist() == ["a", "b"]
    with pytest.raises(arrowtok.ArrowtokError, match=r"'id' holds int64 in .* but string"):
        arrowtok.run(paths, tmp_path / "kept", step)
