"""Where a job runs."""

from dataclasses import KW_ONLY

from arrowtok.errors import ArrowtokError
from arrowtok.jobs.executors import EXECUTORS, executor_class
from arrowtok.jobs.executors.base import Executor
from arrowtok.jobs.locks import Shard
from arrowtok.jobs.scheduling import Progress, Watcher
from arrowtok.jobs.tasks.base import Job
from arrowtok.settings import check_at_least, check_choice, settings


@settings
class Execution:
    """Where a job's tasks run, and who hears of them. None of it can change the output."""

    _: KW_ONLY
    num_proc: int | None = None
    engine: str = "local"
    address: str | None = None
    shard: tuple[int, int] | None = None
    progress: Watcher | None = None

    def __post_init__(self) -> None:
        check_choice("engine", self.engine, EXECUTORS)
        check_at_least("num_proc", self.num_proc, 1)
        Shard.of(self.shard)
        if self.address is not None and self.engine == "local":
            raise ArrowtokError('address names a Ray cluster, so it needs engine="ray".')
        if self.progress is not None and not callable(self.progress):
            raise ArrowtokError(f"progress must be a function or None, not {self.progress!r:.80}.")

    def tell(self, progress: Progress) -> None:
        if self.progress is not None:
            self.progress(progress)

    def executor(self, job: Job) -> Executor:
        return executor_class(self.engine)(job, self.num_proc, self.address)
