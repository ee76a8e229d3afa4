import asyncio

import multiprocess
import pytest
from fsspec import asyn

import arrowtok.io.store.input_file  # noqa: F401 (it registers what is tested)


def wait_on_the_loop():
    asyn.sync(asyn.get_loop(), asyncio.sleep, 0)


@pytest.mark.filterwarnings("ignore:.*use of fork.*:DeprecationWarning")
def test_a_forked_worker_gets_its_own_event_loop_for_remote_stores():
    wait_on_the_loop()
    worker = multiprocess.get_context("fork").Process(target=wait_on_the_loop, daemon=True)
    worker.start()
    worker.join(60)
    assert worker.exitcode == 0
