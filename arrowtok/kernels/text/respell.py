"""Replacing each byte by one to four others, as the byte-level alphabet does."""

from arrowtok.kernels.runtime.intrinsics import get, store_word
from arrowtok.kernels.runtime.jit import kernel
from arrowtok.kernels.runtime.types import Flags, Positions, TextRanges
from arrowtok.kernels.text.output import NewText
from arrowtok.kernels.text.utf8 import SPACE, byte_at

LENGTH_SHIFT = 32
# Each spelling is stored with one 8-byte write, so `out` needs this many spare bytes.
SLACK = 8


@kernel
def respell_bytes(text: TextRanges, spaced: Flags, spellings: Positions, out: NewText) -> None:
    """Write `spellings[byte]` for each byte: up to four bytes, and their count above LENGTH_SHIFT.

    Pieces flagged in `spaced`, which may be empty, first gain a space. `out` must be large enough.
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
