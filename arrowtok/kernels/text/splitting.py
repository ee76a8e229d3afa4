"""Splitting pieces into smaller ones.

Each kernel writes a column (start, end, parent piece) of `found` for each, and returns the count.
"""

from arrowtok.kernels.runtime.intrinsics import get, put
from arrowtok.kernels.runtime.jit import inlined, kernel
from arrowtok.kernels.runtime.types import Bytes, Flags, Ids, Positions
from arrowtok.kernels.text.utf8 import byte_at, read_character, starts_character

# What `split_by_class` does with a character. The first bit keeps it, the second opens a piece.
DROP, EXTEND, OPEN = 0, 1, 3
ACTION_BITS = 2


@kernel
def split_by_class(
    data: Bytes, starts: Positions, ends: Positions, classes: Bytes, steps: Ids, found: Positions
) -> int:
    """Split with a state machine over classes of characters, which starts in state 0.

    `steps[state + class]` is `next state << ACTION_BITS | action`. To avoid branches, every
    character is written; unwanted writes land in the next column, so `found` needs one to spare.
    """
    count, new_starts, new_ends, parents = 0, found[0], found[1], found[2]
    for piece in range(len(starts)):
        state, position, end = 0, starts[piece], ends[piece]
        while position < end:
            code, after = read_character(data, position)
            step = get(steps, state + get(classes, code))
            put(new_starts, count, position)
            put(parents, count, piece)
            count += step >> 1 & 1
            state = step >> ACTION_BITS
            position = _run_end(data, after, end, classes, steps, state) if step & 1 else after
            put(new_ends, count - (step & 1), position)
    return count


@inlined
def _run_end(data: Bytes, position: int, end: int, classes: Bytes, steps: Ids, state: int) -> int:
    """Skip the characters that extend a piece and leave the state as it is."""
    while position < end:
        code, after = read_character(data, position)
        if get(steps, state + get(classes, code)) != state << ACTION_BITS | EXTEND:
            break
        position = after
    return position


@kernel
def split_at_matches(
    starts: Positions,
    ends: Positions,
    match_starts: Positions,
    match_ends: Positions,
    match_parents: Positions,
    keeps: Flags,
    joins: Flags,
    found: Positions,
) -> int:
    """Split each piece into gaps (kind 0) and matches (kind 1).

    One is kept if `keeps[kind]`, and joined to the one before it if `joins[left kind, right kind]`.
    """
    count = match = 0
    for piece in range(len(starts)):
        position, previous, opens = starts[piece], -1, True
        while True:
            has_match = match < len(match_starts) and match_parents[match] == piece
            end = match_starts[match] if has_match else ends[piece]
            kind = 0
            if end == position:
                if not has_match:
                    break
                kind, end = 1, match_ends[match]
                match += 1
            opens |= previous < 0 or not joins[previous, kind]
            if keeps[kind] and position < end:
                if opens:
                    count = _open(found, count, position, piece)
                found[1, count - 1], opens = end, False
            position, previous = end, kind
    return count


@kernel
def split_by_length(
    data: Bytes, starts: Positions, ends: Positions, length: int, found: Positions
) -> int:
    """Make pieces of `length` characters, and one of what is left."""
    count = 0
    for piece in range(len(starts)):
        remaining = 0
        for position in range(starts[piece], ends[piece]):
            if starts_character(byte_at(data, position)):
                if remaining == 0:
                    count, remaining = _open(found, count, position, piece), length
                remaining -= 1
            found[1, count - 1] = position + 1
    return count


@inlined
def _open(found: Positions, count: int, start: int, parent: int) -> int:
    found[0, count], found[2, count] = start, parent
    return count + 1
