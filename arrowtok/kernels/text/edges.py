"""The characters at the ends of pieces."""

from arrowtok.kernels.runtime.jit import kernel
from arrowtok.kernels.runtime.types import Bytes, Positions
from arrowtok.kernels.text.utf8 import code_before, read_character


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
