"""The characters, and runs of characters, at the ends of ranges of text."""

from arrowtok.kernels.runtime.jit import inlined, kernel
from arrowtok.kernels.runtime.types import Bytes, Flags, Positions
from arrowtok.kernels.text.utf8 import code_before, previous_character, read_character


@kernel
def edge_characters(
    data: Bytes, starts: Positions, ends: Positions, firsts: Positions, lasts: Positions
) -> None:
    """The first and last code point of each piece; -1 for an empty one."""
    for piece in range(len(starts)):
        firsts[piece] = lasts[piece] = -1
        if starts[piece] < ends[piece]:
            firsts[piece] = read_character(data, starts[piece])[0]
            lasts[piece] = code_before(data, ends[piece])


@inlined
def run_start(members: Flags, data: Bytes, start: int, at: int) -> int:
    """Where the run of `members` that ends at `at` starts."""
    while at > start and members[code_before(data, at)]:
        at = previous_character(data, at)
    return at


@inlined
def run_end(members: Flags, data: Bytes, at: int, end: int) -> int:
    """Where the run of `members` that starts at `at` ends."""
    while at < end and members[read_character(data, at)[0]]:
        at = read_character(data, at)[1]
    return at
