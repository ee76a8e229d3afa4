import asyncio

import multiprocess
import pytest
from fsspec import asyn
from hypothesis import given
from hypothesis import strategies as st

from arrowtok.io.store.fetchers import Allowance
from arrowtok.io.store.ranges import Blocks, RangeFile
from tests.io.reading import refusal_of, texts_of
from tests.support import FIXTURES


def wait_on_the_loop():
    asyn.sync(asyn.get_loop(), asyncio.sleep, 0)


@pytest.mark.filterwarnings("ignore:.*use of fork.*:DeprecationWarning")
def test_a_forked_worker_gets_its_own_event_loop_for_remote_stores():
    wait_on_the_loop()
    worker = multiprocess.get_context("fork").Process(target=wait_on_the_loop, daemon=True)
    worker.start()
    worker.join(60)
    assert worker.exitcode == 0


def test_zstd_with_a_long_window(tmp_path):
    frame = (FIXTURES / "inputs/long-window.jsonl.zst").read_bytes()
    assert len(rows := texts_of(FIXTURES / "inputs/long-window.jsonl.zst")) == 2
    skippable = b"\x50\x2a\x4d\x18\x02\0\0\0ab"
    (path := tmp_path / "a.jsonl.zst").write_bytes(frame + skippable + frame)
    assert texts_of(path) == rows * 2
    for damaged in (frame[:-1], frame[:10], frame + frame[:-5], frame + b"more"):
        path.write_bytes(damaged)
        assert refusal_of(path).startswith(f"Cannot read {path}: ")


@given(st.data(), st.integers(1, 40))
def test_any_reads_give_the_files_bytes(drawn, block):
    content = bytes(range(200))
    spans = st.lists(st.lists(st.integers(0, 200), min_size=2, max_size=2).map(sorted))
    blocks = Blocks(lambda start, stop: content[start:stop], drawn.draw(spans), block)
    file = RangeFile(blocks.fetch, len(content), ahead=block)
    for start, stop in drawn.draw(spans):
        file.seek(start)
        assert file.read(stop - start) == content[start:stop]
        blocks.release(start)


def test_an_allowance_runs_out():
    allowance = Allowance(3, 3600)
    assert 3 <= sum(allowance.take() for _ in range(100)) <= 4
