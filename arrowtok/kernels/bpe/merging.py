"""Merging each word's symbols: the pair of lowest rank first, and the leftmost among equals.

Short words are merged in lockstep.py. A long one is a linked list over its symbols' original
places. Its pairs are the leaves of a tournament tree, which unlike a heap has no stale entries, and
which keeps a word of a million symbols at n log n.
"""

from typing import NamedTuple

from arrowtok.kernels.bpe.lockstep import GONE, WORDS, LockstepScratch, merge_words, rank_all
from arrowtok.kernels.bpe.pair_table import NO_RANK, PairTable, find_merge
from arrowtok.kernels.runtime.intrinsics import get, put
from arrowtok.kernels.runtime.jit import inlined, kernel, subroutine
from arrowtok.kernels.runtime.prefetching import warm
from arrowtok.kernels.runtime.types import Ids, Positions
from arrowtok.kernels.runtime.vectors import LANES
from arrowtok.kernels.vocabulary.token_buffer import TokenBuffer

# A pair's priority is `rank << PLACE_BITS | place`, so that the least one is next.
PLACE_BITS = 35
PLACE_MASK = (1 << PLACE_BITS) - 1
NEVER = NO_RANK << PLACE_BITS


class Word(NamedTuple):
    """One word as a doubly linked list. `merged[place]` is what the pair there would make."""

    symbols: Ids
    previous: Positions
    following: Positions
    merged: Positions


@kernel
def merge_symbols(
    buffer: TokenBuffer,
    table: PairTable,
    scratch: LockstepScratch,
    links: Positions,
    tree: Positions,
) -> None:
    """Merge in place. For n symbols in a word, `links` has three rows of n, and `tree` has 4n."""
    warm(table.slots, buffer.bounds[-1])
    start = written = 0
    for first in range(0, len(buffer.bounds) - 1, WORDS):
        bounds = buffer.bounds[first : first + WORDS + 1]
        bounds[0] = start  # The last group left it at `written`.
        symbols, start = buffer.ids[start : bounds[-1]], bounds[-1]
        rank_all(symbols, scratch, table)
        merge_group(buffer, bounds, table, scratch, links, tree)
        written = close_gaps(buffer, bounds, scratch.priorities, written)


@kernel
def find_last_ranks(
    symbols: Ids, bounds: Positions, table: PairTable, links: Positions, tree: Positions, out: Ids
) -> None:
    """Merge in place, and give the rank of the merge that makes each word one symbol, or -1."""
    for word in range(len(out)):
        ids = symbols[bounds[word] : bounds[word + 1]]
        rank = _merge_word(Word(ids, links[0], links[1], links[2]), table, tree)
        out[word] = rank if links[1, 0] == len(ids) else -1


@inlined
def merge_group(
    buffer: TokenBuffer,
    bounds: Positions,
    table: PairTable,
    scratch: LockstepScratch,
    links: Positions,
    tree: Positions,
) -> None:
    """Merge up to `WORDS` words, whose pairs are ranked in `scratch`, and leave gaps."""
    symbols = buffer.ids[bounds[0] : bounds[-1]]
    merge_words(symbols, bounds, scratch, table, False)
    merge_words(symbols, bounds, scratch, table, True)
    for word in range(len(bounds) - 1):
        if get(bounds, word + 1) - get(bounds, word) > LANES:
            ids = buffer.ids[bounds[word] : bounds[word + 1]]
            _merge_word(Word(ids, links[0], links[1], links[2]), table, tree)


@inlined
def close_gaps(buffer: TokenBuffer, bounds: Positions, new_places: Ids, written: int) -> int:
    """Remove the `GONE` symbols of the words in `bounds`, moving the rest down to `written`.

    Updates `bounds` and returns the new end. `new_places` is scratch: one a symbol, and one more.
    """
    start, end = bounds[0], bounds[-1]
    if len(buffer.ranges):
        token = written - 1
        for place in range(start, end):
            if get(buffer.ids, place) != GONE:
                token += 1
                buffer.ranges[token, 0] = buffer.ranges[place, 0]
            buffer.ranges[token, 1] = buffer.ranges[place, 1]
    kept = 0
    for place in range(start, end):
        symbol = get(buffer.ids, place)
        put(new_places, place - start, kept)
        put(buffer.ids, written + kept, symbol)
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
    """Look up the pair that starts at `place`, and return its priority."""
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


@subroutine
def _merge_word(word: Word, table: PairTable, tree: Positions) -> int:
    """Fully merge one word, and return the last merge's rank, or -1.

    Each node of `tree` holds the least priority below it.
    """
    link_places(word)
    count, leaves, rank = len(word.symbols), 2, -1
    while leaves < count:
        leaves *= 2
    for place in range(count - 1):
        tree[leaves + place] = rank_pair(word, table, place, place + 1)
    for place in range(count - 1, leaves):
        tree[leaves + place] = NEVER
    for node in range(leaves - 1, 0, -1):
        tree[node] = min(tree[2 * node], tree[2 * node + 1])
    priority = tree[1]
    while priority < NEVER:
        rank, place = priority >> PLACE_BITS, priority & PLACE_MASK
        before, gone = word.previous[place], word.following[place]
        after = join_pair(word, place)
        # Both look-ups start before the tree is touched, so that their cache misses overlap.
        right_priority = rank_pair(word, table, place, after) if after < count else NEVER
        left_priority = rank_pair(word, table, before, place) if before >= 0 else NEVER
        _update_leaf(tree, leaves + gone, NEVER)
        priority = _update_leaf(tree, leaves + place, right_priority)
        if before >= 0:
            priority = _update_leaf(tree, leaves + before, left_priority)
    return rank


@inlined
def _update_leaf(tree: Positions, node: int, priority: int) -> int:
    """Set a leaf of the tournament tree, and return the least priority of all."""
    while node > 1:
        tree[node] = priority
        priority = min(priority, tree[node ^ 1])
        node >>= 1
    return priority
