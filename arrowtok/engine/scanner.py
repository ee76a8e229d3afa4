"""Applying a cut rule to text."""

from typing import NamedTuple

import numpy as np

from arrowtok.core.columns.buffers import MAX_OFFSET, allocate
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.cuts import Cuts, Kind, kind_table
from arrowtok.errors import ArrowtokError
from arrowtok.kernels.cache.scan import TEXT_PADDING, mark_span_ends, next_cuts
from arrowtok.kernels.runtime.types import Bytes, Positions
from arrowtok.kernels.runtime.vectors import ASCII_KINDS, BLOCK

# Four values for each byte must still have 32-bit positions.
_MOST_BYTES = MAX_OFFSET // 4
_NO_PLACES = np.empty(0, np.uint8)
_BLANKS = [Kind.SPACE, Kind.NEWLINE, Kind.TAB]


class Spans(NamedTuple):
    """Pieces cut into spans, with their text copied end to end.

    `marks` has a bit set at each span's last byte. Piece `p` starts with span `firsts[p]`.
    """

    text: Bytes
    marks: Positions
    firsts: Positions
    # Each piece's `PlaceInRow`, if they matter.
    places: Bytes


class Scanner:
    """Cuts text into spans by a rule. With `keeps_places`, spans carry their `PlaceInRow`."""

    def __init__(self, cuts: Cuts, *, keeps_places: bool = False) -> None:
        self.cuts = cuts = _useful_cuts(cuts)
        self._keeps_places = keeps_places
        # The rule between ASCII kinds as the bits of one integer, for the vector loop.
        corner = np.packbits(cuts.safe[:ASCII_KINDS, :ASCII_KINDS], axis=1, bitorder="little")
        self._rules = int.from_bytes(corner.tobytes(), "little")

    def spans(self, pieces: Pieces) -> Spans:
        size = pieces.byte_count()
        if size > _MOST_BYTES:
            raise ArrowtokError(f"A segment of {size:,} bytes has no place where it can be cut.")
        text, marks = allocate(size + TEXT_PADDING, np.uint8), allocate(size // BLOCK + 1, np.int64)
        rule = kind_table(), self.cuts.safe, self._rules, self.cuts.before_last_space
        firsts = allocate(len(pieces) + 1, np.int64)
        mark_span_ends(pieces.data, pieces.starts, pieces.ends, *rule, text, marks, firsts)
        places = pieces.places[pieces.owners] if self._keeps_places else _NO_PLACES
        return Spans(text, marks, firsts, places)

    def cuts_after(self, data: Bytes, positions: Positions, ends: Positions) -> Positions:
        """The first cut at or after each position, or the end of its piece."""
        moved = positions.copy()
        next_cuts(data, moved, ends, kind_table(), self.cuts.safe)
        return moved


def _useful_cuts(cuts: Cuts) -> Cuts:
    """Drop the cuts that would make each space a span of its own, which costs a lookup each.

    One space then stays with the word after it, and other whitespace stays in runs.
    """
    if not cuts.safe[_BLANKS, Kind.SPACE].all():
        return cuts
    fewer = cuts - Cuts.between([Kind.SPACE]) - Cuts.between(_BLANKS, _BLANKS)
    return Cuts(fewer.safe, before_last_space=True)
