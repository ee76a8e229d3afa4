import json
import os
import subprocess
import sys
import warnings

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import arrowtok
from arrowtok import ArrowtokError, Pack, Tokenize, resources, run
from arrowtok.jobs.dry_run import dry_run
from arrowtok.jobs.options import OutputOptions
from arrowtok.jobs.plan import Plan
from arrowtok.jobs.running import Execution
from tests.jobs.folders import (
    column,
    concatenated,
    contents,
    oracle_ids,
    reviews,
    save,
    tokenizer,
    use_small_units,
    visible,
)
from tests.support import FIXTURES


def test_ids_are_the_oracles_in_input_order(data, tmp_path):
    out = tmp_path / "out"
    report = run(data, out, Tokenize(tokenizer()), remove_columns=["text"], num_proc=2)
    table = pq.read_table(out)
    assert table.column_names == ["id", "label", "input_ids", "attention_mask"]
    assert table["input_ids"].to_pylist() == oracle_ids()
    assert table["id"].equals(reviews()["id"])
    assert visible(out) == list(report.files) == [f"part-0000{each}.parquet" for each in range(5)]
    lengths = [len(row) for row in oracle_ids()]
    assert (report.finished, report.input_rows, report.rows) == (True, 500, 500)
    assert (report.tokens, report.padding, report.fill_rate) == (sum(lengths), 0, None)
    assert report.output_bytes == sum((out / name).stat().st_size for name in report.files)
    assert report.lengths.percentile(100) == max(lengths)
    assert report.lengths.percentile(90) == np.percentile(lengths, 90, method="inverted_cdf")


@pytest.mark.slow
def test_each_row_once_for_any_number_of_workers(tmp_path, monkeypatch):
    use_small_units(monkeypatch, unit_bytes=1)
    numbered = save({"text": [f"row {each}" for each in range(23)]}, tmp_path / "in.parquet", 1)
    for workers in (1, 2, 5, 32):
        run(numbered, tmp_path / str(workers), Tokenize(tokenizer()), num_proc=workers)
        assert column(tmp_path / str(workers), "text") == [f"row {each}" for each in range(23)]
        assert contents(tmp_path / str(workers)) == contents(tmp_path / "1")
    assert len(visible(tmp_path / "1")) == 23


@pytest.mark.parametrize("format", ["parquet", "arrow"])
def test_bytes_do_not_depend_on_threads_or_cache(data, tmp_path, format):
    step = Tokenize(
        tokenizer("wordpiece"), padding="longest", return_offsets_mapping=True, return_word_ids=True
    )
    for name, threads, cache in (("a", 1, 0), ("b", 3, 1 << 20)):
        arrowtok.configure(num_threads=threads, cache_bytes=cache)
        run(data, tmp_path / name, step, format=format)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_longest_is_the_longest_of_the_whole_input(data, tmp_path):
    report = run(data, tmp_path / "out", Tokenize(tokenizer(), padding="longest"), num_proc=2)
    lengths = [len(row) for row in oracle_ids()]
    assert {len(row) for row in column(tmp_path / "out")} == {max(lengths)}
    assert (report.tokens, report.padding) == (sum(lengths), 500 * max(lengths) - sum(lengths))
    assert report.padding_share == report.padding / (500 * max(lengths))
    assert report.lengths.percentile(0) == min(lengths)


def test_extreme_padding_is_refused_before_any_part(tmp_path):
    table = pa.table({"text": ["a"] * 3000 + ["a b " * 40_000]})
    with pytest.raises(ArrowtokError, match="Set max_length"):
        run(table, tmp_path, Tokenize(tokenizer(), padding="longest"))
    assert visible(tmp_path) == ["UNFINISHED.parquet"]
    # Nothing was written, so the corrected job needs no overwrite.
    report = run(table, tmp_path, Tokenize(tokenizer(), padding="longest", max_length=8))
    assert report.truncated_rows == 1


