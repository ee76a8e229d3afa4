"""BPE that passes over merges at random."""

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
    room: TokenBuffer, table: PairTable, links: Positions, dropout: float, seeds: Positions
) -> None:
    """Like `merge_symbols`, with tokenizers' odds: each turn that comes up is put off with the
    chance `dropout`, until one is not. Stale turns count too, so this needs a heap."""
    queue, put_off = [NEVER], [NEVER]
    for piece in range(len(seeds)):
        start, end, state = room.bounds[piece], room.bounds[piece + 1], seeds[piece]
        word = Word(room.ids[start:end], links[0], links[1], links[2])
        link_places(word)
        put_off.clear()
        queue.clear()
        queue.append(NEVER)
        for place in range(end - start - 1):
            heapq.heappush(queue, rank_pair(word, table, place, place + 1))
        while queue[0] < NEVER:
            turn, state = heapq.heappop(queue), scramble(state)
            if fraction(state) < dropout:
                put_off.append(turn)
                continue
            for new_turn in try_merge(word, table, turn):
                put_off.append(new_turn)
            while put_off:
                heapq.heappush(queue, put_off.pop())
    close_gaps(room, room.bounds, np.empty(room.bounds[-1] + 1, np.int32), 0)


@inlined
def try_merge(word: Word, table: PairTable, turn: int) -> tuple[int, int]:
    """Merge unless `turn` is stale, and return the turns of the pairs that this makes."""
    place, count = turn & PLACE_MASK, len(word.symbols)
    before, gone = word.previous[place], word.following[place]
    if gone == count or rank_pair(word, table, place, gone) != turn:
        return NEVER, NEVER
    after = join_pair(word, place)
    word.following[gone] = count
    left_turn = rank_pair(word, table, before, place) if before >= 0 else NEVER
    return left_turn, rank_pair(word, table, place, after) if after < count else NEVER
