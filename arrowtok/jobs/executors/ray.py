"""Tasks on a Ray cluster, which runs a task again if its process or its node dies."""

import os
import uuid
from collections.abc import Sequence
from typing import Any

from arrowtok import resources
from arrowtok.errors import ArrowtokError
from arrowtok.jobs.executors.base import (
    RETRIES,
    Advance,
    Executor,
    Notice,
    Task,
    collecting_warnings,
)

try:
    import ray
except ImportError:
    raise ArrowtokError('engine="ray" needs Ray: pip install "arrowtok[ray]".') from None

# In a Ray worker: the latest job, kept between tasks so that its span cache stays warm.
_shared_by_job: dict[str, Any] = {}


class RayExecutor(Executor):
    """Runs each task as a Ray task.

    It uses this process's connection to Ray. Without one it joins `address`, or starts a local Ray.
    """

    def __init__(self, job: Any, num_proc: int | None, address: str | None) -> None:
        super().__init__(job, num_proc, address)
        self._key = uuid.uuid4().hex
        self._stored: Any = None
        self._running: dict[Any, int] = {}
        self._connected_here = False

    def map(self, tasks: Sequence[Task], advance: Advance) -> list[Any]:
        results: list[Any] = [None] * len(tasks)
        waiting = list(enumerate(tasks))[::-1]
        while waiting or self._running:
            while waiting and len(self._running) < (self.num_proc or len(tasks)):
                index, task = waiting.pop()
                self._running[self._submit(task)] = index
            (ready,), _ = ray.wait(list(self._running))
            index = self._running.pop(ready)
            results[index] = self._result(ready, tasks[index])
            advance(tasks[index].size)
        return results

    def close(self) -> None:
        running, self._running, self._stored = list(self._running), {}, None
        for reference in running:
            ray.cancel(reference, force=True)
        if running:
            ray.wait(running, num_returns=len(running), timeout=30)
        if self._connected_here:
            self._connected_here = False
            ray.shutdown()

    def _submit(self, task: Task) -> Any:
        if self._stored is None:
            self._connect()
            self._stored = ray.put(self.job)
        # In a list, so that Ray does not unpickle the job anew for every task.
        return _perform.remote(self._key, [self._stored], task, resources.current)

    def _connect(self) -> None:
        if ray.is_initialized():
            return
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        try:
            if self.address is None:
                ray.init("local", include_dashboard=False)
            else:
                ray.init(self.address)
        except (OSError, ValueError) as error:
            place = self.address or "this machine"
            raise ArrowtokError(f"Cannot use Ray at {place}: {error}") from None
        self._connected_here = True

    def _result(self, reference: Any, task: Task) -> Any:
        try:
            result, notices = ray.get(reference)
        except ray.exceptions.RayTaskError as error:
            if isinstance(error.cause, ArrowtokError):
                raise error.cause from None
            raise
        except ray.exceptions.RayError as error:
            raise ArrowtokError(f"Ray gave up on {task.label}: {error}") from None
        self.repeat_warnings(notices)
        return result


def _perform_here(
    key: str, stored: list[Any], task: Task, limits: resources.Resources
) -> tuple[Any, list[Notice]]:
    """Run one task in a Ray worker, and return its result and its warnings."""
    resources.configure(**vars(limits) | {"num_threads": 1})
    if key not in _shared_by_job:
        _shared_by_job.clear()
        _shared_by_job[key] = ray.get(stored[0])
    with collecting_warnings() as notices:
        result = task.function(_shared_by_job[key], task.argument, lambda _: None)
    return result, notices


_perform = ray.remote(num_cpus=1, max_retries=RETRIES)(_perform_here)
