"""Overlapping the stages of a job: reading ahead of the caller, and writing behind it.

Each stage has a thread, and one item in hand. The caller does the work itself where the process may
use only one thread, and beside a large item, since two of those would take too much memory.
"""

import threading
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue
from typing import Generic, Self, TypeVar

from arrowtok.resources import thread_count

Item = TypeVar("Item")

LARGE_BYTES = 32 << 20
# How long closing waits for a read, which may be stalled.
_PATIENCE_SECONDS = 10


def ahead(items: Iterator[Item], size: Callable[[Item], int]) -> Generator[Item, None, None]:
    """`items`, of which each is made while the one before is in use. `size` gives one's bytes.

    An error is raised in its item's turn. Closing the generator waits for the thread.
    """
    orders: SimpleQueue[Future[Item | None] | None] = SimpleQueue()
    # The garbage collector may close this at any moment, in any thread. Joining a pool's thread
    # takes a lock that the interrupted code may hold, and joining a daemon does not.
    thread = threading.Thread(target=_fetch, args=(items, orders), daemon=True)
    thread.start()
    try:
        item = next(items, None)
        while item is not None:
            coming: Future[Item | None] | None = None
            if _overlaps(size(item)):
                orders.put(coming := Future())
            yield item
            item = next(items, None) if coming is None else coming.result()
    finally:
        orders.put(None)
        if thread is not threading.current_thread():
            thread.join(_PATIENCE_SECONDS)


def _fetch(items: Iterator[Item], orders: SimpleQueue[Future[Item | None] | None]) -> None:
    while order := orders.get():
        try:
            order.set_result(next(items, None))
        except BaseException as error:
            order.set_exception(error)


class Behind(Generic[Item]):
    """Gives items to `consume` in order, each while the caller makes the next.

    An error is raised by the next call. Leaving it as a context manager waits for the thread.
    """

    def __init__(self, consume: Callable[[Item], object], size: Callable[[Item], int]) -> None:
        self._consume, self._size = consume, size
        self._thread = ThreadPoolExecutor(1)
        self._latest: Future[object] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._thread.shutdown()

    def put(self, item: Item) -> None:
        self._wait()
        if _overlaps(self._size(item)):
            self._latest = self._thread.submit(self._consume, item)
        else:
            self._consume(item)

    def finish(self) -> None:
        """Return once every item is consumed, and end the thread."""
        self._wait()
        self._thread.shutdown()

    def _wait(self) -> None:
        if self._latest is not None:
            self._latest.result()


def _overlaps(size: int) -> bool:
    return size < LARGE_BYTES and thread_count() > 1
