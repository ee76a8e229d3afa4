"""Jobs over files with bad rows, and with side fields that come late."""

import json

import pyarrow.parquet as pq
import pytest

import arrowtok
from arrowtok import ArrowtokError, ArrowtokWarning, Pack, Tokenize, run
from tests.jobs.folders import column, contents, tokenizer, use_small_units


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes lines to a file of several work units, of which only the start is sampled."""
    use_small_units(monkeypatch, unit_bytes=4000, batch_bytes=1000)
    for name in (
        "files.SAMPLE_BYTES",
        "files.LEAST_SAMPLE_BYTES",
        "readers.lines.LEAST_FRAGMENT_BYTES",
    ):
        monkeypatch.setattr(f"arrowtok.io.{name}", 1000)
    monkeypatch.setattr("arrowtok.io.readers.lines.BATCH_BYTES", 1000)

    def write(lines, name="in.jsonl"):
        texts = (each if isinstance(each, str) else json.dumps(each) for each in lines)
        (tmp_path / name).write_text("".join(f"{text}\n" for text in texts))
        return tmp_path / name

    return write


def test_skipped_rows_are_counted_and_listed(write, tmp_path):
    path = write("{oops" if n % 300 == 7 else {"text": str(n)} for n in range(1000))
    run(path, tmp_path / "out", Tokenize(tokenizer()), on_bad_rows="skip", shard=(1, 2))
    report = run(path, tmp_path / "out", Tokenize(tokenizer()), on_bad_rows="skip")
    assert (report.bad_rows, report.input_rows) == (4, 996)
    assert column(tmp_path / "out", "text") == [str(n) for n in range(1000) if n % 300 != 7]
    files = sorted((tmp_path / "out/.arrowtok/bad_rows").iterdir())
    listed = [json.loads(line) for file in files for line in file.read_text().splitlines()]
    assert [each["line"] for each in listed] == [8, 308, 608, 908]
    assert all(each["file"].endswith("in.jsonl") and "JSON" in each["cause"] for each in listed)


def test_too_many_stop_the_job_which_a_higher_share_finishes(write, tmp_path):
    path = write("{oops" if n % 5 == 1 else {"text": str(n)} for n in range(1000))
    with pytest.raises(ArrowtokError, match=r"200 of 1,000 rows are bad.*max_bad_share.*line 2:"):
        run(path, tmp_path / "out", [], on_bad_rows="skip")
    seen = []
    report = run(
        path, tmp_path / "out", [], on_bad_rows="skip", max_bad_share=0.2, progress=seen.append
    )
    assert report.bad_rows == 200
    assert all(each.resumed == each.total for each in seen if each.phase == "write")
    with (
        pytest.warns(ArrowtokWarning, match="line 2:"),
        pytest.raises(ArrowtokError, match="200 of"),
    ):
        list(arrowtok.stream(path, [], on_bad_rows="skip"))


def test_a_small_file_may_have_a_few_unless_the_share_is_given_or_all_are_bad(write, tmp_path):
    path, options = write([{"text": "a"}, "{oops"]), {"on_bad_rows": "skip", "overwrite": True}
    assert run(path, tmp_path / "out", [], **options).bad_rows == 1
    with pytest.raises(ArrowtokError, match="1 of 2 rows are bad"):
        run(path, tmp_path / "out", [], **options, max_bad_share=0.3)
    with pytest.raises(ArrowtokError):
        run(write(["{oops"]), tmp_path / "out", [], **options)


@pytest.mark.parametrize(
    ("early", "late", "wanted"),
    [
        ({}, {"x": "u"}, [None, "u"]),
        ({"x": None}, {"x": [1]}, [None, [1]]),
        ({"x": 1}, {"x": 0.5}, [1, 0.5]),
        ({"x": 2**60 + 1}, {"x": 0.5}, [str(2**60 + 1), "0.5"]),
        ({"x": "1"}, {"x": 1}, ['"1"', "1"]),
        ({"x": {"a": 1}}, {"x": {"b": 2}}, [{"a": 1, "b": None}, {"a": None, "b": 2}]),
    ],
)
@pytest.mark.parametrize(
    "options", [{}, {"shuffle": True}, {"format": "arrow", "deduplicate": "text"}]
)
def test_a_late_field_costs_no_finished_work(write, tmp_path, early, late, wanted, options):
    path = write({"text": str(n), **(late if n == 900 else early)} for n in range(1000))
    run(path, tmp_path / "out", Tokenize(tokenizer()), **options, shard=(0, 9))
    seen = []
    run(path, tmp_path / "out", Tokenize(tokenizer()), **options, progress=seen.append)
    assert all(each.resumed for each in seen if each.phase == "write")
    rows = arrowtok.stream(tmp_path / "out", []).to_reader().read_all().to_pylist()
    assert {row["text"]: row["x"] for row in rows} == {
        str(n): wanted[n == 900] for n in range(1000)
    }
    run(path, tmp_path / "whole", Tokenize(tokenizer()), **options)
    assert contents(tmp_path / "out") == contents(tmp_path / "whole")


def test_widened_parts_have_one_schema_in_both_splits_and_stay_finished(write, tmp_path):
    path = write(["text\tn", *(f"t{n}\t{'x' if n == 1900 else n}" for n in range(2000))], "in.tsv")
    options = {"quoting": False, "validation_share": 0.3}
    report = run(path, tmp_path / "out", lambda batch: batch, **options)
    tables = [pq.read_table(tmp_path / "out" / name) for name in report.files]
    assert len(tables) > 4 and all(each.schema == tables[0].schema for each in tables)
    values = {value for each in tables for value in each["n"].to_pylist()}
    assert values == {*map(str, range(2000)), "x"} - {"1900"}
    before = contents(tmp_path / "out")
    (tmp_path / "out" / report.files[0]).unlink()
    run(path, tmp_path / "out", lambda batch: batch, **options)
    assert [pq.read_table(tmp_path / "out" / name) for name in report.files] == tables
    assert contents(tmp_path / "out").keys() == before.keys()


def test_a_step_that_remembers_rows_is_not_given_them_twice(write, tmp_path):
    seen = set()

    def unseen(batch):
        keep = [text not in seen and not seen.add(text) for text in batch["text"].to_pylist()]
        return batch.filter(keep)

    path = write({"text": str(n), **({"x": 1} if n == 999 else {})} for n in range(1000))
    path = path.rename(path.with_name("one.jsonl"))
    with pytest.raises(ArrowtokError, match="full_scan"):
        run(path, tmp_path / "out", unseen)


@pytest.mark.parametrize(
    ("early", "late", "widened"),
    [(1, 0.5, 1), (None, "u", None), ({"a": 1}, {"a": 1, "b": 2}, {"a": 1, "b": None})],
)
@pytest.mark.parametrize("shuffle", [False, True, "documents"])
@pytest.mark.parametrize("length", [16, 100_000])
def test_a_document_column_may_widen_late(write, tmp_path, early, late, widened, shuffle, length):
    path = write({"text": str(n), "n": n, "x": late if n == 900 else early} for n in range(1000))
    steps = [Tokenize(tokenizer(), append_eos=True), Pack(length, document_columns=["n", "x"])]
    run(path, tmp_path / "out", steps, shuffle=shuffle)
    rows = pq.read_table(tmp_path / "out").to_pylist()
    found = {n: x for row in rows for n, x in zip(row["n"], row["x"], strict=True)}
    assert found == dict.fromkeys(range(1000), widened) | {900: late}