@pytest.mark.parametrize("kind", ["parquet", "jsonl"])
def test_windows_are_numbered_through_the_whole_input(data, tmp_path, kind):
    if kind == "jsonl":  # Its units do not know their rows.
        data = tmp_path / "reviews.jsonl"
        data.write_text("".join(json.dumps(row) + "\n" for row in reviews().to_pylist()))
    step = Tokenize(tokenizer(), max_length=16, return_overflowing_tokens=True)
    run(data, tmp_path / "out", step, num_proc=2)
    expected = [row for row, ids in enumerate(oracle_ids()) for _ in range(0, len(ids), 16)]
    assert column(tmp_path / "out", "overflow_to_sample_mapping") == expected


@pytest.mark.slow
@pytest.mark.parametrize("strategy", ["concat", "best_fit"])
def test_packing_loses_no_token_between_units(data, tmp_path, strategy):
    steps = [Tokenize(tokenizer(), append_eos=True), Pack(256, strategy=strategy)]
    report = run(data, tmp_path / "one", steps)
    run(data, tmp_path / "two", steps, num_proc=2)
    assert contents(tmp_path / "one") == contents(tmp_path / "two")
    rows = column(tmp_path / "one")
    assert sorted(concatenated(rows)) == sorted(concatenated(oracle_ids(eos=True)))
    assert (report.rows, report.tokens) == (len(rows), len(concatenated(rows)))
    assert report.fill_rate == report.tokens / (256 * len(rows))
    if strategy == "concat":
        assert {len(row) for row in rows[:-1]} == {256}


def test_only_the_jobs_last_remainder_is_dropped(data, tmp_path):
    report = run(data, tmp_path / "out", [Tokenize(tokenizer()), Pack(256, remainder="drop")])
    total = len(concatenated(oracle_ids()))
    assert (report.tokens, report.dropped_tokens) == (total - total % 256, total % 256)


def test_report_follows_a_users_last_step(data, tmp_path):
    steps = [Tokenize(tokenizer()), lambda batch: batch.filter(pc.less(batch["id"], 130))]
    report = run(data, tmp_path / "out", steps)
    kept = column(tmp_path / "out")
    assert (report.input_rows, report.rows) == (500, len(kept))
    assert report.tokens == len(concatenated(kept))
    assert len(report.files) == 2  # A unit that gives no rows leaves no part.

    steps[0] = Tokenize(tokenizer(), padding="max_length", max_length=100)
    padded = run(data, tmp_path / "padded", steps)
    assert (padded.tokens, padded.padding) == (report.tokens, 100 * len(kept) - report.tokens)

    steps[1] = lambda batch: batch.slice(0, 0)
    report = run(data, tmp_path / "none", steps)
    assert (report.rows, report.tokens) == (0, 0)


@pytest.mark.slow
@pytest.mark.parametrize("limit", [0, 1, 100, 234, 9999])
@pytest.mark.parametrize("kind", ["parquet", "jsonl"])
def test_limit_takes_the_first_rows(data, tmp_path, kind, limit):
    if kind == "jsonl":
        data = tmp_path / "reviews.jsonl"
        data.write_text("".join(json.dumps(row) + "\n" for row in reviews().to_pylist()))
    report = run(data, tmp_path / "out", Tokenize(tokenizer()), limit=limit)
    assert column(tmp_path / "out") == oracle_ids()[:limit]
    assert report.input_rows == min(limit, 500)


@pytest.mark.slow
@pytest.mark.parametrize("workers", [None, 2])
def test_progress_rises_to_each_phases_total(data, tmp_path, workers):
    seen = []
    step = Tokenize(tokenizer(), padding="longest")
    run(data, tmp_path / "out", step, shuffle=True, num_proc=workers, progress=seen.append)
    phases = list(dict.fromkeys(each.phase for each in seen))
    assert phases == ["plan", "measure", "write", "shuffle", "finalize"]
    for phase in phases[1:4]:
        done = [each.done for each in seen if each.phase == phase]
        assert done == sorted(done) and done[0] == 0 and len(done) > 5
        assert {each.total for each in seen if each.phase == phase} == {done[-1]}


