"""SentencePiece's Unigram in two steps, of which the first can be cached."""

import numpy as np
import pyarrow as pa

from arrowtok.core.columns.buffers import allocate
from arrowtok.core.columns.lists import Lists
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.columns.text import text_buffers
from arrowtok.core.cuts import Cuts
from arrowtok.kernels.runtime.types import Ids, TextRanges
from arrowtok.kernels.sentencepiece.drafts import WordScratch, settle_drafts, write_drafts
from arrowtok.kernels.sentencepiece.unigram import Lexicon
from arrowtok.models.segmenting import Segmenter
from arrowtok.models.sentencepiece.unigram import new_lattice
from arrowtok.models.token_buffers import new_buffer

# A first guess at the longest word in doubt, in bytes.
_LONGEST_WORD = 1 << 12


class Drafter:
    """Segments words alone into drafts, and settles a whole text's drafts into the library's ids.

    A text may be cut into words at `cuts`. kernels/sentencepiece/drafts.py describes drafts.
    """

    def __init__(
        self, pieces: pa.LargeStringArray, lexicon: Lexicon, byte_ids: Ids, cuts: Cuts
    ) -> None:
        self.cuts = cuts
        self._lexicon, self._byte_ids = lexicon, byte_ids
        self._spellings = TextRanges(*text_buffers(pieces))
        scores = lexicon.scores.astype(np.float64)
        self._segmenter = Segmenter.of(pieces, scores, scores[lexicon.unknown], lexicon.trie)

    def draft(self, words: Pieces) -> Lists:
        """Each word's draft."""
        text, margins = words.text_ranges(), allocate(len(words), np.float64)
        paths = self._segmenter.segment(text, ranges=True, margins=margins)
        write_drafts(text, self._lexicon, margins, paths)
        return Lists(paths.ids[: paths.bounds[-1]], paths.bounds)

    def settle(self, drafts: Lists) -> Lists:
        """Each text's ids, given the drafts of its words end to end."""
        tables = self._lexicon, self._spellings, self._byte_ids
        longest, spare = _LONGEST_WORD, _LONGEST_WORD + len(drafts.values) // 8
        while True:
            tokens = new_buffer(1, longest, ranges=True)
            scratch = WordScratch(allocate(longest, np.uint8), new_lattice(longest), tokens)
            out = new_buffer(len(drafts.bounds) - 1, len(drafts.values) + spare, ranges=False)
            if settle_drafts(drafts.values, drafts.bounds, *tables, scratch, out):
                return Lists(out.ids[: out.bounds[-1]], out.bounds)
            longest, spare = 4 * longest, 4 * spare
