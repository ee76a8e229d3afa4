"""Searching text with a deterministic automaton over classes of characters.

A state is the position of its row in `rows`, which gives the next state for each class, and in
`accepts`, which says whether a match ends before a character of that class. Rows are `width` long,
and their last entry is for the end of the text.
"""

from typing import NamedTuple

import numpy as np

from arrowtok.kernels.runtime.jit import kernel, subroutine
from arrowtok.kernels.runtime.types import Bytes, Flags, Ids, Positions, TextRanges
from arrowtok.kernels.text.utf8 import read_character

DEAD, START = 0, 1
# A search that reads this many bytes past its result leaves a trail for later ones.
LONG_OVERSHOOT = 64


class Dfa(NamedTuple):
    """A deterministic automaton. A state is the position of its row in `rows` and `accepts`."""

    # The class of every code point.
    classes: Bytes
    # At `state + class`: the next state, and whether a match ends before that character.
    rows: Ids
    accepts: Flags
    # The length of a row. Its last entry stands for the end of the text.
    width: int


@kernel
def find_matches(text: TextRanges, dfa: Dfa, trail: Ids, found: Positions) -> int:
    """Write each match's start, end and piece down a column of `found`, and count them.

    `trail` is scratch with an entry for each byte. Before `trail_end`, it holds a state from which
    no match follows there, so that a pattern such as "a*b" does not take quadratic time.
    """
    data, starts, ends = text
    classes, rows, accepts, width = dfa
    count = 0
    for piece in range(len(starts)):
        start, end = starts[piece], ends[piece]
        last_end, trail_end = -1, 0
        while starts[piece] < end:
            state, position, match_end = START * width, start, -1
            while position < end and state != DEAD:
                if position < trail_end and trail[position] == state:
                    state = DEAD
                    break
                code, after = read_character(data, position)
                entry = np.uint64(state + classes[np.uint64(code)])
                match_end = position if accepts[entry] else match_end
                state, position = rows[entry], after
            if state != DEAD and accepts[state + width - 1]:
                match_end = end

            if position - max(start, match_end) > LONG_OVERSHOOT:
                _leave_trail(data, start, position, match_end, dfa, trail)
                trail_end = max(trail_end, position)
            if match_end > last_end:
                found[0, count], found[1, count], found[2, count] = start, match_end, piece
                count += 1
                last_end = match_end
            if start == end:
                break
            start = match_end if match_end > start else read_character(data, start)[1]
    return count


@subroutine
def _leave_trail(
    data: Bytes, position: int, stop: int, match_end: int, dfa: Dfa, trail: Ids
) -> None:
    state = START * dfa.width
    while position < stop:
        trail[position] = state if position > match_end else DEAD
        code, position = read_character(data, position)
        state = dfa.rows[state + dfa.classes[code]]
