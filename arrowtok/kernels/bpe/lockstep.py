"""Merging many short words in step.

One word's merges wait on each other, and each on a look-up. Taking a turn in each of many words,
in loops without branches, lets the processor overlap those waits. Symbols stay where they are, and
a bit mask says which of a word's lanes still hold one.
"""

from typing import NamedTuple

from arrowtok.kernels.bpe.pair_table import PairTable, hash_pair, read_merge, slot_of
from arrowtok.kernels.runtime.intrinsics import choose, get, highest_one, lowest_one, prefetch, put
from arrowtok.kernels.runtime.jit import inlined, subroutine
from arrowtok.kernels.runtime.types import Ids, Positions
from arrowtok.kernels.runtime.vectors import FEW_LANES, LANES, least_of_few_lanes, least_of_lanes

WORDS = 256
# A pair's turn is `rank * LANES + lane`, which must fit 31 bits.
MOST_RANKS = (1 << 31) // LANES - 1
# In place of a symbol that was merged into the one before it.
GONE = -1

_NEVER = MOST_RANKS * LANES


class Bench(NamedTuple):
    """Scratch. The first two have an entry for each symbol, and `LANES` more."""

    # Of the pair that starts at a symbol: `rank * LANES`, and what it would make.
    turns: Ids
    merged: Ids
    # For each unfinished word: where it starts, its mask, and the lane that merges next.
    starts: Positions
    alive: Positions
    lanes: Positions
    # Up to two for each word: where new pairs start, their hashes, and their slots.
    changed: Positions
    hashes: Positions
    slots: Positions


@inlined
def rank_all(symbols: Ids, bench: Bench, table: PairTable) -> None:
    """Look up each symbol with the next, whether or not that is in the same word."""
    for first in range(0, len(symbols) - 1, 2 * WORDS):
        count = min(2 * WORDS, len(symbols) - 1 - first)
        for index in range(count):
            place = first + index
            put(bench.changed, index, place)
            put(bench.hashes, index, hash_pair(get(symbols, place), get(symbols, place + 1)))
        _rank_changed(bench, table, count)


@subroutine
def merge_words(
    symbols: Ids, bounds: Positions, bench: Bench, table: PairTable, wide: bool
) -> None:
    """Of up to `WORDS` words, finish those that need `LANES`, or else those that need few."""
    least, most = (FEW_LANES + 1, LANES) if wide else (2, FEW_LANES)
    count = 0
    for word in range(len(bounds) - 1):
        start, size = get(bounds, word) - bounds[0], get(bounds, word + 1) - get(bounds, word)
        if size:
            put(bench.turns, start + size - 1, _NEVER)
        put(bench.starts, count, start)
        put(bench.alive, count, ~(-2 << (size - 1 & LANES - 1)))
        count += (least <= size) & (size <= most)
    while count:
        count = _choose_pairs(bench, count, wide)
        _rank_changed(bench, table, _join_pairs(symbols, bench, count))


@inlined
def _choose_pairs(bench: Bench, count: int, wide: bool) -> int:
    """Find each word's next pair, drop the words that have none, and count the rest."""
    going_on = 0
    for word in range(count):
        start, alive = get(bench.starts, word), get(bench.alive, word)
        if wide:
            turn = least_of_lanes(bench.turns, start, alive)
        else:
            turn = least_of_few_lanes(bench.turns, start, alive)
        put(bench.starts, going_on, start)
        put(bench.alive, going_on, alive)
        put(bench.lanes, going_on, turn & LANES - 1)
        going_on += turn < _NEVER
    return going_on


@inlined
def _join_pairs(symbols: Ids, bench: Bench, count: int) -> int:
    """Merge each word's chosen pair. List the pairs that this makes, and count them."""
    listed = 0
    for word in range(count):
        start, lane = get(bench.starts, word), get(bench.lanes, word)
        earlier, later = get(bench.alive, word) & ~(-1 << lane), get(bench.alive, word) & -2 << lane
        gone, made = lowest_one(later), get(bench.merged, start + lane)
        later ^= 1 << gone
        put(bench.alive, word, earlier | 1 << lane | later)
        put(symbols, start + lane, made)
        put(symbols, start + gone, GONE)
        put(bench.turns, start + lane, _NEVER)
        # A pair that would leave the word is written too, and then overwritten.
        before = start + highest_one(earlier | 1)
        put(bench.changed, listed, before)
        put(bench.hashes, listed, hash_pair(get(symbols, before), made))
        listed += earlier != 0
        after = start + choose(later != 0, lowest_one(later), lane)
        put(bench.changed, listed, start + lane)
        put(bench.hashes, listed, hash_pair(made, get(symbols, after)))
        listed += later != 0
    return listed


@inlined
def _rank_changed(bench: Bench, table: PairTable, count: int) -> None:
    for index in range(count):  # In two loops, more look-ups are under way at once.
        slot = slot_of(table, get(bench.hashes, index))
        prefetch(table.slots, 2 * slot)
        put(bench.slots, index, slot)
    for index in range(count):
        rank, made = read_merge(table, get(bench.hashes, index), get(bench.slots, index))
        put(bench.turns, get(bench.changed, index), min(rank, MOST_RANKS) * LANES)
        put(bench.merged, get(bench.changed, index), made)
