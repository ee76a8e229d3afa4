"""A job's progress, on standard error: a bar on a terminal, and now and then a line in a log."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, TaskProgressColumn, TextColumn
from rich.progress import Progress as Bars

from arrowtok.cli.terminal import duration, say, size
from arrowtok.jobs.scheduling import Progress, Watcher

_SECONDS_BETWEEN_LINES = 30
_SECONDS_BETWEEN_FRAMES = 0.1
_VERBS = {
    "plan": "Planning",
    "deduplicate": "Finding duplicates",
    "measure": "Measuring",
    "write": "Tokenizing",
    "shuffle": "Shuffling",
    "finalize": "Finishing",
}


class _Pace:
    """Measures the speed of the current phase, leaving out what earlier runs did."""

    def __init__(self) -> None:
        self._phase, self._started = "", 0.0

    def describe(self, progress: Progress) -> str:
        if progress.phase != self._phase:
            self._phase, self._started = progress.phase, time.monotonic()
        elapsed, fresh = time.monotonic() - self._started, progress.done - progress.resumed
        if not fresh or not elapsed:
            return ""
        speed = fresh / elapsed
        left = duration((progress.total - progress.done) / speed)
        done = f"{size(progress.done)} of {size(progress.total)}"
        return f"{done}, {speed / 1e6:,.1f} MB/s, {left} left"


@contextmanager
def shown_progress() -> Iterator[Watcher]:
    """Yield a function that shows a job's progress: as a bar on a terminal, or else as lines."""
    console, pace = Console(stderr=True), _Pace()
    if not console.is_terminal:
        yield _logger(pace)
        return
    bars = Bars(
        TextColumn("{task.description}"),
        BarColumn(bar_width=None),
        TaskProgressColumn(),
        TextColumn("{task.fields[pace]}"),
        console=console,
        transient=True,
        redirect_stdout=False,
        # No thread refreshes the bar, since one that held a lock at a fork would hang the worker.
        auto_refresh=False,
    )
    with bars:
        yield _painter(bars, pace)


def _painter(bars: Bars, pace: _Pace) -> Watcher:
    """A watcher that redraws the bar, at most ten times a second."""
    bar, last = bars.add_task("", pace="", visible=False), 0.0

    def paint(progress: Progress) -> None:
        nonlocal last
        line = pace.describe(progress)
        at_an_end = progress.done in (progress.resumed, progress.total)
        if at_an_end or time.monotonic() - last >= _SECONDS_BETWEEN_FRAMES:
            last, verb = time.monotonic(), _VERBS[progress.phase]
            done, total = progress.done, progress.total or 1
            bars.update(bar, description=verb, completed=done, total=total, pace=line, visible=True)
            bars.refresh()

    return paint


def _logger(pace: _Pace) -> Watcher:
    """A watcher that prints a line now and then."""
    last = time.monotonic()

    def log(progress: Progress) -> None:
        nonlocal last
        if (line := pace.describe(progress)) and time.monotonic() - last >= _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            say(f"{_VERBS[progress.phase]}: {line}", to_stderr=True)

    return log
