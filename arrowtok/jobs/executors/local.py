"""Running tasks on this machine.

The workers are supervised here, since `multiprocess.Pool` hangs if one is killed.
"""

import os
import signal
import threading
import traceback
from collections.abc import Sequence
from typing import Any

import multiprocess
import pyarrow as pa
from multiprocess.connection import wait
from multiprocess.reduction import ForkingPickler

from arrowtok import resources
from arrowtok.errors import ArrowtokError
from arrowtok.jobs.executors.base import Advance, Executor, Task, collecting_warnings

_WATCH_SECONDS = 0.5


class LocalExecutor(Executor):
    """Runs tasks in this process, or in up to `num_proc` workers.

    Workers last from one `map` to the next, so that their caches stay warm.
    """

    def __init__(self, job: Any, num_proc: int | None, address: str | None) -> None:
        super().__init__(job, num_proc, address)
        self.is_parallel = (num_proc or 1) > 1
        self._workers: list[_Worker] = []

    def map(self, tasks: Sequence[Task], advance: Advance) -> list[Any]:
        count = min(self.num_proc or 1, len(tasks))
        if count < 2 and not self._workers:
            return [task.function(self.job, task.argument, advance) for task in tasks]
        self._start_workers(count)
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
                        self.repeat_warnings(notices)
                    case "failed", error:
                        raise error
        return results

    def close(self) -> None:
        while self._workers:
            self._workers.pop().stop()

    def _start_workers(self, count: int) -> None:
        """Have at least `count` workers, which share the threads evenly."""
        if count <= len(self._workers):
            return
        if self._workers:
            self.close()  # Restart them, since each now gets fewer threads.
        else:
            self.job.warm_up()
        threads = max(1, resources.thread_count() // count)
        while len(self._workers) < count:
            self._workers.append(_Worker(self.job, threads))


class _Worker:
    """The parent's end of one worker process."""

    def __init__(self, job: Any, threads: int) -> None:
        self.connection, theirs = multiprocess.Pipe()
        arguments = (theirs, job, threads, resources.current.cache_bytes)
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
        """The worker's next message, or None if there is none yet. Raises if the worker died."""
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


def _serve(connection: Any, job: Any, threads: int, cache_bytes: int) -> None:
    """A worker's main loop: receive a task, run it, and send the outcome."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    threading.Thread(target=_die_with_parent, daemon=True).start()
    resources.configure(num_threads=threads, cache_bytes=cache_bytes)
    pa.set_cpu_count(threads)
    try:
        while True:
            connection.send(_perform(connection.recv(), job, connection))
    except (EOFError, ConnectionError):
        pass  # The parent is gone.


def _perform(task: Task, job: Any, connection: Any) -> tuple[Any, ...]:
    """Run one task in a worker, and return the "finished" or "failed" message."""

    def advance(count: int) -> None:
        connection.send(("advanced", count))

    try:
        with collecting_warnings() as notices:
            result = task.function(job, task.argument, advance)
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
    """Wait for the parent process to end, and then exit, so that no orphan goes on writing."""
    parent, parent_id = multiprocess.parent_process(), os.getppid()
    # `is_alive` watches a pipe that other children keep open, so check the parent's id too.
    while parent.is_alive() and os.getppid() == parent_id:
        parent.join(_WATCH_SECONDS)
    os._exit(1)