@pytest.mark.slow
@pytest.mark.parametrize("workers", [None, 2])
def test_survey_reports_what_run_would(data, tmp_path, workers):
    steps = [Tokenize(tokenizer(), max_length=30), Pack(64)]
    surveyed = dry_run(Plan.of(data, steps, OutputOptions()), Execution(num_proc=workers))
    assert list(tmp_path.iterdir()) == [data]
    written = run(data, tmp_path / "out", steps)
    assert vars(surveyed) == vars(written) | {"finished": False, "files": ()}


def test_workers_share_the_cores(data, tmp_path):
    def threads(batch):
        counts = {"ours": resources.thread_count(), "arrow": pa.cpu_count(), "pid": os.getpid()}
        return pa.record_batch({name: [count] for name, count in counts.items()})

    arrowtok.configure(num_threads=5)
    run(data, tmp_path / "out", threads, num_proc=2)
    ours = column(tmp_path / "out", "ours")
    assert ours == column(tmp_path / "out", "arrow")
    # Only a worker that is left alone has more, and then for the rest of its unit.
    alone = ours.count(5)
    assert ours[0] == 2 and ours.count(2) + alone == len(ours)
    parts = (pq.read_table(part)["ours"].to_pylist() for part in tmp_path.glob("out/*.parquet"))
    assert [each[-alone:] for each in parts if 5 in each] == [[5] * alone] * bool(alone)
    assert len(set(column(tmp_path / "out", "pid")) - {os.getpid()}) == 2


def test_a_workers_warning_is_given_once(data, tmp_path):
    def wary(batch):
        if batch["id"][0].as_py() > 100:
            warnings.warn("mind the gap", UserWarning, stacklevel=1)
        return batch

    with pytest.warns(UserWarning, match="mind the gap") as caught:
        run(data, tmp_path / "out", wary, num_proc=2)
    assert sum(each.category is UserWarning for each in caught) == 1


@pytest.mark.slow
def test_spawned_workers_write_the_same_and_datasets_is_not_imported(data, tmp_path):
    script = f"""
import sys, multiprocess, arrowtok, arrowtok.io.units as units
units.SMALLEST_UNIT_BYTES = 14_000
step = arrowtok.Tokenize(arrowtok.Tokenizer.from_pretrained({str(FIXTURES / "bpe")!r}))
arrowtok.run(sys.argv[1], "plain", step, format="arrow")
multiprocess.set_start_method("spawn")
arrowtok.run(sys.argv[1], "spawned", step, format="arrow", num_proc=2)
print(*sorted({{"datasets", "torch", "ray"}} & sys.modules.keys()))
"""
    command = [sys.executable, "-W", "error", "-c", script, data]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr, done.stdout.strip()) == (0, "", "")
    assert contents(tmp_path / "spawned") == contents(tmp_path / "plain")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"num_procs": 2}, "no option 'num_procs'. Did you mean 'num_proc'"),
        ({"delimeter": ";"}, "Did you mean 'delimiter'"),
        ({"delimiter": ";"}, "does not apply to parquet"),
        ({"format": "csv"}, "format must be 'parquet' or"),
        ({"num_proc": 0}, "num_proc must be at least 1"),
        ({"validation_share": 1}, "below 1"),
        ({"validation_share": float("nan")}, "below 1"),
        ({"seed": -1}, "seed must be at least 0"),
        ({"limit": -1}, "limit must be at least 0"),
        ({"shard": (2, 2)}, "0 <= i < n"),
        ({"shard": "0/2"}, "must be a pair"),
        ({"shard": (0, 2), "overwrite": True}, "delete the others' work"),
        ({"overwrite": "no"}, "overwrite must be bool"),
        ({"address": "auto"}, 'needs engine="ray"'),
        ({"dtype": "uint16"}, "dtype applies only"),
        ({"format": "arrow", "parquet_encoding": "plain"}, "does not apply"),
        ({"progress": True}, "progress must be a function"),
        ({"remove_columns": ["txt"]}, "Did you mean 'text'"),
    ],
)
def test_bad_options_are_refused_before_the_folder_is_made(data, tmp_path, options, message):
    with pytest.raises(ArrowtokError, match=message):
        run(data, tmp_path / "out", Tokenize(tokenizer()), **options)
    assert not (tmp_path / "out").exists()


