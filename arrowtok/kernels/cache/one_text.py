"""Looking up the spans of one short text, in a single plain pass."""

from arrowtok.kernels.cache.span_keys import long_length, same_bytes, span_key
from arrowtok.kernels.cache.span_table import (
    BELOW_COUNT,
    FIRST,
    IN_ARENA,
    INLINE_VALUES,
    SECOND,
    look_up,
)
from arrowtok.kernels.runtime.intrinsics import copy, get, lowest_one, store_word
from arrowtok.kernels.runtime.jit import brief_kernel
from arrowtok.kernels.runtime.types import Bytes, Ids, Positions
from arrowtok.kernels.runtime.vectors import BLOCK

# What `out` has in the place of a new span's ids.
NEW = -1


@brief_kernel
def look_up_spans(
    text: Bytes,
    marks: Positions,
    first_tag: int,
    tag: int,
    slots: Positions,
    arena: Bytes,
    arena_values: Ids,
    out: Ids,
    ranges: Positions,
    keys: Positions,
    tags: Bytes,
) -> tuple[int, int]:
    """Write each known span's ids to `out`, and for each other one `NEW`, its range, key and tag.

    Returns how many values and how many new spans there are, or (-1, 0) if `out` is too small.
    """
    written = new = start = 0
    for block in range(len(marks)):
        bits = get(marks, block)
        while bits:
            end, bits = block * BLOCK + lowest_one(bits) + 1, bits & bits - 1
            own_tag = tag if start else first_tag
            first, second = span_key(text, start, end - start, own_tag)
            slot, found = look_up(slots, first, second)
            lower, upper = get(slots, slot + 2), get(slots, slot + 3)
            stored = upper - IN_ARENA if found and upper >= IN_ARENA else 0
            if written + max(stored, INLINE_VALUES) > len(out):
                return -1, 0
            length = long_length(second)
            if found and upper < IN_ARENA:
                store_word(out, written, lower)
                store_word(out, written + 2, upper & BELOW_COUNT)
                written += upper >> 56
            elif found and same_bytes(text, start, arena, 4 * lower - length, length):
                copy(out, written, arena_values, lower, stored)
                written += stored
            else:
                out[written], ranges[0, new], ranges[1, new] = NEW, start, end
                keys[new, FIRST], keys[new, SECOND], tags[new] = first, second, own_tag
                written, new = written + 1, new + 1
            start = end
    return written, new
