"""Building the trie that kernels/vocabulary/trie.py walks."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from arrowtok.core.columns.text import text_buffers
from arrowtok.errors import ArrowtokError
from arrowtok.kernels.runtime.types import Bytes, Ids, Positions
from arrowtok.kernels.vocabulary.trie import BLOCK, MAX_NODES, build_trie


def vocabulary_trie(vocab: Mapping[str, int]) -> Positions:
    """A trie from each token to its id."""
    tokens = pa.array(list(vocab), pa.large_string())
    return trie_of(*text_buffers(tokens), np.fromiter(vocab.values(), np.int32, len(vocab)))


def trie_of(data: Bytes, starts: Positions, ends: Positions, values: Ids) -> Positions:
    """A trie from these ranges of `data` to their values. Of equal keys the last counts."""
    capacity = int((ends - starts).sum()) + 4 * BLOCK
    while True:
        nodes = np.zeros(min(capacity, MAX_NODES), np.int64)
        taken = np.zeros(len(nodes) // 64 + 1, np.int64), np.zeros(len(nodes), np.bool_)
        chains, pending = np.empty(len(starts), np.int64), np.empty((len(starts) + 1, 3), np.int64)
        groups = np.empty((2, BLOCK), np.int64)
        size = build_trie(data, starts, ends, values, nodes, *taken, chains, pending, groups)
        if size >= 0:
            return nodes[:size].copy()
        if capacity >= MAX_NODES:
            raise ArrowtokError(f"The vocabulary is too large: over {MAX_NODES:,} prefixes.")
        capacity *= 2
