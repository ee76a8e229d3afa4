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
    pending: Positions,
    spare: Positions,
    tallies: Positions,
    seen: Ids,
) -> int:
    """Write (start, end, occurrences × length) of each repeat to `found`, and return their number.

    A repeat has 2 to `max_length` characters, and is left out if it is always part of one longer
    one. `cursors` come as the starts of all characters. `found` has a row and `spare` a number for
    each, and `pending` half as many rows of four. `tallies`, zeroed, and `seen` go by code point.
    """
    count, waiting = 0, _push(pending, 0, 0, len(cursors), 0, 0)
    while waiting:
        waiting -= 1
        # These suffixes agree in their first `length` characters, which their cursors have passed.
        low, high = pending[waiting, 0], pending[waiting, 1]
        length, width = pending[waiting, 2], pending[waiting, 3]
        end = cursors[low]
        branches = going_on = 0
        if length < max_length:
            branches, going_on = _tally(data, cursors[low:high], spare, tallies, seen)
        if length >= 2 and (branches > 1 or going_on < high - low):
            found[count, 0], found[count, 1] = end - width, end
            found[count, 2] = (high - low) * length
            count += 1
        for code in seen[:branches]:
            size, tallies[code] = tallies[code], low
            if size > 1:
                wider = width + utf8_width(code)
                waiting = _push(pending, waiting, low, low + size, length + 1, wider)
            low += size
        for packed in spare[:going_on]:
            code = packed & 0x1FFFFF
            cursors[tallies[code]] = packed >> 21
            tallies[code] += 1
        for code in seen[:branches]:
            tallies[code] = 0
    return count


@inlined
def _tally(
    data: Bytes, cursors: Positions, spare: Positions, tallies: Positions, seen: Ids
) -> tuple[int, int]:
    """Read a character at each cursor. Return how many differ, and how many there were."""
    branches = going_on = 0
    for cursor in cursors:
        if byte_at(data, cursor) != WORD_END:
            code, after = read_character(data, cursor)
            if not tallies[code]:
                seen[branches] = code
                branches += 1
            tallies[code] += 1
            spare[going_on] = after << 21 | code
            going_on += 1
    return branches, going_on


@inlined
def _push(pending: Positions, waiting: int, low: int, high: int, length: int, width: int) -> int:
    pending[waiting, 0], pending[waiting, 1] = low, high
    pending[waiting, 2], pending[waiting, 3] = length, width
    return waiting + 1
