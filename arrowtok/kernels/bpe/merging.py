"""Merging each word's symbols: the pair of lowest rank first, and the leftmost among equals.

Short words are merged in step. A long one is a linked list over its first symbols' places. Its
pairs are the leaves of a tournament tree, which unlike a heap has no stale entries, and which keeps
a word of a million symbols at n log n.
"""

from typing import NamedTuple

from arrowtok.kernels.bpe.lockstep import GONE, WORDS, Bench, merge_words, rank_all
from arrowtok.kernels.bpe.pair_table import NO_RANK, PairTable, find_merge
from arrowtok.kernels.runtime.intrinsics import get, put
from arrowtok.kernels.runtime.jit import inlined, kernel
from arrowtok.kernels.runtime.prefetching import warm
from arrowtok.kernels.runtime.types import Ids, Positions
from arrowtok.kernels.runtime.vectors import LANES
from arrowtok.kernels.vocabulary.token_buffer import TokenBuffer

# A pair's turn is `rank << PLACE_BITS | place`, so that the least one is next.
PLACE_BITS = 35
PLACE_MASK = (1 << PLACE_BITS) - 1
NEVER = NO_RANK << PLACE_BITS


class Word(NamedTuple):
    """By place: the places of the neighbours, and what merging with the next would make."""

    symbols: Ids
    previous: Positions
    following: Positions
    merged: Positions


@kernel
def merge_symbols(
    room: TokenBuffer, table: PairTable, bench: Bench, links: Positions, tree: Positions
) -> None:
    """Merge in place. For n symbols in a word, `links` has three rows of n, and `tree` has 4n."""
    warm(table.slots, room.bounds[-1])
    start = written = 0
    for first in range(0, len(room.bounds) - 1, WORDS):
        bounds = room.bounds[first : first + WORDS + 1]
        bounds[0] = start  # The last group left it at `written`.
        symbols, start = room.ids[start : bounds[-1]], bounds[-1]
        rank_all(symbols, bench, table)
        merge_words(symbols, bounds, bench, table, False)
        merge_words(symbols, bounds, bench, table, True)
        for word in range(len(bounds) - 1):
            if get(bounds, word + 1) - get(bounds, word) > LANES:
                long = Word(room.ids[bounds[word] : bounds[word + 1]], links[0], links[1], links[2])
                link_places(long)
                _merge_word(long, table, tree)
        written = close_gaps(room, bounds, bench.turns, written)


@inlined
def close_gaps(room: TokenBuffer, bounds: Positions, new_places: Ids, written: int) -> int:
    """Move what is left of some words down to `written`, and their bounds with them."""
    start, end = bounds[0], bounds[-1]
    if len(room.ranges):
        token = written - 1
        for place in range(start, end):
            if get(room.ids, place) != GONE:
                token += 1
                room.ranges[token, 0] = room.ranges[place, 0]
            room.ranges[token, 1] = room.ranges[place, 1]
    kept = 0
    for place in range(start, end):
        symbol = get(room.ids, place)
        put(new_places, place - start, kept)
        put(room.ids, written + kept, symbol)
        kept += symbol != GONE
    put(new_places, end - start, kept)
    for word in range(len(bounds)):
        put(bounds, word, written + get(new_places, get(bounds, word) - start))
    return written + kept


@inlined
def link_places(word: Word) -> None:
    for place in range(len(word.symbols)):
        word.previous[place], word.following[place] = place - 1, place + 1


@inlined
def rank_pair(word: Word, table: PairTable, place: int, right: int) -> int:
    """Look up the pair that starts at `place`, and return its turn."""
    rank, word.merged[place] = find_merge(table, word.symbols[place], word.symbols[right])
    return rank << PLACE_BITS | place


@inlined
def join_pair(word: Word, place: int) -> int:
    """Merge the pair that starts at `place`, and return the place after it."""
    gone = word.following[place]
    word.symbols[place], word.symbols[gone] = word.merged[place], GONE
    after: int = word.following[gone]
    word.following[place] = after
    if after < len(word.symbols):
        word.previous[after] = place
    return after


@inlined
def _merge_word(word: Word, table: PairTable, tree: Positions) -> None:
    count, leaves = len(word.symbols), 2
    while leaves < count:
        leaves *= 2
    for place in range(count - 1):
        tree[leaves + place] = rank_pair(word, table, place, place + 1)
    for place in range(count - 1, leaves):
        tree[leaves + place] = NEVER
    for node in range(leaves - 1, 0, -1):
        tree[node] = min(tree[2 * node], tree[2 * node + 1])
    turn = tree[1]
    while turn < NEVER:
        place = turn & PLACE_MASK
        before, gone = word.previous[place], word.following[place]
        after = join_pair(word, place)
        # Both look-ups start before the tree is touched, so that their cache misses overlap.
        right_turn = rank_pair(word, table, place, after) if after < count else NEVER
        left_turn = rank_pair(word, table, before, place) if before >= 0 else NEVER
        _replay(tree, leaves + gone, NEVER)
        turn = _replay(tree, leaves + place, right_turn)
        if before >= 0:
            turn = _replay(tree, leaves + before, left_turn)


@inlined
def _replay(tree: Positions, node: int, turn: int) -> int:
    """Set a leaf, and return the new winner."""
    while node > 1:
        tree[node] = turn
        turn = min(turn, tree[node ^ 1])
        node >>= 1
    return turn
