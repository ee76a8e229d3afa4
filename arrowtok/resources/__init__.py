"""How much of the machine arrowtok may use. Nothing here can change a result."""

import os
import sys
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

import pyarrow as pa

from arrowtok.resources.machine import share
from arrowtok.settings import check_at_least, check_value, strict_options

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass
class Resources:
    """The limits that `configure` sets. This process's are in `current`."""

    num_threads: int | None = None
    cache_bytes: int = 256 << 20
    max_tokenizer_bytes: int = 256 << 20
    max_bytes_per_word: int = 32 << 20


current = Resources()


@strict_options
def configure(
    *,
    num_threads: int | None = None,
    cache_bytes: int | None = None,
    max_tokenizer_bytes: int | None = None,
    max_bytes_per_word: int | None = None,
) -> None:
    """Set how much of the machine this process may use. No result depends on it.

    An option that is left out keeps its value.

    Args:
        num_threads: How many threads one call may use. At first this process's share of the cores,
            or one inside a worker process.
        cache_bytes: The budget of each tokenizer's span cache, at first 256 MiB. 0 turns it off.
        max_tokenizer_bytes: The largest tokenizer file that is loaded, at first 256 MiB.
        max_bytes_per_word: The longest stretch of text without a space that is encoded, at
            first 32 MiB.

    Example:
        >>> arrowtok.configure(max_tokenizer_bytes=1000)
        >>> try:
        ...     Tokenizer.from_file("fixtures/bpe/tokenizer.json")
        ... except ArrowtokError as error:
        ...     print(error)
        Cannot load ...: It is larger than the limit of 1,000 bytes for a tokenizer file. ...
        >>> arrowtok.configure(max_tokenizer_bytes=256 << 20)
    """
    options = (
        ("num_threads", num_threads, 1),
        ("cache_bytes", cache_bytes, 0),
        ("max_tokenizer_bytes", max_tokenizer_bytes, 1),
        ("max_bytes_per_word", max_bytes_per_word, 1),
    )
    for name, value, least in options:
        check_value(name, value, int | None)
        check_at_least(name, value, least)
    for name, value, _ in options:
        if value is not None:
            setattr(current, name, value)


def core_count() -> int:
    """How many cores a job may keep busy with a worker process each, as far as memory allows."""
    return share().workers


def thread_count() -> int:
    """How many threads one call may use."""
    if current.num_threads is not None:
        return current.num_threads
    return 1 if in_worker() else share().threads


def in_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Map `function` over `items` in threads. Of several errors, the earliest item's is raised."""
    if len(items) < 2 or (threads := thread_count()) < 2:
        return [function(item) for item in items]
    results: dict[int, Result] = {}
    failures: dict[int, Exception] = {}
    waiting = iter(range(len(items)))

    def work() -> None:
        for index in waiting:
            try:
                results[index] = function(items[index])
            except Exception as error:
                failures[index] = error
                deque(waiting, maxlen=0)  # Drain the iterator, so no more items start.

    # The caller works too, which saves waking one thread and being woken by it.
    helpers = [_pool(threads - 1).submit(work) for _ in range(min(threads, len(items)) - 1)]
    try:
        work()
    finally:
        deque(waiting, maxlen=0)  # Also after an interrupt.
        started = [helper for helper in helpers if not helper.cancel()]
        wait(started)
    for helper in started:
        helper.result()
    if failures:
        raise failures.pop(min(failures))
    return [results[index] for index in range(len(items))]


def release_memory() -> None:
    """Return freed memory to the system. Arrow's pool, in each thread, and NumPy hold on to it."""
    release = pa.default_memory_pool().release_unused
    helpers = thread_count() - 1
    wait([_pool(helpers).submit(release) for _ in range(helpers)])
    release()
    pa.system_memory_pool().release_unused()


def in_worker() -> bool:
    """Whether this is a worker of a process pool, whose workers already share the cores."""
    pools = (sys.modules.get(name) for name in ("multiprocess", "multiprocessing"))
    return any(pool is not None and pool.parent_process() is not None for pool in pools)


@lru_cache(maxsize=1)  # A worker's share changes. A pool that is dropped ends its threads.
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, thread_name_prefix="arrowtok")


def _forget_threads() -> None:
    """Reset after a fork. The child has none of its parent's threads, and shares the cores."""
    _pool.cache_clear()
    current.num_threads = 1


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_threads)
