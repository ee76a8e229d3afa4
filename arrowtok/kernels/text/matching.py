"""Searching text with a deterministic automaton over classes of characters."""

from typing import NamedTuple

import numpy as np

from arrowtok.kernels.runtime.jit import kernel, subroutine
from arrowtok.kernels.runtime.types import Bytes, Flags, Ids, Positions, TextRanges
from arrowtok.kernels.text.utf8 import read_character

DEAD, START = 0, 1
# A search that reads this many bytes past its result records its states in `dead_ends`.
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
def find_matches(text: TextRanges, dfa: Dfa, dead_ends: Ids, found: Positions) -> int:
    """Write each match's start, end and piece down a column of `found`, and count them.

    `dead_ends` is scratch with an entry for each byte. Before `recorded_end`, it holds a state from
    which no match follows there, so that a pattern such as "a*b" does not take quadratic time.
    """
    data, starts, ends = text
    classes, rows, accepts, width = dfa
    count = 0
    for piece in range(len(starts)):
        start, end = starts[piece], ends[piece]
        last_end, recorded_end = -1, 0
        while starts[piece] < end:
            state, position, match_end = START * width, start, -1
            while position < end and state != DEAD:
                if position < recorded_end and dead_ends[position] == state:
                    state = DEAD
                    break
                code, after = read_character(data, position)
                entry = np.uint64(state + classes[np.uint64(code)])
                match_end = position if accepts[entry] else match_end
                state, position = rows[entry], after
            if state != DEAD and accepts[state + width - 1]:
                match_end = end

            if position - max(start, match_end) > LONG_OVERSHOOT:
                _record_dead_ends(data, start, position, match_end, dfa, dead_ends)
                recorded_end = max(recorded_end, position)
            if match_end > last_end:
                found[0, count], found[1, count], found[2, count] = start, match_end, piece
                count += 1
                last_end = match_end
            if start == end:
                break
            start = match_end if match_end > start else read_character(data, start)[1]
    return count


@subroutine
def _record_dead_ends(
    data: Bytes, position: int, stop: int, match_end: int, dfa: Dfa, dead_ends: Ids
) -> None:
    """Repeat a search, and record the states that it went through after its last match."""
    state = START * dfa.width
    while position < stop:
        dead_ends[position] = state if position > match_end else DEAD
        code, position = read_character(data, position)
        state = dfa.rows[state + dfa.classes[code]]
