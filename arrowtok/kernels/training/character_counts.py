"""How often each character occurs in counted words."""

from arrowtok.kernels.bpe.symbols import PREFIXED, SUFFIXED
from arrowtok.kernels.runtime.jit import kernel
from arrowtok.kernels.runtime.types import Bytes, Positions
from arrowtok.kernels.text.utf8 import read_character


@kernel
def count_characters(
    data: Bytes, starts: Positions, ends: Positions, weights: Positions, counts: Positions
) -> None:
    """Add to `counts[code, form]`, where the form says where in a word the character stands."""
    for word in range(len(starts)):
        position = starts[word]
        while position < ends[word]:
            code, after = read_character(data, position)
            form = PREFIXED * (position > starts[word]) + SUFFIXED * (after == ends[word])
            counts[code, form] += weights[word]
            position = after
