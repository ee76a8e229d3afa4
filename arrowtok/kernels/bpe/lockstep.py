"""Merging many short words in lockstep.

One word's merges wait on each other, and each on a look-up. Making one merge in each of many words,
in loops without branches, lets the processor overlap those waits. Symbols stay where they are, each
in a vector lane, and a bit mask says which of a word's lanes still hold one.
"""

from typing import NamedTuple

from arrowtok.kernels.bpe.pair_table import PairTable, hash_pair, read_merge, slot_of
from arrowtok.kernels.runtime.intrinsics import choose, get, highest_one, lowest_one, prefetch, put
from arrowtok.kernels.runtime.jit import inlined, subroutine
from arrowtok.kernels.runtime.types import Ids, Positions
from arrowtok.kernels.runtime.vectors import FEW_LANES, LANES, least_of_few_lanes, least_of_lanes

# How many words are merged together.
WORDS = 256
# A pair's priority is `rank * LANES + lane`, least first. It must fit 31 bits.
MOST_RANKS = (1 << 31) // LANES - 1
# In place of a symbol that was merged into the one before it.
GONE = -1

_NEVER = MOST_RANKS * LANES


class LockstepScratch(NamedTuple):
    """Scratch for `merge_words`. The first two have an entry for each symbol, and `LANES` more."""

    # Of the pair that starts at a symbol: `rank * LANES`, and what it would make.
    priorities: Ids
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
def rank_all(symbols: Ids, scratch: LockstepScratch, table: PairTable) -> None:
    """Look up each symbol with the next, whether or not that is in the same word."""
    for first in range(0, len(symbols) - 1, 2 * WORDS):
        count = min(2 * WORDS, len(symbols) - 1 - first)
        for index in range(count):
            place = first + index
            put(scratch.changed, index, place)
            put(scratch.hashes, index, hash_pair(get(symbols, place), get(symbols, place + 1)))
        _rank_changed(scratch, table, count)


@subroutine
def merge_words(
    symbols: Ids, bounds: Positions, scratch: LockstepScratch, table: PairTable, wide: bool
) -> None:
    """Fully merge those of the words that have 17 to 64 symbols if `wide`, or else 2 to 16."""
    least, most = (FEW_LANES + 1, LANES) if wide else (2, FEW_LANES)
    count = 0
    for word in range(len(bounds) - 1):
        start, size = get(bounds, word) - bounds[0], get(bounds, word + 1) - get(bounds, word)
        if size:
            put(scratch.priorities, start + size - 1, _NEVER)
        put(scratch.starts, count, start)
        put(scratch.alive, count, ~(-2 << (size - 1 & LANES - 1)))  # The low `size` bits.
        count += (least <= size) & (size <= most)
    while count:
        count = _choose_pairs(scratch, count, wide)
        _rank_changed(scratch, table, _join_pairs(symbols, scratch, count))


@inlined
def _choose_pairs(scratch: LockstepScratch, count: int, wide: bool) -> int:
    """Find each word's next pair, drop the words that have none, and count the rest."""
    unfinished = 0
    for word in range(count):
        start, alive = get(scratch.starts, word), get(scratch.alive, word)
        if wide:
            priority = least_of_lanes(scratch.priorities, start, alive)
        else:
            priority = least_of_few_lanes(scratch.priorities, start, alive)
        put(scratch.starts, unfinished, start)
        put(scratch.alive, unfinished, alive)
        put(scratch.lanes, unfinished, priority & LANES - 1)
        unfinished += priority < _NEVER
    return unfinished


@inlined
def _join_pairs(symbols: Ids, scratch: LockstepScratch, count: int) -> int:
    """Merge each word's chosen pair. List the pairs that this makes, and count them."""
    listed = 0
    for word in range(count):
        start, lane = get(scratch.starts, word), get(scratch.lanes, word)
        alive = get(scratch.alive, word)
        earlier, later = alive & ~(-1 << lane), alive & -2 << lane
        gone, made = lowest_one(later), get(scratch.merged, start + lane)
        later ^= 1 << gone
        put(scratch.alive, word, earlier | 1 << lane | later)
        put(symbols, start + lane, made)
        put(symbols, start + gone, GONE)
        put(scratch.priorities, start + lane, _NEVER)
        # A pair that would leave the word is written too, and then overwritten.
        before = start + highest_one(earlier | 1)
        put(scratch.changed, listed, before)
        put(scratch.hashes, listed, hash_pair(get(symbols, before), made))
        listed += earlier != 0
        after = start + choose(later != 0, lowest_one(later), lane)
        put(scratch.changed, listed, start + lane)
        put(scratch.hashes, listed, hash_pair(made, get(symbols, after)))
        listed += later != 0
    return listed


@inlined
def _rank_changed(scratch: LockstepScratch, table: PairTable, count: int) -> None:
    """Look up the pairs listed in `scratch.changed`, and store their ranks and results."""
    for index in range(count):  # In two loops, more look-ups are under way at once.
        slot = slot_of(table, get(scratch.hashes, index))
        prefetch(table.slots, 2 * slot)
        put(scratch.slots, index, slot)
    for index in range(count):
        rank, made = read_merge(table, get(scratch.hashes, index), get(scratch.slots, index))
        put(scratch.priorities, get(scratch.changed, index), min(rank, MOST_RANKS) * LANES)
        put(scratch.merged, get(scratch.changed, index), made)
