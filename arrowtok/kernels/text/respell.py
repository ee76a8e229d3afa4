"""Rewriting text one byte at a time."""

from arrowtok.kernels.runtime.intrinsics import get, store_word
from arrowtok.kernels.runtime.jit import kernel
from arrowtok.kernels.runtime.types import Flags, Positions, TextRanges
from arrowtok.kernels.text.output import Output
from arrowtok.kernels.text.utf8 import SPACE, byte_at

LENGTH_SHIFT = 32
# Each spelling is stored as a whole word, so `out` needs this much room after the text.
SLACK = 8


@kernel
def respell_bytes(text: TextRanges, spaced: Flags, spellings: Positions, out: Output) -> None:
    """Write each byte's spelling: up to four bytes, with their count above `LENGTH_SHIFT`.

    A piece is read as if a space came before it where `spaced`, which may be empty, says so.
    """
    data, written = text.data, 0
    for piece in range(len(text.starts)):
        first = text.starts[piece]
        extra = 1 if len(spaced) and spaced[piece] else 0
        for position in range(first - extra, text.ends[piece]):
            spelling = get(spellings, SPACE if position < first else byte_at(data, position))
            store_word(out.data, written, spelling)
            length = spelling >> LENGTH_SHIFT
            if len(out.sources):
                for index in range(written, written + length):
                    out.sources[index] = max(position, first)
            written += length
        out.bounds[piece + 1] = written
