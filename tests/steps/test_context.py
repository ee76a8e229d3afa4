"""A step's place, generator and counters do not depend on how the work is shared out."""

import json
from itertools import islice

import datasets
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from arrowtok import ArrowtokError, Context, Pack, Tokenize, map_dataset, run, stream
from arrowtok.jobs.inspection import Inspection
from tests.io.reading import shrink
from tests.jobs.folders import column, contents, reviews, save, tokenizer, use_small_units


def sample(batch, context):
    draws = context.rng.random(len(batch))
    context.count("seen", len(batch))
    context.count("sampled", (draws < 0.5).sum())
    return batch.append_column("draw", pa.array(draws)).filter(draws < 0.5)


def placed(batch, context):
    rows = context.first_row + np.arange(len(batch))
    batch = batch.append_column("source", pa.repeat(context.source, len(batch)))
    return batch.append_column("row", pa.array(rows))


def write_files(folder, kind, sizes):
    """Files whose rows say where they are."""
    for number, size in enumerate(sizes):
        name = f"{'ab'[number % 2]}/{number}.{kind}"
        rows = [{"text": f"{name}:{row}"} for row in range(size)]
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if kind == "parquet":
            save(pa.Table.from_pylist(rows), path, 7)
        elif kind == "arrow":
            with pa.ipc.new_file(path, pa.schema({"text": pa.string()})) as writer:
                writer.write_table(pa.Table.from_pylist(rows), 7)
        else:
            line = json.dumps if kind == "jsonl" else lambda row: row["text"]
            path.write_text("text\n" * (kind == "csv") + "\n\n".join(map(line, rows)))
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["parquet", "arrow", "jsonl", "csv", "txt"])
def test_every_row_knows_its_file_and_number(tmp_path, monkeypatch, kind):
    shrink(monkeypatch, unit=500, block=120)
    inputs = write_files(tmp_path / "in", kind, [3, 90, 1, 2, 60])
    for shard in (2, 0, 1):
        run(inputs, tmp_path / "shards", placed, shard=(shard, 3))
    run(inputs, tmp_path / "shards", placed)
    run(inputs, tmp_path / "workers", placed, num_proc=2)
    run(inputs, tmp_path / "limited", placed, limit=70)
    assert Inspection(tmp_path / "workers").manifest.units > 3
    remaining = iter(first := stream(inputs, placed, batch_size=10))
    start = list(islice(remaining, 8))
    (resumed := stream(inputs, placed)).load_state_dict(first.state_dict())
    tables = [pq.read_table(tmp_path / name) for name in ("shards", "workers", "limited")]
    tables.append(pa.Table.from_batches([*start, *resumed]))
    assert list(map(len, tables)) == [156, 156, 70, 156]
    for row in (row for table in tables for row in table.to_pylist()):
        assert row["text"] == f"{row['source']}:{row['row']}"


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"validation_share": 0.3, "shuffle": True}])
def test_the_same_for_any_workers_shards_and_resume(data, tmp_path, options):
    steps = [sample, sample_again, Tokenize(tokenizer(), padding="longest")]
    report = run(data, tmp_path / "one", steps, **options)
    assert run(data, tmp_path / "two", steps, **options, num_proc=2) == report
    run(data, tmp_path / "shards", steps, **options, shard=(1, 2))
    assert run(data, tmp_path / "shards", steps, **options) == report
    assert contents(tmp_path / "one") == contents(tmp_path / "two") == contents(tmp_path / "shards")
    assert report.steps[0].counters == {"sampled": report.rows, "seen": 500}
    assert report.counters == {"sampled": report.rows, "seen": 500 + report.rows}
    table = pq.read_table(tmp_path / "one")
    assert len({*table["draw"].to_pylist(), *table["again"].to_pylist()}) == 2 * report.rows > 400


def sample_again(batch, *, context):
    context.count("seen", len(batch))
    return batch.append_column("again", pa.array(context.rng.random(len(batch)) / 2))


def test_run_and_stream_draw_alike_and_follow_the_seed(data, tmp_path):
    def streamed(seed):
        return stream(data, sample, seed=seed).to_reader().read_all()["draw"].to_pylist()

    run(data, tmp_path / "out", sample, seed=4)
    assert column(tmp_path / "out", "draw") == streamed(4) != streamed(5)


def test_map_dataset(monkeypatch):
    use_small_units(monkeypatch)
    monkeypatch.setattr("arrowtok.io.memory.BATCH_BYTES", 3000)
    dataset, options = datasets.Dataset(reviews()), {"load_from_cache_file": False}
    one, two = (map_dataset(dataset, [placed, sample], num_proc=n, **options) for n in (1, 2))
    assert len(two.cache_files) > 1 and one.to_dict() == two.to_dict()
    assert list(one["row"]) == list(one["id"]) and len(set(one["draw"])) == len(one)
    assert list(map_dataset(dataset, [placed, sample], seed=1)["id"]) != list(one["id"])


@pytest.mark.parametrize("stop", [1, 9, 30])
def test_a_stream_resumes_its_draws_and_counters(data, stop):
    def make(seed=0):
        steps = [sample, Tokenize(tokenizer()), Pack(64), sample_again]
        return stream(data, steps, batch_size=3, seed=seed)

    rows = list(whole := make())
    start = list(islice(first := make(), stop))
    state = json.loads(json.dumps(first.state_dict()))
    (resumed := make()).load_state_dict(state)
    assert [*start, *resumed] == rows
    assert resumed.counters == whole.counters and whole.counters["seen"] == 500 + sum(
        map(len, rows)
    )
    with pytest.raises(ArrowtokError, match="other seed"):
        make(seed=1).load_state_dict(state)


class LastOfAll:
    """Holds back one row, and says where it was when it let it go."""

    def __init__(self, held=None):
        self.held = held

    def start(self, state=None):
        return LastOfAll(state)

    def feed(self, batch, context):
        context.count(f"fed from {context.source}", len(batch))
        self.held = batch[-1:]

    def flush(self, context):
        context.count("flushed")
        return self.held

    def state(self):
        return self.held


def test_a_stateful_step_has_a_context(data, tmp_path):
    report = run(data, tmp_path / "out", LastOfAll(), num_proc=2)
    assert report.counters == {"fed from reviews.parquet": 500, "fed from None": 5, "flushed": 1}
    assert (report.steps[0].rows_in, column(tmp_path / "out", "id")) == (500, [499])


def test_outside_a_job():
    batch = reviews().to_batches()[0]
    assert sample(batch, Context()) == sample(batch, Context()) != batch


def test_bad_counts():
    with pytest.raises(ArrowtokError, match=r"'share' must be an int, not 0\.5"):
        Context().count("share", 0.5)
    with pytest.raises(ArrowtokError, match="Did you mean 'truncated_rows'"):
        Context().report(truncated_row=1)
