"""Merging many short words in step.

One word's merges wait on each other, and each on a look-up. Taking a turn in each of many words
lets the processor overlap those waits. A word lies in a row of lanes, between two symbols that
merge with nothing, and a bit mask says which lanes still hold a symbol.
"""

from typing import NamedTuple

from arrowtok.kernels.intrinsics import lowest_one
from arrowtok.kernels.jit import inlined
from arrowtok.kernels.pair_table import PairTable, find_merge
from arrowtok.kernels.token_room import TokenRoom
from arrowtok.kernels.types import Ids, Positions
from arrowtok.kernels.vectors import LANES, get, highest_one, least_of_lanes, put

WORDS = 32
MOST_SYMBOLS = LANES - 2
# A pair's turn is `rank * LANES + lane`, which must fit 31 bits.
MOST_RANKS = (1 << 31) // LANES - 1

_NEVER = MOST_RANKS * LANES
_WALL = (1 << 31) - 1


class Bench(NamedTuple):
    """Scratch. The first three have `LANES` entries for each word; the others have one."""

    symbols: Ids
    merged: Ids
    turns: Ids
    alive: Positions
    unfinished: Positions


@inlined
def lay_out(bench: Bench, table: PairTable, word: int, ids: Ids, start: int, count: int) -> None:
    row = word * LANES
    for lane in range(LANES):
        put(bench.turns, row + lane, _NEVER)
    left = get(ids, start)
    put(bench.symbols, row, _WALL)
    for lane in range(1, count):
        right = get(ids, start + lane)
        put(bench.symbols, row + lane, left)
        _rank(bench, table, row, lane, left, right)
        left = right
    put(bench.symbols, row + count, left)
    put(bench.symbols, row + count + 1, _WALL)
    put(bench.alive, word, (2 << count + 1) - 1)


@inlined
def merge_all(bench: Bench, table: PairTable, count: int) -> None:
    """Finish the first `count` words of `unfinished`."""
    while count:
        going_on = 0
        for index in range(count):
            word = get(bench.unfinished, index)
            turn = least_of_lanes(bench.turns, word * LANES)
            if turn < _NEVER:
                _merge(bench, table, word, turn & LANES - 1)
                put(bench.unfinished, going_on, word)
                going_on += 1
        count = going_on


@inlined
def write_out(bench: Bench, word: int, room: TokenRoom, start: int, written: int) -> int:
    """Put what is left of the word that began at `start` at `written`."""
    lane, rest = 1, get(bench.alive, word) & -4
    while rest:
        after = lowest_one(rest)
        put(room.ids, written, get(bench.symbols, word * LANES + lane))
        if len(room.ranges):
            room.ranges[written, 0] = room.ranges[start + lane - 1, 0]
            room.ranges[written, 1] = room.ranges[start + after - 2, 1]
        written, lane, rest = written + 1, after, rest ^ 1 << after
    return written


@inlined
def _merge(bench: Bench, table: PairTable, word: int, lane: int) -> None:
    row, alive = word * LANES, get(bench.alive, word)
    gone = lowest_one(alive & -2 << lane)
    alive ^= 1 << gone
    before, after = highest_one(alive & ~(-1 << lane)), lowest_one(alive & -2 << lane)
    made = get(bench.merged, row + lane)
    put(bench.alive, word, alive)
    put(bench.symbols, row + lane, made)
    put(bench.turns, row + gone, _NEVER)
    _rank(bench, table, row, before, get(bench.symbols, row + before), made)
    _rank(bench, table, row, lane, made, get(bench.symbols, row + after))


@inlined
def _rank(bench: Bench, table: PairTable, row: int, lane: int, left: int, right: int) -> None:
    rank, made = find_merge(table, left, right)
    put(bench.turns, row + lane, min(rank, MOST_RANKS) * LANES + lane)
    put(bench.merged, row + lane, made)
