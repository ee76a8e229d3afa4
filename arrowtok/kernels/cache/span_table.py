"""A hash table from spans to short lists of int32, which any number of threads read as one writes.

A slot is four words: the key, then either up to four values, with their count in the top byte, or
the place and count of the values in the arena. A long span's bytes lie in the arena just before
its values. A slot is written once, and the second word of its key last, so readers need no lock.
"""

from arrowtok.kernels.cache.span_keys import key_hash, long_length
from arrowtok.kernels.runtime.intrinsics import (
    copy,
    count_ones,
    get,
    load_published,
    load_word,
    prefetch,
    publish,
    put,
    shift_right,
)
from arrowtok.kernels.runtime.jit import inlined, kernel
from arrowtok.kernels.runtime.types import Bytes, Ids, Positions

SLOT_WORDS = 4
# Two slots make a bucket, which is one cache line.
BUCKET_WORDS = 2 * SLOT_WORDS
INLINE_VALUES = 4
# The longest span that is stored, in bytes. Longer ones seldom come again.
LONGEST_KEPT = 512
# The columns of an array of keys.
FIRST, SECOND = range(2)
# A slot's last word is `IN_ARENA + count`, or `count << 56` over two values that this mask keeps.
IN_ARENA = 1 << 62
BELOW_COUNT = (1 << 56) - 1
# How many lookups ahead a slot is prefetched.
AHEAD = 32


@inlined
def home_slot(slots: Positions, first: int, second: int) -> int:
    """The index in `slots` at which probing for a key starts: the first of a bucket."""
    bits = count_ones(len(slots) - 1)
    return shift_right(key_hash(first, second), 64 - bits) & -BUCKET_WORDS  # type: ignore[no-any-return]


@inlined
def probe(slots: Positions, slot: int, first: int, second: int) -> tuple[int, bool]:
    """The slot that holds a key and True, or the empty one where it belongs and False."""
    while True:
        stored = load_published(slots, slot + 1)
        if stored == second and get(slots, slot) == first:
            return slot, True
        if stored == 0:
            return slot, False
        slot = (slot + SLOT_WORDS) & (len(slots) - 1)


@inlined
def look_up(slots: Positions, first: int, second: int) -> tuple[int, bool]:
    """`probe` from the key's home slot."""
    return probe(slots, home_slot(slots, first, second), first, second)


@inlined
def prefetch_home(slots: Positions, keys: Positions, index: int) -> None:
    if index < len(keys):
        home = home_slot(slots, keys[index, FIRST], keys[index, SECOND])
        prefetch(slots, home)
        prefetch(slots, home + BUCKET_WORDS)  # A probe may run on into the next one.


@kernel
def insert(
    text: Bytes,
    starts: Positions,
    keys: Positions,
    values: Ids,
    bounds: Positions,
    slots: Positions,
    arena: Bytes,
    arena_values: Ids,
    free: Positions,
) -> bool:
    """Store new spans, counting down `free` (slots, arena values). False if either ran out."""
    for index in range(len(starts)):
        prefetch_home(slots, keys, index + AHEAD)
        first, second = keys[index, FIRST], keys[index, SECOND]
        slot, found = look_up(slots, first, second)
        start, count = bounds[index], bounds[index + 1] - bounds[index]
        length = long_length(second)
        if found or length > LONGEST_KEPT:
            continue
        inline = not length and _fits_inline(values, start, count)
        needed = 0 if inline else (length + 3) // 4 + count
        if free[0] == 0 or free[1] < needed:
            return False
        if inline:
            slots[slot + 2] = _two_values(values, start, count)
            slots[slot + 3] = _two_values(values, start + 2, count - 2) | count << 56
        else:
            place = len(arena_values) - free[1] + needed - count
            copy(arena, 4 * place - length, text, starts[index], length)
            copy(arena_values, place, values, start, count)
            slots[slot + 2], slots[slot + 3] = place, IN_ARENA + count
        free[0] -= 1
        free[1] -= needed
        slots[slot] = first
        publish(slots, slot + 1, second)
    return True


@inlined
def _fits_inline(values: Ids, start: int, count: int) -> bool:
    return count < INLINE_VALUES or (
        count == INLINE_VALUES and 0 <= get(values, start + 3) < 1 << 24
    )


@inlined
def _two_values(values: Ids, start: int, count: int) -> int:
    if count >= 2:
        return load_word(values, start)  # type: ignore[no-any-return]
    return get(values, start) & 0xFFFFFFFF if count == 1 else 0


@kernel
def rehash(old: Positions, slots: Positions) -> None:
    for source in range(0, len(old), SLOT_WORDS):
        first, second = old[source], old[source + 1]
        if second:
            slot, _ = look_up(slots, first, second)
            for word in range(SLOT_WORDS):
                put(slots, slot + word, get(old, source + word))
