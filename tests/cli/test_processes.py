"""What only a real process shows: start-up, terminals, signals and workers."""

import os
import pty
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from arrowtok import cli
from tests.cli.common import REVIEWS, TEXTS, columns, ids_of

COMMAND = [sys.executable, "-m", "arrowtok"]
# Each row group of the reviews becomes a work unit.
IN_SMALL_UNITS = [
    sys.executable,
    "-c",
    "import arrowtok.cli, arrowtok.io.units as s;s.SMALLEST_UNIT_BYTES = 1000; arrowtok.cli.main()",
]
STALLING = """\
import pathlib, time

def stall(batch):
    while batch.num_rows and batch["id"][0].as_py() > 300 and pathlib.Path("stall").exists():
        time.sleep(0.01)
    time.sleep(0.15)
    return batch
"""
EVERY_KERNEL_IS_LOADED = """\
import importlib, pkgutil
from arrowtok import kernels
from arrowtok.jobs.warmup import exercise_everything
from arrowtok.kernels.runtime.disk_cache import KernelCache

exercise_everything()
for module in pkgutil.walk_packages(kernels.__path__, "arrowtok.kernels."):
    for name, value in vars(importlib.import_module(module.name)).items():
        if isinstance(getattr(value, "_cache", None), KernelCache):
            print(name, bool(value.signatures))
"""


def finished(*arguments, **options):
    return subprocess.run(arguments, capture_output=True, text=True, timeout=900, **options)


def read_until(terminal, wanted=None):
    """What a process draws, until `wanted` or its end."""
    seen = b""
    while not (wanted and re.search(wanted, seen)):
        try:
            if not (more := os.read(terminal, 4096)):
                break
        except OSError:  # Linux's end of file.
            break
        seen += more
    return seen.decode()


def test_help_imports_nothing_heavy():
    result = finished(sys.executable, "-X", "importtime", "-m", "arrowtok", "tokenize", "--help")
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "pyarrow", "numba", "datasets", "rich", "huggingface_hub"}


def test_no_command_is_a_mistake_that_shows_the_help(arrowtok, attempt):
    assert attempt("") == (2, "", arrowtok("--help"))


@pytest.mark.parametrize("name", cli.arrowtok.commands)
def test_each_command_has_its_own_help(arrowtok, name):
    command = cli.arrowtok.commands[name]
    printed = arrowtok(f"{name} --help")
    assert command.callback.__doc__.splitlines()[0] in printed
    assert all(each.help for each in command.params if each.param_type_name == "option")


@pytest.mark.slow
def test_an_unknown_model_is_one_message():
    line = f"tokenize {REVIEWS} --tokenizer nobody/nothing --output out"
    result = finished(*COMMAND, *line.split(), env=os.environ | {"HF_HUB_OFFLINE": "1"})
    [message] = result.stderr.splitlines()
    assert result.returncode == 1
    assert message.startswith("error: ") and "nobody/nothing" in message


@pytest.mark.slow
def test_the_bar_then_ctrl_c_then_the_rest(arrowtok):
    Path("recipes/stalling.py").write_text(STALLING)
    Path("stall").touch()
    steps = "steps=[{type='stalling:stall'}, {type='Tokenize'}]"
    job = [*IN_SMALL_UNITS, "run", "recipes/own-step.toml", "--set", steps, "--num-proc", "2"]
    terminal, theirs = pty.openpty()
    process = subprocess.Popen(
        job,
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        env=os.environ | {"TERM": "xterm", "COLUMNS": "100"},
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    os.close(theirs)
    try:
        assert "Tokenizing" in read_until(terminal, rb"MB/s, [\d.]+ s left")
        os.killpg(process.pid, signal.SIGINT)  # As a terminal does, to the workers too.
        ending = read_until(terminal)
        assert process.wait(60) == 130
    finally:
        process.kill()
        os.close(terminal)
    assert "Run the command again" in ending and "Traceback" not in ending
    assert "\x1b[?25h" in ending  # The cursor is back.
    assert Path("recipes/out/own-step/UNFINISHED.parquet").exists()

    Path("stall").unlink()
    assert finished(*job).returncode == 0
    assert columns("recipes/out/own-step")["input_ids"] == ids_of("bpe", TEXTS)


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 2])
def test_a_warning_is_shown_once(workers):
    line = f"tokenize {REVIEWS} --tokenizer fixtures/characters --output out --num-proc {workers}"
    result = finished(*IN_SMALL_UNITS, *line.split())
    assert len([*Path("out").glob("part-*")]) > 1
    assert result.stderr.count("warning: Rows were cut") == 1


@pytest.mark.slow
def test_warmup_reaches_every_kernel():
    result = finished(sys.executable, "-c", EVERY_KERNEL_IS_LOADED)
    assert result.returncode == 0, result.stderr
    loaded = dict(map(str.split, result.stdout.splitlines()))
    assert len(loaded) > 50
    assert [name for name in loaded if loaded[name] == "False"] == []


def test_warmup_of_one_tokenizer(arrowtok):
    assert "The kernels are in" in arrowtok("warmup --tokenizer fixtures/bpe")


def test_warmup_refuses_a_cache_that_cannot_be_written(refused, monkeypatch):
    monkeypatch.setenv("ARROWTOK_CACHE_DIR", f"{REVIEWS}/cache")
    assert "ARROWTOK_CACHE_DIR" in refused("warmup")