def test_bad_input_is_refused_before_the_folder_is_made(data, tmp_path):
    (tmp_path / "damaged.parquet").write_bytes(data.read_bytes()[:-20])
    for inputs, name, message in [
        (tmp_path / "absent.parquet", "text", "absent.parquet"),
        (tmp_path / "damaged.parquet", "text", "damaged.parquet"),
        (data, "body", "no column 'body'"),
        (data, "label", "not text"),
    ]:
        with pytest.raises(ArrowtokError, match=message):
            run(inputs, tmp_path / "out", Tokenize(tokenizer(), column=name))
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
@pytest.mark.parametrize("row", [3, 321])
@pytest.mark.parametrize(
    "options", [{}, {"num_proc": 2}, {"validation_share": 0.5}, {"limit": 400, "padding": True}]
)
def test_a_faulty_row_is_named_in_its_file(data, tmp_path, options, row):
    texts = reviews()["text"].to_pylist()
    texts[row] = None
    save({"text": texts}, data, 100)
    options = dict(options)
    step = Tokenize(tokenizer(), padding=options.pop("padding", False))
    with pytest.raises(ArrowtokError, match=rf"reviews\.parquet.*row {row}: .*nulls"):
        run(data, tmp_path / "out", step, **options)
    names = visible(tmp_path / "out")
    assert "UNFINISHED.parquet" in names
    assert not any(name.endswith(f"part-0000{row // 100}.parquet") for name in names)


@pytest.mark.parametrize("workers", [None, 2])
def test_a_users_own_error_stays_its_own(data, tmp_path, workers):
    def fussy(batch):
        if batch["id"][0].as_py() > 200:
            raise FileNotFoundError("no lexicon")
        return batch

    with pytest.raises(FileNotFoundError, match="no lexicon") as caught:
        run(data, tmp_path / "out", fussy, num_proc=workers)
    assert "fussy" in "".join(caught.value.__notes__)


def test_parts_with_other_types_do_not_make_a_finished_folder(data, tmp_path):
    def wavering(batch):
        late = batch["id"][0].as_py() >= reviews()["id"][300].as_py()
        return pa.record_batch({"value": ["one" if late else 1]})

    with pytest.raises(ArrowtokError, match=r"value: int64.*value: string.*explicit type"):
        run(data, tmp_path / "out", wavering)
    assert "UNFINISHED.parquet" in visible(tmp_path / "out")


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_folder_that_holds_something_else_is_left_alone(data, tmp_path, overwrite):
    (out := tmp_path / "out").mkdir()
    (out / "thesis.tex").write_text("mine")
    with pytest.raises(ArrowtokError, match=r"holds something else, such as 'thesis\.tex'"):
        run(data, out, Tokenize(tokenizer()), overwrite=overwrite)
    assert list(out.iterdir()) == [out / "thesis.tex"]
    with pytest.raises(ArrowtokError, match="is a file, not a folder"):
        run(data, out / "thesis.tex", Tokenize(tokenizer()), overwrite=overwrite)
    with pytest.raises(ArrowtokError, match="Cannot use the folder"):
        run(data, out / "thesis.tex" / "below", Tokenize(tokenizer()), overwrite=overwrite)


def test_overwrite_cannot_delete_the_input(data, tmp_path):
    run(data, out := tmp_path / "out", Tokenize(tokenizer()))
    before = contents(out)
    (tmp_path / "link").symlink_to(out)
    for inputs in (out, tmp_path / "link"):
        with pytest.raises(ArrowtokError, match="inside the output folder"):
            run(inputs, out, Pack(64), overwrite=True)
    assert contents(out) == before


def test_workers_that_cannot_see_the_folder_are_noticed(data, tmp_path):
    with pytest.raises(ArrowtokError, match="All workers must see the same folder"):
        run(data, f"memory://{tmp_path.name}", Tokenize(tokenizer()), num_proc=2)
