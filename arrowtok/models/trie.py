"""Building the trie that kernels/vocabulary/trie.py walks."""

from collections.abc import Mapping

import numpy as np

from arrowtok.errors import ArrowtokError
from arrowtok.kernels.runtime.prepared import prepared
from arrowtok.kernels.runtime.types import Bytes, Ids, Positions
from arrowtok.kernels.vocabulary.trie import BLOCK, MAX_NODES, build_trie
from arrowtok.models.token_table import TokenTable


def vocabulary_trie(vocab: Mapping[str, int]) -> Positions:
    """A trie from each token to its id."""
    return table_trie(TokenTable.of(vocab))


@prepared
def table_trie(table: TokenTable) -> Positions:
    """The same from a table."""
    return trie_of(table.data, table.bounds[:-1], table.bounds[1:], table.ids)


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
