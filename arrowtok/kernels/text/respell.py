"""Rewriting text one byte at a time."""

from arrowtok.kernels.runtime.intrinsics import get, store_word
from arrowtok.kernels.runtime.jit import kernel
from arrowtok.kernels.runtime.types import Bytes, Flags, Positions
from arrowtok.kernels.text.utf8 import byte_at

SPACE = 0x20
LENGTH_SHIFT = 32
# Each spelling is stored as a whole word, so `out` needs this much room after the text.
SLACK = 8


@kernel
def respell_bytes(
    data: Bytes,
    starts: Positions,
    ends: Positions,
    spaced: Flags,
    spellings: Positions,
    out: Bytes,
    bounds: Positions,
    sources: Positions,
) -> None:
    """Write each byte's spelling: up to four bytes, with their count above `LENGTH_SHIFT`.

    A piece is read as if a space came before it where `spaced`, which may be empty, says so.
    """
    written = 0
    for piece in range(len(starts)):
        bounds[piece] = written
        first = starts[piece]
        extra = 1 if len(spaced) and spaced[piece] else 0
        for position in range(first - extra, ends[piece]):
            spelling = get(spellings, SPACE if position < first else byte_at(data, position))
            store_word(out, written, spelling)
            length = spelling >> LENGTH_SHIFT
            if len(sources):
                for index in range(written, written + length):
                    sources[index] = max(position, first)
            written += length
    bounds[len(starts)] = written
