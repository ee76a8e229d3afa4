"""The spans that `gather` skipped: finding long ones, numbering new ones, splicing values in."""

from arrowtok.kernels.cache.span_keys import key_hash, long_length, same_bytes, span_key
from arrowtok.kernels.cache.span_lookup import (
    COUNT,
    END,
    MAY_BE_STORED,
    PENDING_COLUMNS,
    PLACE,
    SOURCE,
    START,
    TAG,
)
from arrowtok.kernels.cache.span_table import (
    AHEAD,
    BELOW_COUNT,
    FIRST,
    IN_ARENA,
    SECOND,
    look_up,
    prefetch_home,
)
from arrowtok.kernels.runtime.intrinsics import copy, count_ones, get, prefetch, put, shift_right
from arrowtok.kernels.runtime.jit import as_int64, inlined, kernel
from arrowtok.kernels.runtime.types import Bytes, Ids, Positions

# The `SOURCE` of values that were in their slot, and now stand where `pending` had their key.
_IN_PLACE_OF_KEY = -1
# So many values are moved at once, without a call, where there is room for any that are too many.
_RUN = 16


@kernel
def number_new_spans(
    text: Bytes,
    skipped: Ids,
    slots: Positions,
    arena: Bytes,
    pending: Positions,
    seen: Ids,
    keys: Positions,
    new: Positions,
    new_tags: Bytes,
) -> tuple[int, int]:
    """Look the skipped spans up in full, and deduplicate those that the table lacks.

    Fills `pending` with a row for each skipped span. A new span's `SOURCE` is its number among the
    distinct ones, which get `keys`, `new_tags`, and a column of `new`: start, end and occurrences.
    `seen` is scratch for a hash table: a power of two, larger than the number of skipped spans.

    Returns the number of distinct new spans, and the number of values found in the table.
    """
    found = _look_up_long_keys(text, skipped, slots, arena, pending)
    for slot in range(len(seen)):
        put(seen, slot, 0)
    count, shift = 0, 64 - count_ones(len(seen) - 1)
    for index in range(len(skipped)):
        if pending[index, COUNT] >= 0:
            continue
        start = as_int64(skipped[index, START])
        first, second = pending[index, FIRST], pending[index, SECOND]
        slot = shift_right(key_hash(first, second), shift)
        while get(seen, slot):
            number = get(seen, slot) - 1
            same_key = keys[number, FIRST] == first and keys[number, SECOND] == second
            if same_key and same_bytes(text, start, text, new[0, number], long_length(second)):
                break
            slot = (slot + 1) & (len(seen) - 1)
        else:
            number, count = count, count + 1
            put(seen, slot, count)
            keys[number, FIRST], keys[number, SECOND] = first, second
            new[0, number], new[1, number], new[2, number] = start, skipped[index, END], 0
            new_tags[number] = skipped[index, TAG] & ~MAY_BE_STORED
        new[2, number] += 1
        pending[index, SOURCE] = number
    return count, found


@inlined
def _look_up_long_keys(
    text: Bytes, skipped: Ids, slots: Positions, arena: Bytes, pending: Positions
) -> int:
    """Look up the skipped spans that may be in the table, and count the values found.

    `pending` gets each span's key and its values' `SOURCE` and `COUNT`, which is -1 for a miss. The
    passes are separate so that each can prefetch: keys, then slots, then the stored bytes.
    """
    for index in range(len(skipped)):
        start, end = as_int64(skipped[index, START]), as_int64(skipped[index, END])
        key = span_key(text, start, end - start, skipped[index, TAG] & ~MAY_BE_STORED)
        pending[index, FIRST], pending[index, SECOND] = key
        pending[index, SOURCE], pending[index, COUNT] = 0, -1
    for index in range(len(skipped)):
        if skipped[min(index + AHEAD, len(skipped) - 1), TAG] & MAY_BE_STORED:
            prefetch_home(slots, pending, index + AHEAD)
        if skipped[index, TAG] & MAY_BE_STORED:
            slot, found = look_up(slots, pending[index, FIRST], pending[index, SECOND])
            lower, upper = get(slots, slot + 2), get(slots, slot + 3)
            if found and upper >= IN_ARENA:
                pending[index, SOURCE], pending[index, COUNT] = lower, upper - IN_ARENA
            elif found:
                pending[index, FIRST], pending[index, SECOND] = lower, upper & BELOW_COUNT
                pending[index, SOURCE], pending[index, COUNT] = _IN_PLACE_OF_KEY, upper >> 56
    total = 0
    for index in range(len(skipped)):
        prefetch(arena, 4 * pending[min(index + AHEAD, len(skipped) - 1), SOURCE] - 8)
        if pending[index, COUNT] >= 0:
            length = long_length(pending[index, SECOND])  # Values have no such bit.
            stored_at = 4 * pending[index, SOURCE] - length
            if same_bytes(text, as_int64(skipped[index, START]), arena, stored_at, length):
                total += pending[index, COUNT]
            else:
                pending[index, COUNT] = -1
    return total


@kernel
def splice(
    gathered: Ids,
    skipped: Ids,
    pending: Positions,
    pending_values: Ids,
    arena_values: Ids,
    new_values: Ids,
    new_bounds: Positions,
    first_skips: Positions,
    out: Ids,
    bounds: Positions,
) -> None:
    """Put the skipped spans' values between the gathered ones, and move `bounds` to match.

    `pending_values` is the memory of `pending`.
    """
    read, added, string = 0, 0, 0
    for index in range(len(skipped) + 1):
        while string < len(bounds) and get(first_skips, string) <= index:
            put(bounds, string, get(bounds, string) + added)
            string += 1
        place = skipped[index, PLACE] if index < len(skipped) else len(gathered)
        _move(out, read + added, gathered, read, place - read)
        read = place
        if index == len(skipped):
            break
        prefetch(arena_values, pending[min(index + 16, len(skipped) - 1), SOURCE])
        source, count = pending[index, SOURCE], pending[index, COUNT]
        if count < 0:
            count = get(new_bounds, source + 1) - get(new_bounds, source)
            _move(out, place + added, new_values, get(new_bounds, source), count)
        elif source == _IN_PLACE_OF_KEY:
            _move(out, place + added, pending_values, 2 * PENDING_COLUMNS * index, count)
        else:
            _move(out, place + added, arena_values, source, count)
        added += count


@inlined
def _move(out: Ids, to: int, source: Ids, start: int, count: int) -> None:
    """`copy`, which may also overwrite what follows in `out`."""
    if (count <= _RUN) & (to + _RUN <= len(out)) & (start + _RUN <= len(source)):
        copy(out, to, source, start, _RUN)
    else:
        copy(out, to, source, start, count)
