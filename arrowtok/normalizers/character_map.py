"""Rewrites that treat each character on its own, as tables that one kernel runs."""

import numpy as np

from arrowtok.core.columns.buffers import bounds_from
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.rewriting import rewrite, utf8
from arrowtok.core.unicode.classes import CODE_POINTS
from arrowtok.core.unicode.mappings import Mapping
from arrowtok.kernels.runtime.types import Flags, Positions
from arrowtok.kernels.text.character_map import (
    LENGTH_MASK,
    MAPPED,
    NOT_PLAIN,
    START_SHIFT,
    WATCHED,
    map_characters,
)


def spell(codes: Positions, bounds: Positions | None = None) -> Pieces:
    """Turn code points into text: one piece for each, or for each range between `bounds`."""
    data = utf8(codes.astype("<u4").tobytes().decode("utf-32-le"))
    offsets = bounds_from(1 + np.searchsorted([0x80, 0x800, 0x10000], codes, "right"))
    if bounds is not None:
        offsets = offsets[bounds]
    return Pieces.whole(data, offsets[:-1], offsets[1:], np.zeros(len(offsets) - 1, np.uint8))


class CharacterMap:
    """A table that turns `codes[i]` into piece `i` of `results`, and leaves other characters alone.

    `watched` flags the codes whose presence `watching` reports.
    """

    def __init__(self, codes: Positions, results: Pieces, watched: Flags | None = None) -> None:
        self.codes, self.replacements = codes, results.data
        # Pages of zeros that are never written take no memory.
        self.entries = np.zeros(CODE_POINTS, np.int32)
        flags = MAPPED if watched is None else MAPPED | WATCHED * watched
        self.entries[codes] = results.starts << START_SHIFT | flags | results.ends - results.starts

        # The kernel's fast path: the ASCII bytes that stay, or become one other byte.
        ascii_entries = self.entries[:0x80]
        self._plain = np.full(256, NOT_PLAIN, np.uint8)
        kept = np.flatnonzero(ascii_entries == 0)
        swapped = np.flatnonzero(ascii_entries & (WATCHED | LENGTH_MASK) == 1)
        self._plain[kept] = kept
        self._plain[swapped] = self.replacements[ascii_entries[swapped] >> START_SHIFT]

    @classmethod
    def of(cls, mapping: Mapping) -> "CharacterMap":
        return cls(mapping.codes, spell(mapping.results, mapping.bounds))

    def __call__(self, pieces: Pieces) -> Pieces:
        return self.watching(pieces)[0]

    def watching(self, pieces: Pieces) -> tuple[Pieces, bool]:
        """Rewrite `pieces`, and say whether they held any watched character."""
        met = np.zeros(1, np.bool_)
        result = rewrite(pieces, map_characters, self._plain, self.entries, self.replacements, met)
        return result, bool(met[0])
