"""BPE dropout: skipping merges at random."""

import heapq

import numpy as np

from arrowtok.kernels.bpe.merging import (
    NEVER,
    PLACE_MASK,
    Word,
    close_gaps,
    join_pair,
    link_places,
    rank_pair,
)
from arrowtok.kernels.bpe.pair_table import PairTable
from arrowtok.kernels.runtime.hashing import fraction, scramble
from arrowtok.kernels.runtime.jit import allocating_kernel, inlined, kernel
from arrowtok.kernels.runtime.types import Bytes, Positions
from arrowtok.kernels.text.utf8 import byte_at
from arrowtok.kernels.vocabulary.token_buffer import TokenBuffer


@kernel
def seed_pieces(
    data: Bytes, starts: Positions, ends: Positions, owners: Positions, seed: int, seeds: Positions
) -> None:
    """Give each piece a seed that depends only on `seed`, its string, and its place in that."""
    first = 0
    while first < len(starts):
        hashed, last = scramble(seed), first
        while last < len(starts) and owners[last] == owners[first]:
            for position in range(starts[last], ends[last]):
                hashed = scramble(hashed ^ byte_at(data, position))
            last += 1
        for piece in range(first, last):
            seeds[piece] = scramble(hashed ^ piece - first)
        first = last


@allocating_kernel
def merge_with_dropout(
    buffer: TokenBuffer, table: PairTable, links: Positions, dropout: float, seeds: Positions
) -> None:
    """Like `merge_symbols`, with dropout as tokenizers does it.

    Each pair popped from the queue is skipped with probability `dropout`, and queued again after
    the next one that is not. Stale entries also take a draw there, so this needs a heap for equal
    odds.
    """
    queue, skipped = [NEVER], [NEVER]
    for piece in range(len(seeds)):
        start, end, state = buffer.bounds[piece], buffer.bounds[piece + 1], seeds[piece]
        word = Word(buffer.ids[start:end], links[0], links[1], links[2])
        link_places(word)
        skipped.clear()
        queue.clear()
        queue.append(NEVER)
        for place in range(end - start - 1):
            heapq.heappush(queue, rank_pair(word, table, place, place + 1))
        while queue[0] < NEVER:
            priority, state = heapq.heappop(queue), scramble(state)
            if fraction(state) < dropout:
                skipped.append(priority)
                continue
            for new_priority in try_merge(word, table, priority):
                skipped.append(new_priority)
            while skipped:
                heapq.heappush(queue, skipped.pop())
    close_gaps(buffer, buffer.bounds, np.empty(buffer.bounds[-1] + 1, np.int32), 0)


@inlined
def try_merge(word: Word, table: PairTable, priority: int) -> tuple[int, int]:
    """Merge a queued pair unless it is stale. Returns the new pairs' priorities, or `NEVER`."""
    place, count = priority & PLACE_MASK, len(word.symbols)
    before, gone = word.previous[place], word.following[place]
    if gone == count or rank_pair(word, table, place, gone) != priority:
        return NEVER, NEVER
    after = join_pair(word, place)
    word.following[gone] = count  # Makes any queued pair that starts there stale.
    left_priority = rank_pair(word, table, before, place) if before >= 0 else NEVER
    return left_priority, rank_pair(word, table, place, after) if after < count else NEVER
