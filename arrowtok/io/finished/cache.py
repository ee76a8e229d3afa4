"""What this process has lately mapped, fetched or decoded. All datasets share the one cache."""

import os
from collections import OrderedDict
from collections.abc import Callable, Hashable
from threading import Lock
from typing import Any, TypeVar

T = TypeVar("T")

CACHE_BYTES = 512 << 20
# An entry counts as no less, which bounds the number of mapped files, and as no more, so that
# the blocks which are read together fit however large they are.
_LEAST_BYTES, _MOST_BYTES = 64 << 10, 32 << 20


class _Cache:
    """Values by key. Those not used for longest go first."""

    def __init__(self) -> None:
        self._entries: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._lock, self._size = Lock(), 0

    def get(self, key: Hashable, make: Callable[[], T], *, mapped: bool = False) -> T:
        """The value of `key`, made if need be. It counts by its `nbytes`, unless it is `mapped`."""
        with self._lock:
            if key in self._entries:
                self._entries.move_to_end(key)
                return self._entries[key][0]  # type: ignore[no-any-return]
        value = make()
        size = min(max(0 if mapped else getattr(value, "nbytes", 0), _LEAST_BYTES), _MOST_BYTES)
        with self._lock:
            if key not in self._entries:
                self._entries[key] = value, size
                self._size += size
            while self._size > CACHE_BYTES:
                self._size -= self._entries.popitem(last=False)[1][1]
        return value

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
            self._size = 0

    def _after_fork(self) -> None:
        self._lock, self._size = Lock(), sum(size for _, size in self._entries.values())


cache = _Cache()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=cache._after_fork)
