"""Where tasks run. A new engine is a module with an `Executor`, and a line in `EXECUTORS`."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from arrowtok.jobs.executors.base import Executor

# By the value of `engine`: the class, which is imported on first use.
EXECUTORS = {"local": "local:LocalExecutor", "ray": "ray:RayExecutor"}


def executor_class(name: str) -> type["Executor"]:
    return resolve_name(f"{__name__}.{EXECUTORS[name]}")  # type: ignore[no-any-return]
