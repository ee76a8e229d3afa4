"""Local workers that die, and what workers are told."""

import os
import signal
from functools import partial
from pathlib import Path

import multiprocess
import psutil
import pytest

from arrowtok import ArrowtokError, ArrowtokWarning, Pack, Tokenize, configure, run
from arrowtok.io.store.drafts import Drafts
from tests.jobs.folders import contents, tokenizer

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore:.*use of fork.*:DeprecationWarning"),
]


def die_if_owed(folder):
    """Die, if this is the first to take one of the folder's files away."""
    for owed in sorted(Path(folder).iterdir()):
        try:
            owed.unlink()
        except FileNotFoundError:
            continue
        os.kill(os.getpid(), signal.SIGKILL)


def fatal(batch):
    if 160 in batch["id"].to_pylist():
        die_if_owed(os.environ["DEATHS"])
    return batch


@pytest.fixture
def owe(tmp_path, monkeypatch):
    """A function that arranges so many deaths, and returns the folder of those still to come."""
    (folder := tmp_path / "deaths").mkdir()
    monkeypatch.setenv("DEATHS", str(folder))

    def owe(count):
        for number in range(count):
            (folder / str(number)).touch()
        return folder

    return owe


def test_a_dead_workers_unit_is_tried_again(data, tmp_path, owe):
    steps = [fatal, Tokenize(tokenizer(), append_eos=True), Pack(64)]
    unbroken, seen = run(data, tmp_path / "unbroken", steps, shuffle=True), []
    owed = owe(3)
    with pytest.warns(ArrowtokWarning, match=r"died \(signal 9.*task write-\d+, which is tried ag"):
        report = run(data, tmp_path / "out", steps, shuffle=True, num_proc=2, progress=seen.append)
    assert list(owed.iterdir()) == []
    assert contents(tmp_path / "out") == contents(tmp_path / "unbroken")
    assert report.tokens == unbroken.tokens
    writing = [each.done for each in seen if each.phase == "write"]
    assert writing == sorted(writing)
    assert {each.total for each in seen if each.phase == "write"} == {writing[-1]}


@pytest.mark.parametrize("format", ["parquet", "megatron"])
def test_so_is_one_that_was_recorded_and_half_published(data, tmp_path, owe, monkeypatch, format):
    start = partial(run, data, steps=Tokenize(tokenizer()), format=format, validation_share=0.5)
    start(tmp_path / "unbroken")
    owed, publish = owe(2), Drafts.publish

    def half_publish(drafts):
        if multiprocess.parent_process() and any(owed.iterdir()):
            drafts._complete.pop(0).publish()
            die_if_owed(owed)
        publish(drafts)

    monkeypatch.setattr(Drafts, "publish", half_publish)
    with pytest.warns(ArrowtokWarning, match="A worker died"):
        start(tmp_path / "out", num_proc=2)
    assert contents(tmp_path / "out") == contents(tmp_path / "unbroken")


def test_the_job_gives_up_at_the_fourth_death_and_can_be_resumed(data, tmp_path, owe):
    steps, others = [fatal, Tokenize(tokenizer())], psutil.Process().children()
    run(data, tmp_path / "unbroken", steps)
    owed = owe(5)
    with (
        pytest.warns(ArrowtokWarning, match="A worker died"),
        pytest.raises(
            ArrowtokError, match=r"signal 9.*task write-\d+, which has been tried 4 times"
        ),
    ):
        run(data, tmp_path / "out", steps, num_proc=2)
    assert psutil.Process().children() == others
    (last,) = owed.iterdir()
    last.unlink()
    run(data, tmp_path / "out", steps, num_proc=2)
    assert contents(tmp_path / "out") == contents(tmp_path / "unbroken")


def test_spawned_workers_have_the_callers_limits(data, tmp_path, monkeypatch):
    monkeypatch.setattr(multiprocess, "Process", multiprocess.get_context("spawn").Process)
    configure(max_bytes_per_word=3)
    with pytest.raises(ArrowtokError, match=r"reviews.parquet.* row \d+.*max_bytes_per_word \(3\)"):
        run(data, tmp_path / "out", Tokenize(tokenizer()), num_proc=2)
