"""Merging each word's symbols: the pair of lowest rank first, and the leftmost among equals.

Short words are merged in step. A long one is a linked list over its first symbols' places. Its
pairs are the leaves of a tournament tree, which unlike a heap has no stale entries, and which keeps
a word of a million symbols at n log n.
"""

from typing import NamedTuple

from arrowtok.kernels.bpe_lockstep import MOST_SYMBOLS, WORDS, Bench, lay_out, merge_all, write_out
from arrowtok.kernels.jit import inlined, kernel
from arrowtok.kernels.pair_table import NO_RANK, PairTable, find_merge
from arrowtok.kernels.token_room import TokenRoom
from arrowtok.kernels.types import Ids, Positions
from arrowtok.kernels.vectors import get
from arrowtok.kernels.warming import warm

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
    room: TokenRoom, table: PairTable, bench: Bench, links: Positions, tree: Positions
) -> None:
    """Merge in place. For n symbols in a word, `links` has three rows of n, and `tree` has 4n."""
    bounds, start, written = room.bounds, 0, 0
    warm(table.slots, bounds[-1])
    for first in range(1, len(bounds), WORDS):
        words, short, at = min(WORDS, len(bounds) - first), 0, start
        for word in range(words):
            end = get(bounds, first + word)
            if 0 < end - at <= MOST_SYMBOLS:
                lay_out(bench, table, word, room.ids, at, end - at)
                bench.unfinished[short] = word
                short += 1
            at = end
        merge_all(bench, table, short)
        for word in range(words):
            end = get(bounds, first + word)
            if end - start > MOST_SYMBOLS:
                long = Word(room.ids[start:end], links[0], links[1], links[2])
                link_places(long)
                _merge_word(long, table, tree)
                written = keep_survivors(long, room, start, written)
            elif end > start:
                written = write_out(bench, word, room, start, written)
            bounds[first + word], start = written, end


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
    word.symbols[place] = word.merged[place]
    after: int = word.following[word.following[place]]
    word.following[place] = after
    if after < len(word.symbols):
        word.previous[after] = place
    return after


@inlined
def keep_survivors(word: Word, room: TokenRoom, start: int, written: int) -> int:
    """Move what is left of the word that began at `start` down to `written`."""
    place = 0
    while place < len(word.symbols):
        after = word.following[place]
        room.ids[written] = word.symbols[place]
        if len(room.ranges):
            room.ranges[written, 0] = room.ranges[start + place, 0]
            room.ranges[written, 1] = room.ranges[start + after - 1, 1]
        written += 1
        place = after
    return written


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
