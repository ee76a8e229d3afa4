"""Running a job's tasks: only those that its folder lacks, and with word of how far they are."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from arrowtok.io.store.drafts import File
from arrowtok.jobs.executors.base import Advance, Executor, Task
from arrowtok.jobs.records import Record, damaged_files, whole_records
from arrowtok.jobs.tasks.base import Assignment, Job

Phase: TypeAlias = Literal["plan", "deduplicate", "measure", "write", "shuffle", "finalize"]
TaskFunction: TypeAlias = Callable[[Job, Assignment, Advance], Record]


@dataclass(frozen=True)
class Progress:
    """How far a phase of a job is: what the function `progress` of `run` is given.

    Attributes:
        phase: "plan", "deduplicate", "measure", "write", "shuffle" or "finalize".
        done, total: Bytes of the phase's input.
        resumed: The part of `done` that earlier runs did.

    Example:
        >>> seen = []
        >>> report = run("fixtures/reviews.parquet", "out", [], progress=seen.append)
        >>> list(dict.fromkeys(each.phase for each in seen))
        ['plan', 'write', 'finalize']
    """

    phase: Phase
    done: int = 0
    total: int = 0
    resumed: int = 0


Watcher: TypeAlias = Callable[[Progress], object]


class Scheduler:
    """Has the `executor` run tasks, unless the folder has their whole results."""

    def __init__(self, job: Job, executor: Executor, watcher: Watcher) -> None:
        self.job, self.executor, self._watcher = job, executor, watcher
        # The finished tasks, by name and basis.
        self.done = whole_records(job.folder)
        # The files that this run has written or checked.
        self._trusted: set[File] = set()

    def refresh(self) -> None:
        """Take in what other shards have done meanwhile."""
        self.done = whole_records(self.job.folder)

    def perform(
        self,
        phase: Phase,
        function: TaskFunction,
        wanted: Sequence[Assignment],
        sizes: Sequence[int],
    ) -> list[Record]:
        """The record of each task. `sizes` are the bytes of their inputs."""
        self._forget_damaged(wanted)
        waiting = [
            Task(function, each, f"the task {each.name}", size)
            for each, size in zip(wanted, sizes, strict=True)
            if (each.name, each.basis) not in self.done
        ]
        total = sum(sizes)
        done = resumed = total - sum(task.size for task in waiting)

        def advance(count: int) -> None:
            nonlocal done
            done += count
            self._watcher(Progress(phase, done, total, resumed))

        advance(0)
        for task, record in zip(waiting, self.executor.map(waiting, advance), strict=True):
            self.done[task.argument.name, task.argument.basis] = record
            self._trusted.update(record.files)
        return [self.done[each.name, each.basis] for each in wanted]

    def _forget_damaged(self, wanted: Sequence[Assignment]) -> None:
        """Have those tasks of earlier runs done again whose files are not as they were written."""
        keys = [key for each in wanted if (key := (each.name, each.basis)) in self.done]
        files = {*files_of(self.done[key] for key in keys)} - self._trusted
        spoiled = {*damaged_files(self.job.folder, files)}
        self._trusted |= files - spoiled
        for key in keys:
            if not spoiled.isdisjoint(self.done[key].files):
                del self.done[key]


def files_of(records: Iterable[Record], suffix: str | tuple[str, ...] = "") -> list[File]:
    return [file for record in records for file in record.files if file.name.endswith(suffix)]


def total_size(files: Iterable[File]) -> int:
    return sum(file.size for file in files)
