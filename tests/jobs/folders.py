"""What the tests of `run` share: small inputs of many units, and ways to look at an output."""

import os
import signal
import sys
import time
import traceback
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tokenizers

import arrowtok
from arrowtok.io import batching, units
from tests.support import FIXTURES


@cache
def tokenizer(name="bpe"):
    return arrowtok.Tokenizer.from_pretrained(FIXTURES / name)


@cache
def reviews():
    return pq.read_table(FIXTURES / "reviews.parquet")


@cache
def oracle_ids(name="bpe", *, eos=False):
    oracle = tokenizers.Tokenizer.from_file(str(FIXTURES / name / "tokenizer.json"))
    end = [tokenizer(name).eos_token_id] if eos else []
    return [each.ids + end for each in oracle.encode_batch(reviews()["text"].to_pylist())]


def use_small_units(monkeypatch, unit_bytes=14_000, batch_bytes=6_000):
    monkeypatch.setattr(units, "SMALLEST_UNIT_BYTES", unit_bytes)
    monkeypatch.setattr(batching, "BATCH_BYTES", batch_bytes)


@pytest.fixture
def data(tmp_path, monkeypatch):
    """The reviews, as a file that makes five work units of several batches each."""
    use_small_units(monkeypatch)
    return save(reviews(), tmp_path / "reviews.parquet", 100)


def save(table, path, rows_per_group=None):
    table = pa.table(table)
    pq.write_table(table, path, row_group_size=rows_per_group, use_dictionary=False)
    return path


def contents(folder):
    """Every file's bytes, the bookkeeping's too."""
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def visible(folder):
    return sorted(name for name in contents(folder) if not name.startswith("."))


def column(folder, name="input_ids"):
    return pq.read_table(folder)[name].to_pylist()


def concatenated(rows):
    return [each for row in rows for each in row]


class Child:
    """A function running in a fork of this process, whose kernels are warm, in its own group."""

    def __init__(self, function):
        sys.stdout.flush()
        self.pid = os.fork()
        if not self.pid:
            code = 1
            try:
                os.setpgid(0, 0)
                signal.signal(signal.SIGINT, signal.default_int_handler)
                function()
                code = 0
            except KeyboardInterrupt:
                code = 130
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(code)
        self.code = None

    def wait(self):
        """The exit code, or minus the signal."""
        wait_until(self._has_ended)
        return self.code

    def _has_ended(self):
        if self.code is None and (ended := os.waitpid(self.pid, os.WNOHANG))[0]:
            self.code = os.waitstatus_to_exitcode(ended[1])
        return self.code is not None

    def survivors(self):
        """The processes of its group that still run."""
        found = []
        for pid in psutil.pids():
            with suppress(ProcessLookupError, psutil.NoSuchProcess):
                if os.getpgid(pid) == self.pid and psutil.Process(pid).status() != "zombie":
                    found.append(pid)
        return found


@contextmanager
def in_child(function):
    child = Child(function)
    try:
        yield child
    finally:
        if child.survivors():
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.01)
