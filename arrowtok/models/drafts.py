"""Unigram in two steps, of which the first can be cached."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from arrowtok.core.columns.buffers import allocate
from arrowtok.core.columns.lists import Lists
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.columns.text import text_buffers
from arrowtok.core.cuts import Cuts
from arrowtok.core.unicode.classes import CODE_POINTS
from arrowtok.kernels.runtime.types import Ids, TextRanges
from arrowtok.kernels.sentencepiece.drafts import (
    CHARACTER_BYTES,
    MOST_IDS,
    WordScratch,
    settle_drafts,
    spells_any,
    write_drafts,
)
from arrowtok.kernels.sentencepiece.unigram import Lattice, Lexicon
from arrowtok.models.segmenting import Segmenter
from arrowtok.models.token_buffers import new_buffer
from arrowtok.models.trie import vocabulary_trie

# A first guess at the longest word in doubt, in bytes.
_LONGEST_WORD = 1 << 12
# No sum of scores up to this overflows.
_LARGEST_SCORE = 1e20
_NO_IDS = np.empty(0, np.int32)


class Drafter:
    """Segments words alone into drafts, and settles a whole text's drafts into ids.

    kernels/sentencepiece/drafts.py describes drafts.

    Args:
        tokens: The spelling of each id.
        lexicon: Their trie and scores.
        cuts: Where a text may be cut into words.
        byte_ids: What an unknown character's bytes become, unless this is empty.
        restarts: Start the running score again at each word that begins with the word marker.
        refused: The tokens that `cuts` ignores. A text that holds one cannot be settled.
    """

    def __init__(
        self,
        tokens: pa.LargeStringArray,
        lexicon: Lexicon,
        cuts: Cuts,
        byte_ids: Ids = _NO_IDS,
        *,
        restarts: bool = False,
        refused: Sequence[str] = (),
    ) -> None:
        self.cuts = cuts
        self._lexicon, self._byte_ids, self._restarts = lexicon, byte_ids, restarts
        self._spellings = TextRanges(*text_buffers(tokens))
        scores = lexicon.scores.astype(np.float64)
        self._segmenter = Segmenter.of(tokens, scores, scores[lexicon.unknown], lexicon.trie)
        self._finds_refused = _finder(tokens, refused) if refused else None

    def draft(self, words: Pieces) -> Lists:
        """Each word's draft."""
        text, margins = words.text_ranges(), allocate(len(words), np.float64)
        paths = self._segmenter.segment(text, ranges=True, margins=margins)
        write_drafts(text, self._lexicon, self._restarts, margins, paths)
        return Lists(paths.ids[: paths.bounds[-1]], paths.bounds)

    def settle(self, drafts: Lists) -> Lists | None:
        """Each text's ids, from its words' drafts end to end. None if any holds a refused token."""
        if self._finds_refused and self._finds_refused(drafts.values):
            return None
        tables = self._lexicon, self._spellings, self._byte_ids
        longest, spare = _LONGEST_WORD, _LONGEST_WORD + len(drafts.values) // 8
        while True:
            lattice = new_lattice(self._lexicon, longest)
            tokens = new_buffer(1, longest, ranges=True)
            scratch = WordScratch(allocate(longest, np.uint8), lattice, tokens)
            out = new_buffer(len(drafts.bounds) - 1, len(drafts.values) + spare, ranges=False)
            if settle_drafts(drafts.values, drafts.bounds, *tables, scratch, out):
                return Lists(out.ids[: out.bounds[-1]], out.bounds)
            longest, spare = 4 * longest, 4 * spare


def _finder(tokens: pa.LargeStringArray, strings: Sequence[str]) -> Callable[[Ids], bool]:
    """The test of whether drafts spell any of `strings`."""
    opens = np.zeros(len(tokens) + CODE_POINTS, np.bool_)
    for first in {string[0] for string in strings}:
        opens[: len(tokens)] |= pc.match_substring(tokens, first).to_numpy(zero_copy_only=False)
        opens[len(tokens) + ord(first)] = True
    spellings, trie = TextRanges(*text_buffers(tokens)), vocabulary_trie(dict.fromkeys(strings, 0))
    longest = max(len(string.encode()) for string in strings)
    room = longest + 2 * int((spellings.ends - spellings.starts).max(initial=CHARACTER_BYTES))
    return lambda drafts: spells_any(
        drafts, spellings, opens, trie, longest, np.empty(room, np.uint8)
    )


def can_draft(scores: NDArray[np.floating]) -> bool:
    """Whether a vocabulary with these scores fits the form of drafts."""
    return len(scores) < MOST_IDS and bool((np.abs(scores) < _LARGEST_SCORE).all())


def new_lattice(lexicon: Lexicon, longest: int) -> Lattice:
    """Scratch for searching words of up to `longest` bytes."""
    best, second = allocate(2 * (longest + 1), lexicon.scores.dtype).reshape(2, -1)
    return Lattice(best, second, allocate(longest + 1, np.int64))
