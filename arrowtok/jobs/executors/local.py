"""Local worker processes, supervised: `multiprocess.Pool` hangs when one of its own is killed."""

import os
import signal
import threading
import traceback
from collections.abc import Callable, Sequence
from typing import Any

import multiprocess
import pyarrow as pa
from multiprocess.connection import wait
from multiprocess.reduction import ForkingPickler

from arrowtok import resources
from arrowtok.errors import ArrowtokError
from arrowtok.jobs.executors.base import Advance, InProcess, Task, WarningRelay, collecting_warnings

_WATCH_SECONDS = 0.5


class Workers:
    """Up to `count` processes, which last from one `map` to the next, so their caches stay warm.

    `warm_up` runs here before the first one starts, so that all inherit the loaded kernels.
    """

    def __init__(self, shared: Any, count: int, warm_up: Callable[[], None]) -> None:
        self._shared, self._count, self._warm_up = shared, count, warm_up
        self._workers: list[_Worker] = []
        self._warnings = WarningRelay()

    def map(self, tasks: Sequence[Task], advance: Advance) -> list[Any]:
        if len(tasks) < 2 and not self._workers:
            return InProcess(self._shared).map(tasks, advance)
        self._hire(min(self._count, len(tasks)))
        results: list[Any] = [None] * len(tasks)
        waiting = list(enumerate(tasks))[::-1]
        busy: dict[_Worker, int] = {}
        while waiting or busy:
            for worker in self._workers:
                if waiting and worker not in busy:
                    busy[worker], task = waiting.pop()
                    worker.assign(task)
            wait([worker.connection for worker in busy], _WATCH_SECONDS)
            for worker in list(busy):
                match worker.receive():
                    case "advanced", count:
                        advance(count)
                    case "finished", result, notices:
                        results[busy.pop(worker)] = result
                        self._warnings.repeat(notices)
                    case "failed", error:
                        raise error
        return results

    def close(self) -> None:
        while self._workers:
            self._workers.pop().stop()

    def _hire(self, count: int) -> None:
        if count <= len(self._workers):
            return
        if self._workers:
            self.close()  # They took a larger share of the cores than is now theirs.
        else:
            with collecting_warnings() as notices:
                self._warm_up()
            self._warnings.repeat(notices)
        threads = max(1, resources.thread_count() // count)
        while len(self._workers) < count:
            self._workers.append(_Worker(self._shared, threads))


class _Worker:
    def __init__(self, shared: Any, threads: int) -> None:
        self.connection, theirs = multiprocess.Pipe()
        arguments = (theirs, shared, threads, resources.current.cache_bytes)
        self._process = multiprocess.Process(target=_serve, args=arguments, daemon=True)
        self._process.start()
        self._label = ""
        theirs.close()

    def assign(self, task: Task) -> None:
        self._label = task.label
        try:
            self.connection.send(task)
        except ConnectionError:
            raise self._death() from None

    def receive(self) -> tuple[Any, ...] | None:
        # The pipe alone does not show a death: a process that a step started may hold it open.
        alive = self._process.is_alive()
        try:
            if self.connection.poll():
                return tuple(self.connection.recv())
        except (EOFError, OSError):
            alive = False
        if not alive:
            raise self._death()
        return None

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self.connection.close()

    def _death(self) -> ArrowtokError:
        self._process.join(_WATCH_SECONDS)
        code = self._process.exitcode or 0
        how = f"signal {-code}, {signal.strsignal(-code)}" if code < 0 else f"exit code {code}"
        return ArrowtokError(
            f"A worker died ({how}) while at work on {self._label}. "
            "If memory ran out, lower num_proc."
        )


def _serve(connection: Any, shared: Any, threads: int, cache_bytes: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    threading.Thread(target=_die_with_parent, daemon=True).start()
    resources.configure(num_threads=threads, cache_bytes=cache_bytes)
    pa.set_cpu_count(threads)
    try:
        while True:
            connection.send(_perform(connection.recv(), shared, connection))
    except (EOFError, ConnectionError):
        pass  # The parent is gone.


def _perform(task: Task, shared: Any, connection: Any) -> tuple[Any, ...]:
    def advance(count: int) -> None:
        connection.send(("advanced", count))

    try:
        with collecting_warnings() as notices:
            result = task.function(shared, task.argument, advance)
    except Exception as error:
        return "failed", _portable(error)
    return "finished", result, notices


def _portable(error: Exception) -> Exception:
    """`error` in a form that survives pickling, which drops its traceback."""
    trace = "".join(traceback.format_exception(error))
    try:
        copy: Exception = ForkingPickler.loads(ForkingPickler.dumps(error))
    except Exception:  # A class of the user's can fail to pickle in any way.
        copy = RuntimeError(f"{type(error).__name__}: {error}")
    if not isinstance(error, ArrowtokError):
        copy.add_note(f"Raised in a worker:\n{trace}")
    return copy


def _die_with_parent() -> None:
    parent, parent_id = multiprocess.parent_process(), os.getppid()
    # Anything else that the parent forked keeps the sentinel open, so watch for adoption too.
    while parent.is_alive() and os.getppid() == parent_id:
        parent.join(_WATCH_SECONDS)
    os._exit(1)
