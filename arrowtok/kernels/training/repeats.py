"""Repeated substrings, by sorting suffixes one character at a time."""

from arrowtok.kernels.runtime.jit import inlined, kernel
from arrowtok.kernels.runtime.types import Bytes, Ids, Positions
from arrowtok.kernels.text.utf8 import byte_at, read_character, utf8_width
from arrowtok.kernels.unigram.lattice import WORD_END


@kernel
def find_repeats(
    data: Bytes,
    cursors: Positions,
    max_length: int,
    found: Positions,
    stack: Positions,
    spare: Positions,
    counters: Positions,
    seen: Ids,
) -> int:
    """Write (start, end, occurrences × length) of each repeat to `found`, and return their number.

    A repeat has 2 to `max_length` characters, and is left out if it is always part of one longer
    one. `cursors` come as the starts of all characters. `found` needs a row for each character,
    `spare` a number, and `stack` half as many rows of four. `counters`, zeroed, and `seen` have an
    entry for each code point.
    """
    count, depth = 0, _push(stack, 0, 0, len(cursors), 0, 0)
    while depth:
        depth -= 1
        # These suffixes agree in their first `length` characters, which their cursors have passed.
        low, high = stack[depth, 0], stack[depth, 1]
        length, width = stack[depth, 2], stack[depth, 3]
        end = cursors[low]
        branches = continuing = 0
        if length < max_length:
            branches, continuing = _count_next(data, cursors[low:high], spare, counters, seen)
        if length >= 2 and (branches > 1 or continuing < high - low):
            found[count, 0], found[count, 1] = end - width, end
            found[count, 2] = (high - low) * length
            count += 1
        for code in seen[:branches]:
            size, counters[code] = counters[code], low
            if size > 1:
                wider = width + utf8_width(code)
                depth = _push(stack, depth, low, low + size, length + 1, wider)
            low += size
        for packed in spare[:continuing]:
            code = packed & 0x1FFFFF
            cursors[counters[code]] = packed >> 21
            counters[code] += 1
        for code in seen[:branches]:
            counters[code] = 0
    return count


@inlined
def _count_next(
    data: Bytes, cursors: Positions, spare: Positions, counters: Positions, seen: Ids
) -> tuple[int, int]:
    """Count the character at each cursor. Returns how many distinct ones, and how many in all."""
    branches = continuing = 0
    for cursor in cursors:
        if byte_at(data, cursor) != WORD_END:
            code, after = read_character(data, cursor)
            if not counters[code]:
                seen[branches] = code
                branches += 1
            counters[code] += 1
            spare[continuing] = after << 21 | code
            continuing += 1
    return branches, continuing


@inlined
def _push(stack: Positions, depth: int, low: int, high: int, length: int, width: int) -> int:
    stack[depth, 0], stack[depth, 1] = low, high
    stack[depth, 2], stack[depth, 3] = length, width
    return depth + 1
