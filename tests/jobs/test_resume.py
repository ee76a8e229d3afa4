import mmap
import os
import random
import resource
import shutil
import signal
import sys
import time
from itertools import count
from pathlib import Path

import datasets
import pyarrow as pa
import pytest

import arrowtok
from arrowtok import ArrowtokError, Pack, Tokenize, run
from arrowtok.io.store.folder import OutputFolder
from arrowtok.jobs.inspection import Inspection
from tests.jobs.folders import (
    column,
    contents,
    in_child,
    reviews,
    save,
    tokenizer,
    visible,
    wait_until,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork.*:DeprecationWarning")


def job(name):
    """Between them, these go through every phase and every kind of task."""
    packing = [Tokenize(tokenizer(), append_eos=True), Pack(128)]
    return {
        "plain": {"steps": Tokenize(tokenizer())},
        "padded": {"steps": Tokenize(tokenizer(), padding="longest"), "format": "arrow"},
        "packed": {"steps": packing, "shuffle": True, "validation_share": 0.2},
        "megatron": {"steps": packing[0], "format": "megatron", "validation_share": 0.2},
        "datatrove": {"steps": packing, "format": "datatrove", "shuffle": True},
    }[name]


JOBS = ["plain", "padded", "packed", "megatron", "datatrove"]


class Fuse:
    """Sends a job a signal once it and its workers have made some number of calls that write."""

    def __init__(self):
        self.calls = memoryview(mmap.mmap(-1, 8)).cast("q")

    def light(self, length=None, signal_number=signal.SIGKILL):
        top, victim = Path(arrowtok.__file__).parent, os.getpid()
        packages = tuple(str(top / name) for name in ("jobs", "io/store", "io/writers"))
        self.calls[0] = 0

        def burn(frame, event, argument):
            if frame.f_code.co_filename.startswith(packages):
                self.calls[0] += 1
                if length is not None and self.calls[0] >= length:
                    self.calls[0] = -(2**60)
                    os.kill(victim, signal_number)

        sys.settrace(burn)


def assert_cannot_be_mistaken(out, unbroken):
    """Either it is marked, or it has no data, or it has all of the data."""
    names = visible(out) if out.exists() else []
    if names and not any(name.startswith("UNFINISHED") for name in names):
        assert {name: contents(out)[name] for name in names} == {
            name: unbroken[name] for name in unbroken if not name.startswith(".")
        }
    elif ".arrowtok/manifest.json" in contents(out):
        assert not Inspection(out).report.finished


@pytest.mark.slow
@pytest.mark.parametrize("name", JOBS)
def test_killed_at_ten_random_points_for_each_of_five_jobs(data, tmp_path, name):
    report = run(data, tmp_path / "unbroken", **job(name))
    unbroken, fuse, seeded = contents(tmp_path / "unbroken"), Fuse(), random.Random(name)

    def doomed(out, length, workers):
        fuse.light(length)
        run(data, out, **job(name), num_proc=workers)

    with in_child(lambda: doomed(tmp_path / "counted", None, None)) as child:
        assert child.wait() == 0
    calls = fuse.calls[0]
    for tenth in range(10):  # One point in each tenth of the job. Workers only add calls.
        out, length = tmp_path / str(tenth), 1 + int(calls * (tenth + seeded.random()) / 10)
        workers, later_workers = seeded.choice([None, 2]), seeded.choice([None, None, 3])
        with in_child(lambda: doomed(out, length, workers)) as child:  # noqa: B023
            assert child.wait() == -signal.SIGKILL
            wait_until(lambda: not child.survivors())
        assert_cannot_be_mistaken(out, unbroken)
        assert run(data, out, **job(name), num_proc=later_workers) == report
        assert contents(out) == unbroken


@pytest.mark.slow
def test_killed_while_overwriting(data, tmp_path):
    run(data, tmp_path / "old", **job("packed"))
    run(data, tmp_path / "new", **job("padded"), limit=1)
    old, new, fuse = contents(tmp_path / "old"), contents(tmp_path / "new"), Fuse()

    def doomed(out, length):
        fuse.light(length)
        run(data, out, **job("padded"), limit=1, overwrite=True)

    with in_child(lambda: doomed(shutil.copytree(tmp_path / "old", tmp_path / "n"), None)) as child:
        assert child.wait() == 0
    for length in range(1, fuse.calls[0], fuse.calls[0] // 12):
        out = shutil.copytree(tmp_path / "old", tmp_path / str(length))
        with in_child(lambda: doomed(out, length)) as child:  # noqa: B023
            assert child.wait() == -signal.SIGKILL
        assert_cannot_be_mistaken(out, old if "train/part-00000.parquet" in visible(out) else new)
        run(data, out, **job("padded"), limit=1, overwrite=True)
        assert contents(out) == new


def stall(batch):
    """While the file that STALL names is there, wait at row 200 and after, and say so."""
    flag = Path(os.environ.get("STALL", "/absent"))
    if flag.exists() and batch["id"][0].as_py() >= 200:
        flag.with_name(f"stalled-{os.getpid()}").touch()
        while flag.exists():
            time.sleep(0.01)
    return batch


@pytest.fixture
def stalling(data, tmp_path, monkeypatch):
    """A job that stalls, the folder of its flags, and what it writes when left to finish."""
    steps = [stall, Tokenize(tokenizer())]
    run(data, tmp_path / "unbroken", steps)
    (flags := tmp_path / "flags").mkdir()
    (flags / "stall").touch()
    monkeypatch.setenv("STALL", str(flags / "stall"))

    def start(**options):
        return run(data, tmp_path / "out", steps, **options)

    return start, flags, contents(tmp_path / "unbroken")


def stalled(flags, processes):
    wait_until(lambda: len(list(flags.glob("stalled-*"))) == processes)
    return [int(path.name.partition("-")[2]) for path in flags.glob("stalled-*")]


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize(
    ("send", "signal_number", "code"),
    [
        (os.killpg, signal.SIGINT, 130),
        (os.kill, signal.SIGTERM, -15),
        (os.kill, signal.SIGKILL, -9),
    ],
    ids=["ctrl-c", "term", "kill"],
)
def test_no_worker_outlives_a_stopped_job(
    stalling, tmp_path, capfd, workers, send, signal_number, code
):
    start, flags, unbroken = stalling
    with in_child(lambda: start(num_proc=workers)) as child:
        stalled(flags, workers)
        send(child.pid, signal_number)
        assert child.wait() == code
        wait_until(lambda: not child.survivors())
    assert capfd.readouterr().err == ""

    (flags / "stall").unlink()
    seen, first = [], tmp_path / "out/part-00000.parquet"
    written = first.stat().st_ino
    start(progress=seen.append)
    assert contents(tmp_path / "out") == unbroken
    writing = next(each for each in seen if each.phase == "write")
    assert 0 < writing.resumed == writing.done < writing.total
    assert first.stat().st_ino == written


@pytest.mark.slow
def test_two_jobs_cannot_write_the_same_units(stalling, tmp_path):
    start, flags, unbroken = stalling
    with in_child(lambda: start(shard=(0, 2))) as child:
        stalled(flags, 1)
        for options in ({}, {"overwrite": True}, {"shard": (0, 2)}, {"shard": (1, 3)}):
            with pytest.raises(ArrowtokError, match=r"Another job \(shard 0/2\) is writing"):
                start(**options)
        with pytest.MonkeyPatch.context() as patch:
            patch.delenv("STALL")
            assert start(shard=(1, 2)).rows == 200
        (flags / "stall").unlink()
        assert child.wait() == 0
    start()
    assert contents(tmp_path / "out") == unbroken


@pytest.mark.slow
@pytest.mark.parametrize("name", ["padded", "packed", "megatron"])
def test_shards_at_once_and_a_last_run_give_the_same_bytes(data, tmp_path, name):
    report = run(data, tmp_path / "unbroken", **job(name))
    out = tmp_path / "out"
    with (
        in_child(lambda: run(data, out, **job(name), shard=(0, 3))) as first,
        in_child(lambda: run(data, out, **job(name), shard=(1, 3), num_proc=2)) as second,
    ):
        third = run(data, out, **job(name), shard=(2, 3))
        assert (first.wait(), second.wait()) == (0, 0)
    assert (third.finished, third.input_rows, third.files) == (False, 100, ())
    assert run(data, out, **job(name), shard=(7, 8)).input_rows == 0
    assert (Inspection(out).report.finished, Inspection(out).units_done) == (False, 5)
    seen = []
    assert run(data, out, **job(name), progress=seen.append) == report
    assert all(each.resumed == each.total for each in seen if each.phase in ("measure", "write"))
    assert contents(out) == contents(tmp_path / "unbroken")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["padded", "packed", "datatrove"])
def test_a_disk_that_fills_at_any_file(data, tmp_path, monkeypatch, name):
    run(data, tmp_path / "unbroken", **job(name))
    create, out, failures = OutputFolder.create, tmp_path / "out", 0

    def filling(folder, name):
        return create(folder, name) if next(room) > 0 else Path("/dev/full").open("wb")

    monkeypatch.setattr(OutputFolder, "create", filling)
    for attempt in count():
        room = count(attempt // 3, -1)  # Files. Each run gets a little further.
        try:
            run(data, out, **job(name))
            break
        except ArrowtokError as error:
            assert "No space left on device. Make room" in str(error)
            assert_cannot_be_mistaken(out, {})
            failures += 1
    assert failures > 10
    assert contents(out) == contents(tmp_path / "unbroken")


@pytest.mark.slow
@pytest.mark.parametrize("workers", [None, 2])
@pytest.mark.parametrize("name", ["plain", "padded"])
def test_a_disk_that_fills_in_the_middle_of_a_part(data, tmp_path, capfd, name, workers):
    def cramped():
        resource.setrlimit(resource.RLIMIT_FSIZE, (6000, 6000))
        with pytest.raises(ArrowtokError, match=r"Cannot use the folder .*File too large"):
            run(data, out, **job(name), num_proc=workers)

    run(data, tmp_path / "unbroken", **job(name))
    run(data, out := tmp_path / "out", **job(name), shard=(4, 5))
    with in_child(cramped) as child:
        assert child.wait() == 0
    assert capfd.readouterr().err == ""
    run(data, out, **job(name))
    assert contents(out) == contents(tmp_path / "unbroken")


@pytest.mark.slow
@pytest.mark.parametrize("name", JOBS)
def test_a_finished_job_is_not_done_again_unless_a_file_is_lost(data, tmp_path, name):
    report = run(data, out := tmp_path / "out", **job(name))
    unbroken, seen = contents(out), []
    assert run(data, out, **job(name), progress=seen.append) == report
    assert [each.phase for each in seen] == ["plan"]
    (out / report.files[1]).unlink()
    (out / report.files[-1]).write_bytes(b"cut short")
    (out / ".arrowtok/tasks/write-00002.json").write_text("{")
    assert run(data, out, **job(name)) == report
    assert contents(out) == unbroken


def keep_short(batch):
    return batch.slice(0, 10)


@pytest.mark.parametrize("shard", [None, (0, 2)])
def test_another_job_is_refused_by_what_changed(data, tmp_path, shard):
    step = Tokenize(tokenizer(), max_length=20)
    run(data, out := tmp_path / "out", [keep_short, step], shard=shard)
    before = contents(out)

    def refused(message, inputs=data, steps=(keep_short, step), **options):
        with pytest.raises(ArrowtokError, match=f"written by another job: .*{message}.*overwrite"):
            run(inputs, out, steps, **options)
        assert contents(out) == before

    def edited(batch):
        return batch.slice(0, 11)

    edited.__qualname__ = "keep_short"
    refused(r"source .* of step 1 \(keep_short\) changed", steps=[edited, step])
    refused(
        r"max_length of step 2 \(Tokenize\) was 20 and is now 21",
        steps=[keep_short, Tokenize(tokenizer(), max_length=21)],
    )
    other = Tokenize(tokenizer("wordpiece"), max_length=20)
    refused("the tokenizer of step 2", steps=[keep_short, other])
    refused(r"steps were \[keep_short, Tokenize\] and are now \[Tokenize\]", steps=step)
    refused("format was 'parquet' and is now 'arrow'", format="arrow")
    refused("shuffle was False and is now True", shuffle=True)
    refused("limit was None and is now 5", limit=5)
    refused("remove_columns was", remove_columns="text")
    more = save(reviews(), tmp_path / "z.parquet")
    refused(r"the input z\.parquet was added", inputs=[data, more])
    refused(r"the input reviews\.parquet is gone", inputs=more)
    save(reviews().set_column(0, "id", pa.array(range(1000, 1500))), data, 100)
    refused(r"the input reviews\.parquet changed")


def test_overwrite_deletes_only_what_arrowtok_wrote(data, tmp_path):
    run(data, out := tmp_path / "out", **job("packed"))
    mine = {"README.md": b"a", "train/notes.txt": b"b", "train/part-00099.parquet": b"c"}
    mine |= {"UNFINISHED.md": b"d", "train/UNFINISHED.txt": b"e"}
    for name, content in mine.items():
        (out / name).write_bytes(content)
    run(data, out, **job("megatron"), overwrite=True)
    run(data, tmp_path / "fresh", **job("megatron"))
    assert contents(out) == contents(tmp_path / "fresh") | mine
    assert not (out / "validation").exists()


def test_a_strangers_file_is_not_replaced(data, tmp_path):
    run(data, out := tmp_path / "out", **job("plain"))
    (out / "train.bin").write_text("mine")
    with pytest.raises(ArrowtokError, match=r"holds train\.bin, which arrowtok did not write"):
        run(data, out, **job("megatron"), overwrite=True)
    assert (out / "train.bin").read_text() == "mine"


def test_later_tasks_follow_a_unit_that_comes_out_differently(data, tmp_path, monkeypatch):
    def stamp(batch):
        return batch.append_column("run", pa.repeat(os.environ["RUN"], len(batch)))

    monkeypatch.setenv("RUN", "first")
    report = run(data, out := tmp_path / "out", stamp, shuffle=True)
    (out / report.files[0]).unlink()
    monkeypatch.setenv("RUN", "second")
    run(data, out, stamp, shuffle=True)
    assert column(out, "run") == ["second"] * 500


@pytest.mark.parametrize("nested", [False, True])
def test_a_table_whose_dictionary_changed_is_another_input(tmp_path, nested):
    def table(*words):
        values = pa.array(words).dictionary_encode()
        return pa.table({"text": pa.ListArray.from_arrays([0, 2], values) if nested else values})

    report = run(table("a", "b"), tmp_path, [])
    assert run(table("a", "b"), tmp_path, []) == report
    with pytest.raises(ArrowtokError, match="the input table changed"):
        run(table("c", "d"), tmp_path, [])


def test_a_part_whose_record_is_lost_does_not_join_the_next_job(data, tmp_path):
    run(data, out := tmp_path / "out", [], shard=(4, 5))
    (out / ".arrowtok/tasks/write-00004.json").write_text("")  # As a power cut leaves it.
    with pytest.raises(ArrowtokError, match=r"part-00004\.parquet, which is not this job's"):
        run(data, out, [], limit=3, overwrite=True)
    assert "UNFINISHED.parquet" in visible(out)
    (out / "part-00004.parquet").unlink()
    run(data, out, [], limit=3)
    assert column(out, "id") == reviews()["id"][:3].to_pylist()


@pytest.mark.parametrize("pattern", ["", "*", "**/*.parquet", "../in"])
def test_an_output_that_a_second_run_would_read_is_refused_at_once(tmp_path, pattern):
    (top := tmp_path / "in").mkdir()
    save(reviews(), top / "reviews.parquet")
    with pytest.raises(ArrowtokError, match="is inside the input"):
        run(top / pattern, top / "deep/out", [])
    assert not (top / "deep").exists()
    for inputs, out in [(top / pattern, top / ".hidden/out"), (top / "*.parquet", top / "out")]:
        assert run(inputs, out, []) == run(inputs, out, [])


def test_overwrite_spares_the_files_of_the_dataset_being_read(data, tmp_path):
    run(data, out := tmp_path / "out", [], format="arrow")
    before = contents(out)
    with pytest.raises(ArrowtokError, match="inside the output folder"):
        run(datasets.load_from_disk(out), out, keep_short, overwrite=True)
    assert contents(out) == before
