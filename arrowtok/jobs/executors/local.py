"""Running tasks on this machine.

The workers are supervised here, since `multiprocess.Pool` hangs if one is killed.
"""

import os
import signal
import threading
import traceback
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import multiprocess
import pyarrow as pa
from multiprocess.connection import wait
from multiprocess.reduction import ForkingPickler

from arrowtok import resources
from arrowtok.errors import ArrowtokError, ArrowtokWarning
from arrowtok.jobs.executors.base import RETRIES, Advance, Executor, Task, collecting_warnings

_WATCH_SECONDS = 0.5
_REUSED_BYTES = 16 << 20


@dataclass
class _Attempts:
    """How one task has fared, over all the workers that were given it."""

    index: int
    task: Task
    deaths: int = 0
    # How far the present attempt has got, and the furthest that any did.
    done: int = 0
    furthest: int = 0

    def gain(self, count: int) -> int:
        """Count an advance, and return the part of it that no earlier attempt has made."""
        self.done += count
        before, self.furthest = self.furthest, max(self.furthest, self.done)
        return self.furthest - before


class LocalExecutor(Executor):
    """Runs tasks in this process, or in up to `num_proc` workers.

    Workers last from one `map` to the next, so that their caches stay warm. One that dies is
    replaced, and its task is tried again. Those at work share the threads, so one that has a
    large task gets more as the others run out of tasks.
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
        waiting = _in_starting_order(tasks)[::-1]
        busy: dict[_Worker, _Attempts] = {}
        while waiting or busy:
            at_work = min(len(self._workers), len(waiting) + len(busy))
            for worker in self._workers:
                worker.allow(max(1, resources.thread_count() // at_work))
                if waiting and worker not in busy:
                    busy[worker] = waiting.pop()
                    worker.send(busy[worker].task)
            wait([worker.connection for worker in busy], _WATCH_SECONDS)
            for worker in list(busy):
                match worker.receive():
                    case "advanced", count:
                        advance(busy[worker].gain(count))
                    case "finished", result, notices:
                        results[busy.pop(worker).index] = result
                        self.repeat_warnings(notices)
                    case "failed", error:
                        raise error
                    case "died", how:
                        self._note_death(busy[worker], how)
                        self._restart(worker)
                        waiting.append(busy.pop(worker))
        return results

    def close(self) -> None:
        for worker in self._workers:  # All at once, since freeing their memory takes a while.
            worker.kill()
        while self._workers:
            self._workers.pop().stop()

    def _start_workers(self, count: int) -> None:
        """Have at least `count` workers."""
        if not self._workers:
            self.job.warm_up()
        while len(self._workers) < count:
            self._workers.append(_Worker(self.job))

    def _note_death(self, attempts: _Attempts, how: str) -> None:
        """Warn that a task will be tried again, or raise if it has had all its tries."""
        attempts.deaths, attempts.done = attempts.deaths + 1, 0
        event = f"A worker died ({how}) while at work on {attempts.task.label}"
        hint = "If memory ran out, lower num_proc."
        if attempts.deaths > RETRIES:
            raise ArrowtokError(f"{event}, which has been tried {attempts.deaths} times. {hint}")
        self.repeat_warnings([(ArrowtokWarning, f"{event}, which is tried again. {hint}")])

    def _restart(self, dead: "_Worker") -> None:
        self._workers.remove(dead)
        dead.stop()
        self._workers.append(_Worker(self.job))


def _in_starting_order(tasks: Sequence[Task]) -> list[_Attempts]:
    """The tasks in order, but first those that are so large that the others would wait for them."""
    large = 2 * sum(task.size for task in tasks) // max(len(tasks), 1)
    attempts = (_Attempts(*each) for each in enumerate(tasks))
    return sorted(attempts, key=lambda each: -max(each.task.size, large))


class _Worker:
    """The parent's end of one worker process."""

    def __init__(self, job: Any) -> None:
        self._threads: int | None = None
        self.connection, theirs = multiprocess.Pipe()
        # A copy, since a fork resets the original.
        arguments = (theirs, job, replace(resources.current))
        self._process = multiprocess.Process(target=_serve, args=arguments, daemon=True)
        self._process.start()
        theirs.close()

    def send(self, message: Task | int) -> None:
        with suppress(ConnectionError):  # It has died, as `receive` will say.
            self.connection.send(message)

    def allow(self, threads: int) -> None:
        """Set how many threads it uses, from its next batch on."""
        if threads != self._threads:
            self._threads = threads
            self.send(threads)

    def receive(self) -> tuple[Any, ...] | None:
        """The worker's next message, "died" and how, or None if there is nothing yet."""
        # The pipe alone does not show a death: a process that a step started may hold it open.
        alive = self._process.is_alive()
        try:
            if self.connection.poll():
                return tuple(self.connection.recv())
        except (EOFError, OSError):
            alive = False
        return None if alive else ("died", self._cause_of_death())

    def kill(self) -> None:
        self._process.kill()

    def stop(self) -> None:
        self.kill()
        self._process.join()
        self.connection.close()

    def _cause_of_death(self) -> str:
        self._process.join(_WATCH_SECONDS)
        code = self._process.exitcode or 0
        return f"signal {-code}, {signal.strsignal(-code)}" if code < 0 else f"exit code {code}"


def _serve(connection: Any, job: Any, limits: resources.Resources) -> None:
    """A worker's main loop: receive a task, run it, and send the outcome."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    threading.Thread(target=_die_with_parent, daemon=True).start()
    resources.configure(**vars(limits))
    # Once glibc has freed a block of this size it reuses smaller ones, such as a batch's text,
    # where it would take fresh pages for each. These pages are never touched.
    bytes(_REUSED_BYTES)
    try:
        while True:
            if isinstance(message := connection.recv(), Task):
                connection.send(_perform(message, job, connection))
            else:
                _use_threads(message)
    except (EOFError, ConnectionError):
        pass  # The parent is gone.


def _perform(task: Task, job: Any, connection: Any) -> tuple[Any, ...]:
    """Run one task in a worker, and return the "finished" or "failed" message."""

    def advance(count: int) -> None:
        connection.send(("advanced", count))
        while connection.poll():
            _use_threads(connection.recv())

    try:
        with collecting_warnings() as notices:
            result = task.function(job, task.argument, advance)
    except Exception as error:
        return "failed", _portable(error)
    return "finished", result, notices


def _use_threads(count: int) -> None:
    resources.configure(num_threads=count)
    pa.set_cpu_count(count)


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
