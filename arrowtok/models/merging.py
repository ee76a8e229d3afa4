"""Ranked merges of symbols, whatever file they came from."""

import threading
from dataclasses import dataclass
from typing import cast

import numpy as np

from arrowtok.core.caching import cached_property
from arrowtok.core.columns.buffers import allocate
from arrowtok.core.columns.lists import Lists
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.cuts import KINDS, Cuts, kind_table
from arrowtok.errors import ArrowtokError
from arrowtok.kernels.batch.extents import measure
from arrowtok.kernels.bpe.dropout import merge_with_dropout, seed_pieces
from arrowtok.kernels.bpe.joins import find_joins
from arrowtok.kernels.bpe.lockstep import MOST_RANKS, WORDS, LockstepScratch
from arrowtok.kernels.bpe.merging import find_last_ranks, merge_symbols
from arrowtok.kernels.bpe.pair_table import PairTable, build_pair_table
from arrowtok.kernels.runtime.prepared import prepared
from arrowtok.kernels.runtime.types import Ids, Positions
from arrowtok.kernels.runtime.vectors import LANES
from arrowtok.kernels.vocabulary.token_buffer import TokenBuffer

_PAIRS_PER_BUCKET = 3
_SLOTS_PER_PAIR = 1.2
# Each thread keeps scratch for so many, since making it takes longer than merging them.
_FEW_SYMBOLS = 256
_thread = threading.local()

Scratch = tuple[LockstepScratch, Positions, Positions]


@dataclass(frozen=True, eq=False)
class Merges:
    """A BPE model's merges, over symbols: the numbers that stand for tokens while they merge.

    Low ranks merge first. Ranks may tie, and then the leftmost pair of a word goes first.
    """

    # Three rows: the left symbols, the right ones, and what they make.
    symbols: Ids
    ranks: Ids

    def __post_init__(self) -> None:
        if self.ranks.max(initial=0) >= MOST_RANKS:
            raise ArrowtokError(f"A model with over {MOST_RANKS:,} merges is not supported.")

    @cached_property
    def table(self) -> PairTable:
        """The hash table from a pair of symbols to its merge."""
        return _pair_table(self.symbols, self.ranks)

    def apply(self, buffer: TokenBuffer) -> None:
        """Merge each piece's symbols in place."""
        _, longest, _ = measure(buffer.bounds[:-1], buffer.bounds[1:])
        merge_symbols(buffer, self.table, *merging_scratch(len(buffer.ids), longest))

    def last_ranks(self, words: Lists) -> Ids:
        """The rank of the merge that makes each word one symbol, or -1. It uses `words` up."""
        _, links, tree = merging_scratch(0, words.lengths.max(initial=1))
        ranks = np.empty(len(words.lengths), np.int32)
        find_last_ranks(*words, self.table, links, tree, ranks)
        return ranks

    def apply_with_dropout(self, buffer: TokenBuffer, dropout: float, seeds: Positions) -> None:
        merge_with_dropout(buffer, self.table, links_for(buffer), dropout, seeds)

    def cuts(self, character_symbols: Ids, fallbacks: Ids) -> Cuts:
        """The boundaries that no merge crosses.

        Words start as `character_symbols[code]`, or where that is -1 as any of `fallbacks`.
        """
        codes = np.flatnonzero(character_symbols >= 0)
        known = (self.symbols, character_symbols, fallbacks)
        kinds = np.zeros(max(each.max(initial=0) for each in known) + 1, np.int64)
        bits = 1 << kind_table()[codes].astype(np.int64)
        np.bitwise_or.at(kinds, character_symbols[codes], bits)
        kinds[fallbacks] = -1
        joins = np.zeros(KINDS, np.int64)
        find_joins(self.symbols, kinds, kinds.copy(), joins)
        return Cuts(joins[:, None] >> np.arange(KINDS) & 1 == 0)


def merging_scratch(symbols: int, longest: int) -> Scratch:
    """The scratch of `merge_symbols`, for so many symbols in all and in the longest word."""
    if max(symbols, longest) > _FEW_SYMBOLS:
        return _new_scratch(symbols, longest)
    if not hasattr(_thread, "scratch"):
        _thread.scratch = _new_scratch(_FEW_SYMBOLS, _FEW_SYMBOLS)
    return cast(Scratch, _thread.scratch)


def _new_scratch(symbols: int, longest: int) -> Scratch:
    by_symbol = allocate(2 * (symbols + LANES), np.int32).reshape(2, -1)
    lockstep = LockstepScratch(*by_symbol, *np.empty((6, 2 * WORDS), np.int64))
    links = allocate(3 * longest, np.int64).reshape(3, longest)
    return lockstep, links, allocate(4 * longest, np.int64)


@prepared
def _pair_table(symbols: Ids, ranks: Ids) -> PairTable:
    count = len(ranks)
    buckets, slots = count // _PAIRS_PER_BUCKET + 1, int(count * _SLOTS_PER_PAIR) + 16
    table = PairTable(np.zeros(buckets, np.int32), np.full(2 * slots, -1, np.int64))
    scratch = np.zeros((2, buckets), np.int64), np.empty((2, count), np.int64)
    build_pair_table(symbols, ranks, table, *scratch, np.zeros(slots, np.bool_))
    return table


def links_for(buffer: TokenBuffer) -> Positions:
    """Scratch for merging the longest word of `buffer` as a linked list."""
    _, longest, _ = measure(buffer.bounds[:-1], buffer.bounds[1:])
    return allocate(3 * longest, np.int64).reshape(3, longest)


def text_seeds(pieces: Pieces, seed: int) -> Positions:
    """A seed for each piece, made from `seed` and the text, so that batching changes nothing."""
    seeds = allocate(len(pieces), np.int64)
    seed_pieces(pieces.data, pieces.starts, pieces.ends, pieces.owners, seed % 2**63, seeds)
    return seeds
