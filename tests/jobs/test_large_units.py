"""A work unit that cannot be divided, and so is worked on by several threads."""

import gzip
import json
import threading
import time
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from arrowtok import ArrowtokError, Pack, Tokenize, configure, load, resources, run, stream
from arrowtok.io import files
from arrowtok.io.readers import lines
from arrowtok.io.writers import flat
from arrowtok.jobs.executors.base import Task
from arrowtok.jobs.executors.local import _in_starting_order
from tests.jobs.folders import column, contents, reviews, tokenizer, use_small_units

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork.*:DeprecationWarning")


@pytest.fixture
def compressed(tmp_path, monkeypatch):
    """The reviews as one file of many blocks and batches, with two bad rows and a duplicate."""
    use_small_units(monkeypatch)
    monkeypatch.setattr(lines, "BATCH_BYTES", 5_000)
    rows = [json.dumps(row) for row in reviews().to_pylist()]
    rows[400:400], rows[100:100] = ["{", rows[0]], ["{"]
    (path := tmp_path / "reviews.jsonl.gz").write_bytes(gzip.compress("\n".join(rows).encode()))
    return path


@pytest.mark.parametrize("format", ["parquet", "megatron"])
def test_the_bytes_do_not_depend_on_the_threads(compressed, tmp_path, format):
    options = {"format": format, "on_bad_rows": "skip", "deduplicate": "id"}
    for threads in (1, 4):
        configure(num_threads=threads)
        report = run(compressed, tmp_path / str(threads), Tokenize(tokenizer()), **options)
        assert (report.rows, report.bad_rows, report.duplicate_rows) == (500, 2, 1)
    assert contents(tmp_path / "4") == contents(tmp_path / "1")


def test_a_failure_leaves_no_thread_and_no_draft(compressed, tmp_path):
    def failing(batch):
        if 70 in batch["id"].to_pylist():
            raise ArrowtokError("Not this row.")
        return batch

    configure(num_threads=4)
    before = set(threading.enumerate())
    with pytest.raises(ArrowtokError, match="Not this row"):
        run(compressed, tmp_path / "out", failing, on_bad_rows="skip")
    assert set(threading.enumerate()) <= before
    assert not list(tmp_path.glob("out/.arrowtok/drafts/*"))


def test_a_bad_row_leaves_no_thread(compressed, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "SAMPLE_BYTES", 100)
    monkeypatch.setattr(files, "LEAST_SAMPLE_BYTES", 100)
    configure(num_threads=4)
    before = set(threading.enumerate())
    with pytest.raises(ArrowtokError, match="line 101") as kept:
        run(compressed, tmp_path / "out", [])
    assert "read_unit" in [entry.name for entry in kept.traceback]
    assert set(threading.enumerate()) <= before


def test_a_store_is_read_by_the_thread_that_ctrl_c_reaches(compressed, tmp_path, monkeypatch):
    def noting(*arguments):
        for block in blocks(*arguments):
            threads.add(threading.current_thread())
            yield block

    blocks, threads = lines.LineReader.blocks, set()
    monkeypatch.setattr(lines.LineReader, "blocks", noting)
    with zipfile.ZipFile(archive := tmp_path / "store.zip", "w") as store:
        store.write(compressed, compressed.name)
    configure(num_threads=4)
    address = f"zip://{compressed.name}::{archive}"
    assert run(address, tmp_path / "remote", [], on_bad_rows="skip").rows == 501
    assert threads == {threading.main_thread()}
    run(compressed, tmp_path / "local", [], on_bad_rows="skip")
    assert len(threads) > 1


@pytest.mark.filterwarnings("ignore::arrowtok.ArrowtokWarning")
@pytest.mark.parametrize("format", ["parquet", "megatron"])
def test_a_step_may_fill_one_array_again_and_again(tmp_path, monkeypatch, format):
    def refilling(batch):
        array[: len(batch)] = batch["id"]
        ids = pa.ListArray.from_arrays(range(len(batch) + 1), array[: len(batch)])
        return pa.record_batch({"input_ids": ids})

    def late_write(*arguments):
        time.sleep(0.002)
        write(*arguments)

    array, write = np.zeros(500, np.int32), flat._FlatPart._write
    monkeypatch.setattr(flat._FlatPart, "_write", late_write)
    use_small_units(monkeypatch, unit_bytes=1 << 20, batch_bytes=5_000)
    configure(num_threads=2)
    run(reviews(), tmp_path / "out", refilling, format=format)
    assert [row["input_ids"][0] for row in load(tmp_path / "out")] == reviews()["id"].to_pylist()
    packed = stream(reviews(), [refilling, Pack(500, pad_token_id=0)]).to_reader().read_all()
    assert packed["input_ids"].to_pylist() == [reviews()["id"].to_pylist()]


@pytest.mark.slow
def test_the_last_worker_at_work_gets_all_the_threads(tmp_path, monkeypatch):
    def threads(batch):
        if resources.thread_count() < 4:
            time.sleep(0.05)
        return pa.record_batch({"ours": [resources.thread_count()], "arrow": [pa.cpu_count()]})

    use_small_units(monkeypatch, unit_bytes=100, batch_bytes=100)
    with pq.ParquetWriter(path := tmp_path / "uneven.parquet", reviews().schema) as writer:
        writer.write_table(reviews()[:1])
        writer.write_table(reviews())
    configure(num_threads=4)
    run(path, tmp_path / "out", threads, num_proc=2)
    ours = column(tmp_path / "out", "ours")
    assert ours == sorted(ours) == column(tmp_path / "out", "arrow")
    assert ours[:2] == [2, 2] and ours[-1] == 4


def test_only_far_larger_tasks_start_early():
    tasks = [Task(print, None, "", size) for size in (8, 9, 7, 50, 9, 8, 9, 70)]
    assert [each.index for each in _in_starting_order(tasks)] == [7, 3, 0, 1, 2, 4, 5, 6]
