"""A hash table from spans to short lists of int32, which any number of threads read as one writes.

A slot is four words: the key, then either up to four values, with their count in the top byte, or
the place and count of the values in the arena. A long span's bytes lie in the arena just before
its values. A slot is written once, and the second word of its key last, so readers need no lock.
"""

from arrowtok.kernels.intrinsics import (
    copy,
    count_ones,
    load_published,
    load_word,
    prefetch,
    publish,
    shift_right,
    store_word,
)
from arrowtok.kernels.jit import inlined, kernel
from arrowtok.kernels.span_keys import (
    key_hash,
    long_length,
    same_bytes,
    shape_of,
    short_key,
    span_key,
)
from arrowtok.kernels.types import Bytes, Ids, Positions
from arrowtok.kernels.vectors import get, put

SLOT_WORDS = 4
INLINE_VALUES = 4
# Longer spans seldom come again.
LONGEST_KEPT = 512
# The columns of the `pending` array, which has a row for each span that needs a second look.
FIRST, SECOND, SOURCE, COUNT = range(4)
PENDING_COLUMNS = 4

_IN_ARENA = 1 << 62
_BELOW_COUNT = (1 << 56) - 1
# How many lookups ahead a slot is prefetched.
_AHEAD = 32
# Scratch for a group of spans: their home slots, and then their keys.
_GROUP = _KEYS = 128
GROUP_WORDS = 3 * _GROUP


@inlined
def _home(slots: Positions, first: int, second: int) -> int:
    bits = count_ones(len(slots) - 1)
    return shift_right(key_hash(first, second), 64 - bits) & -SLOT_WORDS  # type: ignore[no-any-return]


@inlined
def _probe(slots: Positions, slot: int, first: int, second: int) -> tuple[int, bool]:
    """The slot that holds a key and True, or the empty one where it belongs and False."""
    while True:
        stored = load_published(slots, slot + 1)
        if stored == second and get(slots, slot) == first:
            return slot, True
        if stored == 0:
            return slot, False
        slot = (slot + SLOT_WORDS) & (len(slots) - 1)


@kernel
def gather_inline(
    text: Bytes,
    edges: Ids,
    tags: Bytes,
    slots: Positions,
    group: Positions,
    out: Ids,
    places: Ids,
    skipped: Ids,
) -> int:
    """Write the values that lie in slots to `out`, and list the other spans in `skipped`.

    `places[span]` is how much was written before that span. Returns the number skipped.
    """
    written, skips = 0, 0
    for first_span in range(0, len(tags), _GROUP):
        count = min(_GROUP, len(tags) - first_span)
        starts = edges[first_span:]
        _prepare(text, starts, tags[first_span : first_span + count], slots, group)
        for index in range(count):
            put(places, first_span + index, written)
            first, second = get(group, _KEYS + 2 * index), get(group, _KEYS + 2 * index + 1)
            slot, found = _probe(slots, get(group, index), first, second)
            upper = get(slots, slot + 3)
            if found and upper < _IN_ARENA:
                store_word(out, written, get(slots, slot + 2))
                store_word(out, written + 2, upper & _BELOW_COUNT)
                written += upper >> 56
            else:
                put(skipped, skips, first_span + index)
                skips += 1
    places[len(tags)] = written
    return skips


@inlined
def _prepare(text: Bytes, edges: Ids, tags: Bytes, slots: Positions, group: Positions) -> None:
    """Note each span's key and home slot, and start to fetch that."""
    for index in range(len(tags)):  # A loop of its own, which can use vectors.
        put(group, index, shape_of(get(edges, index + 1) - get(edges, index), get(tags, index)))
    for index in range(len(tags)):
        first, second = short_key(text, get(edges, index), get(group, index))
        home = _home(slots, first, second)
        prefetch(slots, home)
        put(group, index, home)
        put(group, _KEYS + 2 * index, first)
        put(group, _KEYS + 2 * index + 1, second)


@kernel
def find_in_arena(
    text: Bytes,
    edges: Ids,
    tags: Bytes,
    skipped: Ids,
    slots: Positions,
    arena: Bytes,
    pending: Positions,
) -> int:
    """Give each skipped span its key, and where its values lie in the arena; a count of -1 if
    they do not. Returns the number of values found."""
    for index in range(len(skipped)):
        span = get(skipped, index)
        start = get(edges, span)
        key = span_key(text, start, get(edges, span + 1) - start, get(tags, span))
        pending[index, FIRST], pending[index, SECOND] = key
    for index in range(len(skipped)):
        _prefetch_home(slots, pending, index + _AHEAD)
        first, second = pending[index, FIRST], pending[index, SECOND]
        slot, found = _probe(slots, _home(slots, first, second), first, second)
        stored = found and get(slots, slot + 3) >= _IN_ARENA
        pending[index, SOURCE] = get(slots, slot + 2) if stored else 0
        pending[index, COUNT] = get(slots, slot + 3) - _IN_ARENA if stored else -1
    total = 0
    for index in range(len(skipped)):
        prefetch(arena, 4 * pending[min(index + _AHEAD, len(skipped) - 1), SOURCE] - 8)
        if pending[index, COUNT] >= 0:
            length = long_length(pending[index, SECOND])
            spelling = 4 * pending[index, SOURCE] - length
            if same_bytes(text, get(edges, get(skipped, index)), arena, spelling, length):
                total += pending[index, COUNT]
            else:
                pending[index, COUNT] = -1
    return total


@inlined
def _prefetch_home(slots: Positions, keys: Positions, index: int) -> None:
    if index < len(keys):
        prefetch(slots, _home(slots, keys[index, FIRST], keys[index, SECOND]))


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
    """Store new spans while `free` (slots, arena values) lasts. Returns whether it did."""
    for index in range(len(starts)):
        _prefetch_home(slots, keys, index + _AHEAD)
        first, second = keys[index, FIRST], keys[index, SECOND]
        slot, found = _probe(slots, _home(slots, first, second), first, second)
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
            slots[slot + 2], slots[slot + 3] = place, _IN_ARENA + count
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
            slot, _ = _probe(slots, _home(slots, first, second), first, second)
            for word in range(SLOT_WORDS):
                put(slots, slot + word, get(old, source + word))
