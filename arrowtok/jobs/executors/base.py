"""What a job asks of an executor. It decides only where tasks run, so it cannot change a result."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

# How many more times a task is tried when the process that runs it dies.
RETRIES = 3

# Told how many more bytes of its input a task has got through.
Advance: TypeAlias = Callable[[int], None]
# A warning in a form that pickles: its class and its message.
Notice: TypeAlias = tuple[type[Warning], str]


@dataclass(frozen=True)
class Task:
    """The call `function(job, argument, advance)`. It pickles, and so does its result."""

    function: Callable[[Any, Any, Advance], Any]
    argument: Any
    label: str
    # What its calls of `advance` add up to.
    size: int = 0


class Executor(ABC):
    """Runs the tasks of one `job`, which a worker should be sent only once.

    `num_proc` and `address` are the options of `run`.
    """

    # Whether tasks may run in other processes, each with a copy of the steps.
    is_parallel = True

    def __init__(self, job: Any, num_proc: int | None, address: str | None) -> None:
        self.job, self.num_proc, self.address = job, num_proc, address
        self._warned: set[Notice] = set()

    @abstractmethod
    def map(self, tasks: Sequence[Task], advance: Advance) -> list[Any]:
        """Every task's result, in order. The first failure stops them all."""

    @abstractmethod
    def close(self) -> None:
        """Stop all workers. None may write once this returns."""

    def repeat_warnings(self, notices: Sequence[Notice]) -> None:
        """Give the workers' warnings in this process, each only once."""
        for notice in notices:
            if notice not in self._warned:
                self._warned.add(notice)
                warnings.warn(notice[1], notice[0], stacklevel=2)


@contextmanager
def collecting_warnings() -> Iterator[list[Notice]]:
    """Gather a worker's warnings, for `repeat_warnings`. The list is filled on leaving."""
    notices: list[Notice] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        yield notices
    notices.extend((warning.category, str(warning.message)) for warning in caught)
