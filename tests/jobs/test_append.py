"""`append=True`."""

import datetime
import itertools
import json
import os
import shutil
import signal
from collections import Counter

import datasets
import pyarrow as pa
import pytest

import arrowtok
from arrowtok import ArrowtokError, ArrowtokWarning, Pack, Tokenize, run
from arrowtok.io.store.folder import OutputFolder
from arrowtok.jobs.inspection import Inspection
from tests.jobs.folders import (
    column,
    concatenated,
    contents,
    in_child,
    oracle_ids,
    reviews,
    save,
    tokenizer,
    use_small_units,
)
from tests.support import FIXTURES

pytestmark = pytest.mark.filterwarnings("ignore:The new rows are in a file of their own")

IDS = oracle_ids(eos=True)


def step():
    return Tokenize(tokenizer(), append_eos=True)


@pytest.fixture
def add(tmp_path, monkeypatch):
    """Puts a range of the reviews in the input folder, which it returns."""
    use_small_units(monkeypatch)

    def add(name, start, stop):
        (path := tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        save(reviews()[start:stop], path, 100)
        return tmp_path / "in"

    return add


def loaded(folder, split="train"):
    return [row["input_ids"].tolist() for row in arrowtok.load(folder, split=split)]


def parts(folder):
    return {name: data for name, data in contents(folder).items() if not name.endswith(".json")}


@pytest.mark.parametrize("format", ["parquet", "arrow", "megatron", "datatrove"])
def test_only_new_files_are_added_wherever_they_sort(add, tmp_path, format):
    out = tmp_path / "out"
    run(add("m.parquet", 0, 200), out, step(), format=format, append=True)
    before = parts(out)
    add("z/m.parquet", 300, 400)
    run(add("a.parquet", 200, 300), out, step(), format=format, append=True)
    report = run(add("b.parquet", 400, 500), out, step(), format=format, append=True)
    assert loaded(out) == IDS
    assert parts(out).items() > before.items()
    assert (report.input_rows, report.rows, report.tokens) == (500, 500, sum(map(len, IDS)))
    assert report.steps[0].rows_in == report.lengths.rows.total() == 500
    assert Inspection(out).problems() == []
    done = contents(out)
    for append in (True, False):
        assert run(tmp_path / "in", out, step(), format=format, append=append) == report
    assert contents(out) == done
    if format == "arrow":
        assert list(datasets.load_from_disk(out)["input_ids"]) == IDS


def test_a_reader_of_one_flat_file_is_told_of_the_next(add, tmp_path):
    run(add("a.parquet", 0, 9), tmp_path / "out", step(), format="nanogpt")
    with pytest.warns(ArrowtokWarning, match="a file of their own, train_00001.bin"):
        run(add("b.parquet", 9, 20), tmp_path / "out", step(), format="nanogpt", append=True)
    assert arrowtok.load(tmp_path / "out").tokens == sum(map(len, IDS[:20]))


@pytest.mark.parametrize("shuffle", [False, True])
def test_duplicates_and_the_keyed_split_reach_across(add, tmp_path, shuffle):
    options = {"deduplicate": "id", "validation_share": 0.2, "validation_key": "id"}
    for name, start, stop in (("c", 0, 200), ("b", 100, 400), ("bb", 50, 60), ("a", 0, 500)):
        inputs = add(f"{name}.parquet", start, stop)
        report = run(inputs, tmp_path / "out", [], append=True, shuffle=shuffle, **options)
    run(reviews(), tmp_path / "whole", [], **options)
    for split in ("train", "validation"):
        found, wanted = (column(tmp_path / each / split, "id") for each in ("out", "whole"))
        assert sorted(found) == wanted
        assert (found != wanted) == shuffle
    assert (report.rows, report.duplicate_rows) == (500, 510)


def test_packed_and_shuffled_documents(add, tmp_path):
    steps, options = [step(), Pack(32)], {"shuffle": "documents", "append": True}
    for name, start, stop in (("a", 0, 300), ("b", 300, 400), ("c", 400, 500)):
        run(add(f"{name}.parquet", start, stop), tmp_path / "out", steps, **options)
    assert Counter(concatenated(loaded(tmp_path / "out"))) == Counter(concatenated(IDS))


def test_the_earlier_files_may_be_gone_or_named_otherwise(add, tmp_path):
    out, inputs = tmp_path / "out", add("2024/a.parquet", 0, 100)
    run(inputs / "2024", out, step())
    run(add("2025/a.parquet", 100, 200), out, step(), append=True)
    run(add("b.parquet", 200, 300) / "b.parquet", out, step(), append=True)
    (inputs / "b.parquet").rename(inputs / "c.parquet")
    with pytest.warns(ArrowtokWarning, match="c.parquet is not appended, .* as b.parquet"):
        run(inputs, out, step(), append=True)
    assert loaded(out) == IDS[:300]


def test_a_large_file_that_was_only_touched_is_not_new(add, tmp_path, monkeypatch):
    monkeypatch.setattr("arrowtok.io.store.input_file._HASHED_WHOLE_BYTES", 0)
    monkeypatch.setattr("arrowtok.io.store.input_file._SAMPLE_BYTES", 8)
    for number, name in enumerate("abc"):
        inputs = add(f"{name}.parquet", 100 * number, 100 * number + 100)
        for path in inputs.iterdir():
            os.utime(path, (number, number))
        run(inputs, tmp_path / "out", step(), append=True)
    assert loaded(tmp_path / "out") == IDS[:300]


def test_what_cannot_be_appended_leaves_the_folder_as_it_was(add, tmp_path):
    out = tmp_path / "out"
    run(add("a.parquet", 0, 100), out, step())
    before, inputs = contents(out), add("b.parquet", 100, 200)
    for message, steps, options in [
        ("b.parquet was added. .* append=True", step(), {}),
        ("another job: seed was 0", step(), {"append": True, "seed": 1}),
        ("overwrite deletes", step(), {"append": True, "overwrite": True}),
        ("limit", step(), {"append": True, "limit": 5}),
        ("longest", Tokenize(tokenizer(), padding="longest", pad_token="a"), {"append": True}),
    ]:
        with pytest.raises(ArrowtokError, match=message):
            run(inputs, out, steps, **options)
    with pytest.raises(ArrowtokError, match=r"a\.parquet has changed"):
        run(add("a.parquet", 0, 101), out, step(), append=True)
    assert contents(out) == before


def test_new_rows_get_the_earlier_columns(tmp_path):
    def append(name, **columns):
        run(save(columns, tmp_path / name), tmp_path / "out", [], append=True)

    append("a.parquet", text=["a"], score=[0.5])
    append("b.parquet", score=[1], text=["b"])
    with pytest.warns(ArrowtokWarning, match="no column 'url'"):
        append("c.parquet", text=["c"], url=["u"])
    with pytest.raises(ArrowtokError, match=r"'score' holds double in .*, but string"):
        append("d.parquet", text=["d"], score=["high"])
    assert column(tmp_path / "out", "score") == [0.5, 1, None]


def test_the_earlier_output_is_whole_meanwhile_and_overwrite_clears_all(add, tmp_path):
    out, options = tmp_path / "out", {"deduplicate": "id", "append": True}
    run(add("a.parquet", 0, 100), out, step(), **options)
    assert not run(add("b.parquet", 100, 400), out, step(), **options, shard=(0, 2)).finished
    assert loaded(out) == column(out) == IDS[:100]
    run(add("c.parquet", 400, 500), out, step(), **options)
    assert loaded(out) == IDS
    run(reviews()[:5], out, step(), overwrite=True)
    run(reviews()[:5], tmp_path / "new", step())
    assert contents(out) == contents(tmp_path / "new")


@pytest.mark.slow
@pytest.mark.parametrize("format", ["arrow", "megatron"])
def test_a_kill_at_any_change_of_the_folder_loses_nothing(add, tmp_path, format):
    def append(folder):
        run(tmp_path / "in", folder, step(), format=format, deduplicate="id", append=True)

    add("a.parquet", 0, 100)
    append(first := tmp_path / "first")
    add("b.parquet", 50, 150)
    append(whole := shutil.copytree(first, tmp_path / "whole"))
    for changes in itertools.count():
        out = shutil.copytree(first, tmp_path / f"out-{changes}")

        def dying(changes=changes, out=out):
            made = itertools.count()
            for name in ("rename", "remove", "remove_tree"):

                def change(*arguments, real=getattr(OutputFolder, name)):  # noqa: B008
                    if next(made) == changes:
                        os.kill(os.getpid(), signal.SIGKILL)
                    real(*arguments)

                setattr(OutputFolder, name, change)
            append(out)

        with in_child(dying) as child:
            if child.wait() == 0:
                break
        assert parts(out).items() >= parts(first).items()
        if not list(out.glob("UNFINISHED*")):
            assert loaded(out) in (IDS[:100], IDS[:150])
        append(out)
        assert contents(out) == contents(whole), changes
    assert changes > 15


def test_a_folder_of_the_release_can_be_appended_to(tmp_path):
    from tests.releases.test_b906de4 import cases

    out = shutil.copytree(FIXTURES / "release-b906de4/finished/packed-flat", tmp_path / "out")
    steps, options = cases.jobs()["packed-flat"]
    before = Inspection(out).report
    report = run(
        save(reviews()[400:], tmp_path / "new.parquet"), out, steps, **options, append=True
    )
    assert report.input_rows == before.input_rows + 100
    assert set(report.files) > set(before.files)
    assert Inspection(out).problems() == []


@pytest.mark.parametrize(
    ("earlier", "fitting", "changing"),
    [
        ([1], [2.0], ["007"]),
        ([True], [None], [5]),
        (pa.array([0.5], pa.float32()), [0.25], [0.1]),
        ([datetime.date(2020, 1, 1)], [None], [datetime.datetime(2020, 1, 1, 5)]),
        ([{"a": [True]}], [{"a": []}], [{"a": [5]}]),
    ],
)
def test_no_value_is_changed_to_fit_the_earlier_type(tmp_path, earlier, fitting, changing):
    def append(name, values):
        run(save({"value": values}, tmp_path / name), tmp_path / "out", [], append=True)

    append("a.parquet", earlier)
    append("b.parquet", fitting)
    with pytest.raises(ArrowtokError, match="in the new rows"):
        append("c.parquet", changing)
    assert column(tmp_path / "out", "value")[1:] == fitting


def test_json_text_is_not_appended_to_plain_strings(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"id": "a"}\n')
    (tmp_path / "b.jsonl").write_text('{"id": "b"}\n{"id": 2}\n')
    run(tmp_path / "a.jsonl", tmp_path / "out", [])
    with pytest.raises(ArrowtokError, match="in the new rows"):
        run(tmp_path / "b.jsonl", tmp_path / "out", [], append=True)


def test_without_append_every_file_must_be_named(add, tmp_path):
    run(add("a.parquet", 0, 9), tmp_path / "out", step())
    run(inputs := add("b.parquet", 9, 20), tmp_path / "out", step(), append=True)
    (inputs / "a.parquet").unlink()
    with pytest.raises(ArrowtokError, match=r"a\.parquet is gone"):
        run(inputs, tmp_path / "out", step())


def test_a_file_column_does_not_make_known_files_new(add, tmp_path):
    for name in ("y/a.parquet", "z/b.parquet", "x/b.parquet"):
        run(add(name, 0, 1), tmp_path / "out", [], file_column="file", append=True)
    assert column(tmp_path / "out", "file") == ["a.parquet", "z/b.parquet", "x/b.parquet"]


def test_rows_are_numbered_on_where_no_step_counted_them(add, tmp_path):
    def as_the_release_wrote(out, steps):
        run(add("a.parquet", 0, 3) / "a.parquet", out, steps)
        manifest = json.loads((path := out / ".arrowtok/manifest.json").read_text())
        del manifest["result"]["steps"]
        path.write_text(json.dumps(manifest))
        return out, steps

    windows = Tokenize(tokenizer(), max_length=16, return_overflowing_tokens=True)
    inputs = add("b.parquet", 3, 5)
    run(inputs, *as_the_release_wrote(tmp_path / "first", [windows]), append=True)
    assert set(column(tmp_path / "first", "overflow_to_sample_mapping")) == set(range(5))
    later = as_the_release_wrote(tmp_path / "later", [lambda batch: batch, windows])
    with pytest.raises(ArrowtokError, match="does not record how many rows"):
        run(inputs, *later, append=True)
