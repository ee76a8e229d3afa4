"""The counts of adjacent symbols that BPE training merges by. The kernels' arrays live here."""

from typing import NamedTuple

import numpy as np

from arrowtok.core.columns.buffers import zeroed_pages
from arrowtok.core.roles import Tokens
from arrowtok.errors import ArrowtokError
from arrowtok.kernels.runtime.types import Positions
from arrowtok.kernels.training.pair_counts import (
    PAIR,
    PLACE,
    PairArrays,
    best_pair,
    count_pairs,
    link_words,
    merge_pair,
    rehash_pairs,
)

# The most symbols in all words. Each can start three pairs over time, and links have 32 bits.
_MAX_PLACES = 2**29
_FIRST_CAPACITY = 64


class Pair(NamedTuple):
    """Two adjacent symbols. `number` is the pair's index in the kernels' arrays."""

    number: int
    left: int
    right: int
    occurrences: int


class PairCounts:
    """The count of each pair of adjacent symbols in `words`, kept up to date through merges.

    `weights` are the words' counts. `lengths` has an entry for every symbol, those yet to be made
    included. Pairs longer than `max_length` are not counted.
    """

    def __init__(
        self, words: Tokens, weights: Positions, lengths: Positions, max_length: int
    ) -> None:
        if len(words.ids) > _MAX_PLACES:
            raise ArrowtokError(
                f"The distinct words have over {_MAX_PLACES:,} characters. Lower max_word_bytes."
            )
        places = zeroed_pages(len(words.ids), PLACE)
        link_words(words.ids, words.bounds, places)
        pairs, used, none = np.empty(0, PAIR), np.zeros(1, np.int64), np.empty(0, np.int32)
        self._arrays = PairArrays(places, weights, lengths, max_length, pairs, used, none, none)
        place = 0
        while place >= 0:
            self._grow()
            place = count_pairs(self._arrays, place)

    def best(self) -> Pair:
        """The commonest pair. Ties go to the lowest left id, and then to the lowest right one."""
        number, key, count = best_pair(self._arrays)
        return Pair(number, key >> 32, key & 0xFFFFFFFF, count)

    def merge(self, pair: Pair, merged: int) -> None:
        """Replace every occurrence of `pair` by the symbol `merged`."""
        lengths = self._arrays.lengths
        if merged >= 0:
            lengths[merged] = lengths[pair.left] + lengths[pair.right]
        while not merge_pair(self._arrays, pair.number, merged):
            self._grow()

    def discard(self, pair: Pair) -> None:
        """Forget `pair` without merging it, so that `best` moves on to another."""
        self.merge(pair, -1)

    def _grow(self) -> None:
        """Double the capacity for pairs. Kernels stop when it is full, and are called again."""
        places, weights, lengths, max_length, old_pairs, used, old_heap, _ = self._arrays
        capacity = max(2 * len(old_pairs), _FIRST_CAPACITY)
        pairs, heap = zeroed_pages(capacity, PAIR), zeroed_pages(capacity, np.int32)
        pairs[: len(old_pairs)], heap[: len(old_heap)] = old_pairs, old_heap
        slots = zeroed_pages(2 * capacity, np.int32)
        slots.fill(-1)
        self._arrays = PairArrays(places, weights, lengths, max_length, pairs, used, heap, slots)
        rehash_pairs(self._arrays)
