"""The memory behind a span cache, within a byte budget."""

import os
import threading
from collections import deque
from typing import NamedTuple

import numpy as np

from arrowtok.core.columns.buffers import zeroed_pages
from arrowtok.core.columns.lists import Lists
from arrowtok.kernels.cache.span_table import SLOT_WORDS, insert, rehash
from arrowtok.kernels.runtime.types import Bytes, Ids, Positions

_SLOT_BYTES = 8 * SLOT_WORDS
_FEWEST_SLOTS = 2
_FIRST_SLOTS = 1 << 12
# Caps the arena, since a budget may be far more than the system will map at once.
_MOST_ARENA_BYTES = 1 << 30
# If more chunks wait to be stored, the oldest is forgotten.
_MOST_WAITING = 64

# One lock for all tables: writes are short, and a forked child has only one lock to renew.
_writing = threading.Lock()


class SpanStorage(NamedTuple):
    """The hash slots and the arena of long entries.

    Append-only, so threads can keep reading an old one after a resize.
    """

    slots: Positions
    arena: Bytes
    arena_values: Ids  # The same memory.
    free: Positions  # How many more slots may be filled, and values put in the arena.
    budget: int


class SpanTable:
    """The hash table from spans to values. It grows up to its budget, then starts again empty."""

    def __init__(self) -> None:
        self._storage = _empty(0)
        self._waiting: deque[tuple[Bytes, Positions, Positions, Lists]] = deque(
            maxlen=_MOST_WAITING
        )

    def storage(self, budget: int) -> SpanStorage:
        """The storage to read from. A change of `budget`, in bytes, empties the table."""
        if self._storage.budget != budget:
            with _writing:
                if self._storage.budget != budget:
                    self._storage = _empty(budget)
        return self._storage

    def add(self, text: Bytes, starts: Positions, keys: Positions, values: Lists) -> None:
        """Store new spans, or leave them to a thread that is storing others. None waits."""
        self._waiting.append((text, starts, keys, values))
        while self._waiting and (lock := _writing).acquire(blocking=False):
            try:
                while self._waiting:
                    self._store(*self._waiting.popleft())
            finally:
                lock.release()

    def _store(self, text: Bytes, starts: Positions, keys: Positions, values: Lists) -> None:
        storage = self._storage = _grown_for(self._storage, len(starts))
        if not insert(text, starts, keys, values.values, values.bounds, *storage[:-1]):
            self._storage = _empty(storage.budget, len(storage.slots) // SLOT_WORDS)


def _empty(budget: int, slots: int = _FIRST_SLOTS) -> SpanStorage:
    # Untouched pages cost nothing, so the arena can have its half of the budget at once.
    arena_values = zeroed_pages(min(budget // 2, _MOST_ARENA_BYTES) // 4, np.int32)
    slots = min(slots, _most_slots(budget))
    free = np.array([_capacity(slots) if budget else 0, len(arena_values)])
    words = zeroed_pages(slots * SLOT_WORDS, np.int64)
    return SpanStorage(words, arena_values.view(np.uint8), arena_values, free, budget)


def _grown_for(storage: SpanStorage, entries: int) -> SpanStorage:
    """`storage`, or a copy with enough slots for `entries` more, as far as the budget allows."""
    slots = old_slots = len(storage.slots) // SLOT_WORDS
    used = _capacity(slots) - storage.free[0]
    while _capacity(slots) < used + entries and slots < _most_slots(storage.budget):
        slots = min(slots * 4, _most_slots(storage.budget))
    if slots == old_slots:
        return storage
    free = np.array([_capacity(slots) - used, storage.free[1]])
    grown = storage._replace(slots=zeroed_pages(slots * SLOT_WORDS, np.int64), free=free)
    rehash(storage.slots, grown.slots)
    return grown


def _capacity(slots: int) -> int:
    """How many of the slots may be filled before probing gets slow."""
    return slots * 3 // 4


def _most_slots(budget: int) -> int:
    """The largest power of two of slots that fits in half the budget."""
    return 1 << (max(budget // 2 // _SLOT_BYTES, _FEWEST_SLOTS).bit_length() - 1)


def _renew_lock() -> None:
    global _writing
    _writing = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)
