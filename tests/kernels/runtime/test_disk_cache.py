"""Compiled kernels are kept on disk, in real processes."""

import os
import subprocess
import sys

import pytest

from arrowtok.kernels.runtime.disk_cache import _Entries

PROGRAM = """
import logging
logging.basicConfig(level=logging.INFO)
import pyarrow as pa
from arrowtok.core.columns.pieces import Pieces
print(Pieces.of(pa.array(["a", "bc"], pa.large_string())).to_strings().to_pylist())
"""
FORK_WHILE_COMPILING = """
import logging, os, threading
import pyarrow as pa
from arrowtok.core.columns.pieces import Pieces
pieces, compiling = Pieces.of(pa.array(["a"], pa.large_string())), threading.Event()
log = logging.getLogger("arrowtok.compile")
log.setLevel(logging.INFO)
log.addFilter(lambda record: compiling.set())
threading.Thread(target=pieces.to_strings).start()
compiling.wait()
if os.fork() == 0:
    os._exit(len(pieces.with_origins().origins) + 40)
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
NOT_THE_FIRST = "compiling kernels that are not yet in"


def start(folder, program=PROGRAM):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    environment = os.environ | {"ARROWTOK_CACHE_DIR": str(folder)}
    return subprocess.Popen([sys.executable, "-c", program], env=environment, **pipes)


def compilations(process, notice="first use on this machine; compiling"):
    out, log = process.communicate(timeout=300)
    assert out == "['a', 'bc']\n", log
    count = log.count("INFO:arrowtok.compile")
    assert (notice in log) == bool(count)
    return count


@pytest.mark.slow
def test_processes_that_start_together_compile_once_and_mend_a_damaged_cache(tmp_path):
    assert sum(map(compilations, [start(tmp_path) for _ in range(3)])) == 1
    (file,) = (
        each for each in tmp_path.rglob("*.*") if each.is_file() and each.stat().st_size > 99
    )
    file.write_bytes(file.read_bytes()[:20])
    assert compilations(start(tmp_path), NOT_THE_FIRST) == 1
    content = bytearray(file.read_bytes())
    content[content.rindex(b"join_ranges")] ^= 1
    file.write_bytes(content)
    assert compilations(start(tmp_path), NOT_THE_FIRST) == 1
    assert compilations(start(tmp_path)) == 0


def test_no_damaged_or_misplaced_entry_is_loaded(tmp_path):
    entries, code = _Entries(tmp_path, "kernel"), bytes(range(256))
    entries.save("key", code)
    (file,) = tmp_path.iterdir()
    whole = file.read_bytes()
    assert entries.load("key") == code
    for place in range(len(whole)):
        file.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        assert entries.load("key") is None

    # As from before an edit to one of the kernel's helpers, which leaves its key as it was.
    (other := tmp_path / "edited").mkdir()
    (other / file.name).write_bytes(whole)
    assert _Entries(other, "kernel").load("key") is None


@pytest.mark.slow
def test_a_cache_that_cannot_be_written_is_no_error(tmp_path):
    (tmp_path / "file").touch()
    assert compilations(start(tmp_path / "file" / "cache"), "Set ARROWTOK_CACHE_DIR") == 1


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_forked_during_compilation_can_compile(tmp_path):
    assert start(tmp_path, FORK_WHILE_COMPILING).communicate(timeout=300)[0] == "41\n"


@pytest.mark.slow
def test_a_kernel_that_allocates_runs_when_it_is_loaded_and_nothing_is_compiled():
    program = (
        "from arrowtok import models\n"
        "model = models.BPE({'a': 0, 'aa': 1}, [('a', 'a')], dropout=1.0)\n"
        "print(model(['aa']).to_pylist())"
    )
    for _ in range(2):
        assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[[0, 0]]\n"
