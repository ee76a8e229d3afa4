"""The cache's hot loop: looking up short spans. Those it skips go on to new_spans.py.

It reads only a span's own bucket, which it has prefetched, and so never waits for memory. Common
spans come early, and find room there.
"""

from arrowtok.kernels.cache.span_keys import SHORT, key_format, short_key
from arrowtok.kernels.cache.span_table import (
    BELOW_COUNT,
    IN_ARENA,
    INLINE_VALUES,
    SLOT_WORDS,
    home_slot,
)
from arrowtok.kernels.runtime.intrinsics import (
    choose,
    copy,
    count_ones,
    get,
    load_published,
    lowest_one,
    prefetch,
    put,
    store_word,
)
from arrowtok.kernels.runtime.jit import inlined, kernel
from arrowtok.kernels.runtime.types import Bytes, Ids, Positions
from arrowtok.kernels.runtime.vectors import BLOCK

# The columns of `skipped`. `PLACE` is how many values were gathered before the span.
START, END, TAG, PLACE = range(4)
SKIPPED_COLUMNS = 4
# A flag in the tag of a span that may be in the table: it is long, its bucket is full, or its
# values did not fit `out`.
MAY_BE_STORED = 4
# The columns of `pending` after the key's two: where a span's values are, and how many.
SOURCE, COUNT = 2, 3
PENDING_COLUMNS = 4

_BLOCKS = 8
_EDGES_AT_ONCE = 16
_CAPACITY = _BLOCKS * BLOCK + _EDGES_AT_ONCE + 8
# `group` is scratch for the spans of `_BLOCKS` blocks, small enough for the L1 cache. Its sections
# hold each span's start, format, home slot and two key words.
_EDGES, _FORMATS, _HOMES, _FIRSTS, _SECONDS, GROUP_WORDS = range(0, 6 * _CAPACITY, _CAPACITY)
# Sections reused once read. "Late" values are in the arena: prefetched first, and copied later.
_PLACES, _LATE_SLOTS, _LATE_PLACES = _HOMES, _FIRSTS, _SECONDS


@kernel
def gather(
    text: Bytes,
    marks: Positions,
    firsts: Positions,
    first_tags: Bytes,
    tag: int,
    slots: Positions,
    arena_values: Ids,
    group: Positions,
    out: Ids,
    bounds: Positions,
    skipped: Ids,
) -> int:
    """Write the values of known short spans to `out`, and list and count the `skipped` ones.

    Spans have `tag`, except that each string's first takes its entry of `first_tags`, if any. `out`
    holds `INLINE_VALUES` for each span. `firsts` comes as the number of spans before each string
    and becomes the number of skipped ones; `bounds` gets the number of values before each string.
    """
    written = skips = string = done = group[_EDGES] = 0
    for block in range(0, len(marks), _BLOCKS):
        count = _list_spans(marks, block, tag, group)
        stop = string
        while stop < len(firsts) and get(firsts, stop) < done + count:
            if len(first_tags):  # Empty strings share the span, and come earlier.
                _set_shape(group, get(firsts, stop) - done, get(first_tags, stop))
            stop += 1
        _prefetch_slots(text, slots, group, count)
        skip, late = skips, 0
        for index in range(count):
            first, second = get(group, _FIRSTS + index), get(group, _SECONDS + index)
            home = get(group, _HOMES + index)
            slot = choose(get(slots, home) == first, home, home + SLOT_WORDS)
            found = load_published(slots, slot + 1) ^ second | get(slots, slot) ^ first == 0
            upper = get(slots, slot + 3)
            put(group, _PLACES + index, written)
            if found and upper < IN_ARENA:
                store_word(out, written, get(slots, slot + 2))
                store_word(out, written + 2, upper & BELOW_COUNT)
                written += upper >> 56
            elif found and written + upper - IN_ARENA <= INLINE_VALUES * (done + index):
                prefetch(arena_values, get(slots, slot + 2))
                put(group, _LATE_SLOTS + late, slot)
                put(group, _LATE_PLACES + late, written)
                written, late = written + upper - IN_ARENA, late + 1
            else:
                in_doubt = found | (get(slots, home + SLOT_WORDS + 1) != 0)
                _skip(group, index, written, in_doubt, skipped, skips)
                skips += 1
        _copy_late(slots, arena_values, group, late, out)
        while string < stop:
            index = get(firsts, string) - done
            while skip < skips and skipped[skip, START] < get(group, _EDGES + index):
                skip += 1
            bounds[string], firsts[string] = get(group, _PLACES + index), skip
            string += 1
        group[_EDGES], done = get(group, _EDGES + count), done + count
    for empty in range(string, len(firsts)):
        bounds[empty], firsts[empty] = written, skips
    return skips


@inlined
def _list_spans(marks: Positions, first_block: int, tag: int, group: Positions) -> int:
    """Turn the marks of `_BLOCKS` blocks into span edges and shapes in `group`. Counts them."""
    count = 0
    for block in range(first_block, min(first_block + _BLOCKS, len(marks))):
        bits = get(marks, block)
        total = count + count_ones(bits)
        # Writing a fixed number, some of them for nothing, spares a mispredicted branch per block.
        while count < total:
            for lane in range(_EDGES_AT_ONCE):
                put(group, _EDGES + count + 1 + lane, block * BLOCK + lowest_one(bits) + 1)
                bits &= bits - 1
            count += _EDGES_AT_ONCE
        count = total
    for index in range(count):  # A loop of its own, which can use vectors.
        _set_shape(group, index, tag)
    return count


@inlined
def _set_shape(group: Positions, index: int, tag: int) -> None:
    length = get(group, _EDGES + index + 1) - get(group, _EDGES + index)
    put(group, _FORMATS + index, key_format(length, tag))


@inlined
def _prefetch_slots(text: Bytes, slots: Positions, group: Positions, count: int) -> None:
    """Note each span's key and home slot in `group`, and prefetch that slot."""
    for index in range(count):
        first, second = short_key(text, get(group, _EDGES + index), get(group, _FORMATS + index))
        home = home_slot(slots, first, second)
        prefetch(slots, home)
        put(group, _HOMES + index, home)
        put(group, _FIRSTS + index, first)
        put(group, _SECONDS + index, second)


@inlined
def _copy_late(slots: Positions, arena_values: Ids, group: Positions, count: int, out: Ids) -> None:
    for late in range(count):
        slot, place = get(group, _LATE_SLOTS + late), get(group, _LATE_PLACES + late)
        copy(out, place, arena_values, get(slots, slot + 2), get(slots, slot + 3) - IN_ARENA)


@inlined
def _skip(
    group: Positions, index: int, written: int, in_doubt: bool, skipped: Ids, row: int
) -> None:
    format = get(group, _FORMATS + index)
    tag = format >> 4 | MAY_BE_STORED * (in_doubt | (format & SHORT == 0))
    put(skipped, SKIPPED_COLUMNS * row + START, get(group, _EDGES + index))
    put(skipped, SKIPPED_COLUMNS * row + END, get(group, _EDGES + index + 1))
    put(skipped, SKIPPED_COLUMNS * row + TAG, tag)
    put(skipped, SKIPPED_COLUMNS * row + PLACE, written)
