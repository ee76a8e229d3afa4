"""Racing contenders fairly: each in a process of its own, in turns, on the same cores."""

import multiprocessing
import os
import statistics
import time
import zlib
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

# The name of a contender that only reads the input and writes a ready-made result.
FLOOR = "reading and writing alone"


class Contender:
    """Built in the main process from plain values. Everything else runs in its own process."""

    name = ""
    # Whether a pass takes so long that `quick` races time only the one that is checked.
    is_slow = False

    def prepare(self):
        """Read and convert the input. Not timed."""

    def fresh(self):
        """Load a new tokenizer, so that no pass profits from the one before. Not timed."""

    def run(self):
        """The timed work, as a generator of results."""
        raise NotImplementedError

    def rows(self, result):
        """The ids, or the text, of each row of one result. Not timed."""
        return result

    def note(self):
        """Anything else worth reporting of the last pass."""
        return ""


@dataclass
class Outcome:
    name: str
    seconds: list[float] = field(default_factory=list)
    # Rows whose result is not the first contender's.
    differing: int = 0
    peak_bytes: int = 0
    note: str = ""
    failure: str = ""

    @property
    def median(self):
        return statistics.median(self.seconds)


def race(contenders, cores, repeats, quick=False):
    """Check every contender's rows against the first one's, then time them in turns."""
    runners = [_Runner(each, getattr(each, "cores", cores)) for each in contenders]
    once = [quick and each.is_slow for each in contenders]
    try:
        checksums = [
            runner.run("check", timed=timed) for runner, timed in zip(runners, once, strict=True)
        ]
        if runners[0].outcome.failure:
            raise SystemExit(f"{contenders[0].name}: {runners[0].outcome.failure}")
        for runner, sums in zip(runners, checksums, strict=True):
            same = sum(a == b for a, b in zip(sums, checksums[0], strict=False))
            runner.outcome.differing = max(len(sums), len(checksums[0])) - same
        for _ in range(repeats):
            for runner, done in zip(runners, once, strict=True):
                if not done:
                    runner.run("time", timed=True)
        return [runner.outcome for runner in runners]
    finally:
        for runner in runners:
            runner.stop()


class _Runner:
    def __init__(self, contender, cores):
        self.outcome = Outcome(contender.name)
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(contender, cores, theirs))
        self._process.start()
        theirs.close()

    def run(self, request, *, timed):
        """Make one pass, and return its rows' checksums if the request is to check."""
        outcome = self.outcome
        if not outcome.failure:
            self._pipe.send(request)
            answer, outcome.failure = self._pipe.recv()
        if outcome.failure:
            return []
        sums, seconds, outcome.note = answer
        outcome.seconds += [seconds] * timed
        outcome.peak_bytes = peak_bytes(self._process.pid)
        return sums

    def stop(self):
        self._pipe.close()
        self._process.join()


def _serve(contender, cores, pipe):
    chosen = sorted(os.sched_getaffinity(0))[:cores]
    for thread in os.listdir("/proc/self/task"):  # noqa: PTH208
        os.sched_setaffinity(int(thread), chosen)
    # Libraries hold their threads back in a pool's worker, which this is not.
    multiprocessing.process._parent_process = None
    multiprocessing.current_process().name = "MainProcess"
    multiprocessing.set_start_method("fork", force=True)
    try:
        while True:
            request = pipe.recv()
            try:
                pipe.send((_one_pass(contender, check=request == "check"), ""))
            except BaseException as error:  # Rust's panics are not Exceptions.
                pipe.send((None, f"{type(error).__name__}: {error}"[:200]))
    except EOFError:
        return


def _one_pass(contender, check):
    if check:
        contender.prepare()
    contender.fresh()
    sums, seconds, started = [], 0, time.perf_counter()
    for result in contender.run():
        seconds += time.perf_counter() - started
        if check:
            sums += map(_checksum, contender.rows(result))
        started = time.perf_counter()
    return sums, seconds + time.perf_counter() - started, contender.note()


def _checksum(row):
    return zlib.crc32(row.encode() if isinstance(row, str) else np.ascontiguousarray(row, np.int32))


def peak_bytes(pid):
    """A process's largest resident size. Unlike `ru_maxrss`, it is not inherited."""
    try:
        status = Path(f"/proc/{pid}/status").read_text()
    except OSError:  # It has just ended.
        return 0
    return sum(int(line.split()[1]) * 1024 for line in status.splitlines() if "VmHWM" in line)
