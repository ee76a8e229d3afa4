"""Segmenting words by their tokens' scores."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from arrowtok.core.columns.buffers import allocate
from arrowtok.core.columns.text import text_buffers
from arrowtok.kernels.batch.extents import measure
from arrowtok.kernels.runtime.types import Bytes, Floats, Positions
from arrowtok.kernels.unigram.lattice import WINDOW, EdgeScratch
from arrowtok.kernels.unigram.viterbi import GROUP_BYTES, PathScratch, best_paths
from arrowtok.kernels.vocabulary.token_buffer import TokenBuffer
from arrowtok.models.token_buffers import new_buffer
from arrowtok.models.trie import trie_of

_NO_MARGINS = np.empty(0)


@dataclass(frozen=True, eq=False)
class Segmenter:
    """Splits words into the tokens with the highest total score, by the Viterbi algorithm."""

    trie: Positions
    # The score of an unknown character, and then that of each token.
    scores: Floats
    # How many tokens can start at one position, at most.
    most_edges_per_place: int

    @classmethod
    def of(
        cls,
        tokens: pa.LargeStringArray,
        scores: Floats,
        unknown_score: float,
        trie: Positions | None = None,
    ) -> Self:
        """The segmenter into `tokens`, or into those of them that `trie` has."""
        data, starts, ends = text_buffers(tokens)
        if trie is None:
            trie = trie_of(data, starts, ends, np.arange(len(tokens), dtype=np.int32))
        return cls(trie, np.append(unknown_score, scores), len(np.unique(ends - starts)) + 1)

    def segment(
        self,
        text: tuple[Bytes, Positions, Positions],
        *,
        ranges: bool = False,
        margins: Floats = _NO_MARGINS,
    ) -> TokenBuffer:
        """The best tokens for each range of `text`. A character that is no token is `UNKNOWN`.

        `margins` is filled with how far each range's best path is ahead of any other.
        """
        data, starts, ends = text
        size, longest, _ = measure(starts, ends)
        buffer, places = new_buffer(len(starts), size, ranges=ranges), GROUP_BYTES + longest + 2
        group = PathScratch(
            text=allocate(places, np.uint8),
            totals=allocate(places, np.float64),
            steps=allocate(places, np.int64),
            runners_up=allocate(places if len(margins) else 0, np.float64),
        )
        edges = allocate(2 * (WINDOW * self.most_edges_per_place + 1), np.int64).reshape(2, -1)
        walks = EdgeScratch(*np.empty((3, WINDOW), np.int64), *edges)
        best_paths(data, starts, ends, self.trie, self.scores, group, walks, buffer, margins)
        return buffer
