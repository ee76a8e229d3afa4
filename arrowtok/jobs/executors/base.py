"""Where tasks run. An executor decides nothing else, so it cannot change a result."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

# Told how many more bytes of its input a task has got through.
Advance: TypeAlias = Callable[[int], None]


@dataclass(frozen=True)
class Task:
    """The call `function(shared, argument, advance)`. A worker is sent `shared` only once."""

    function: Callable[[Any, Any, Advance], Any]
    argument: Any
    label: str
    # What its calls of `advance` add up to.
    size: int = 0


class Executor(Protocol):
    def map(self, tasks: Sequence[Task], advance: Advance) -> list[Any]:
        """Every task's result, in order. The first failure stops them all."""

    def close(self) -> None: ...


class InProcess:
    def __init__(self, shared: Any) -> None:
        self._shared = shared

    def map(self, tasks: Sequence[Task], advance: Advance) -> list[Any]:
        return [task.function(self._shared, task.argument, advance) for task in tasks]

    def close(self) -> None:
        pass


Notice: TypeAlias = tuple[type[Warning], str]


@contextmanager
def collecting_warnings() -> Iterator[list[Notice]]:
    """Gather warnings, for the process that the user watches. The list is filled on leaving."""
    notices: list[Notice] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        yield notices
    notices.extend((warning.category, str(warning.message)) for warning in caught)


class WarningRelay:
    """Repeats the workers' warnings, each only once."""

    def __init__(self) -> None:
        self._seen: set[Notice] = set()

    def repeat(self, notices: Sequence[Notice]) -> None:
        for notice in notices:
            if notice not in self._seen:
                self._seen.add(notice)
                warnings.warn(notice[1], notice[0], stacklevel=2)
