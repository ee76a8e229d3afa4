import shlex
import shutil
import sys
from typing import NamedTuple

import pytest

from arrowtok import cli
from tests.support import ROOT


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    """The current folder, with copies of fixtures/ and recipes/."""
    for name in ("fixtures", "recipes"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("out"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))  # A recipe adds its folder.
    yield tmp_path
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.fixture
def attempt(capsys):
    """Run a command line in this process. Further arguments are passed as they are."""

    def run(line, *more):
        with pytest.raises(SystemExit) as ended:
            cli.main([*shlex.split(line), *map(str, more)])
        return Outcome(ended.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def arrowtok(attempt):
    """What a command that succeeds prints."""

    def run(line, *more):
        status, out, err = attempt(line, *more)
        assert status == 0, err
        return out

    return run


@pytest.fixture
def refused(attempt):
    """The one line with which a command fails."""

    def run(line, *more):
        status, out, err = attempt(line, *more)
        [message] = [each for each in err.splitlines() if "compiling into" not in each]
        assert (status in (1, 2), out, message[:7]) == (True, "", "error: ")
        return message

    return run
