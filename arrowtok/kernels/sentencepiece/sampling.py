"""Segmentations drawn at random with SentencePiece's odds. Each piece has a seed of its own."""

import heapq

import numpy as np

from arrowtok.kernels.bpe.dropout import try_merge
from arrowtok.kernels.bpe.merging import NEVER, Word, close_gaps, link_places, rank_pair
from arrowtok.kernels.bpe.pair_table import PairTable
from arrowtok.kernels.runtime.hashing import fraction, scramble
from arrowtok.kernels.runtime.jit import allocating_kernel, kernel, subroutine
from arrowtok.kernels.runtime.types import Bytes, Floats, Positions
from arrowtok.kernels.sentencepiece.unigram import Lexicon
from arrowtok.kernels.text.utf8 import byte_at, character_end, starts_character
from arrowtok.kernels.vocabulary.token_buffer import TokenBuffer, put_token
from arrowtok.kernels.vocabulary.trie import child, value_of


@kernel
def sample_paths(
    data: Bytes,
    starts: Positions,
    ends: Positions,
    lexicon: Lexicon,
    alpha: float,
    seeds: Positions,
    suffix_sums: Floats,
    buffer: TokenBuffer,
) -> None:
    """Draw each piece's Unigram segmentation, with odds of `exp(alpha * score)`.

    `suffix_sums` is scratch, longer than any piece, for the log odds of all paths from each place.
    """
    written = 0
    for piece in range(len(starts)):
        start, state = starts[piece], seeds[piece]
        text = data[start : ends[piece]]
        suffix_sums[len(text)] = 0
        for place in range(len(text) - 1, -1, -1):
            if starts_character(byte_at(text, place)):
                suffix_sums[place] = _sum_steps(text, place, lexicon, alpha, suffix_sums, np.inf)[0]
        place = 0
        while place < len(text):
            state = scramble(state)
            drawn = suffix_sums[place] + np.log(fraction(state))
            _, id, after = _sum_steps(text, place, lexicon, alpha, suffix_sums, drawn)
            written = put_token(buffer, written, id, start + place, start + after)
            place = after
        buffer.bounds[piece + 1] = written


@subroutine
def _sum_steps(
    text: Bytes, place: int, lexicon: Lexicon, alpha: float, suffix_sums: Floats, limit: float
) -> tuple[float, int, int]:
    """Add up the log odds of all paths from `place`, by first token, until they pass `limit`.

    Returns the sum, and the id and end of the last token added.
    """
    next_place, node = character_end(text, place), lexicon.trie[0]
    total, id, after = -np.inf, lexicon.unknown, next_place
    for end in range(place + 1, len(text) + 1):
        node = child(lexicon.trie, node, byte_at(text, end - 1))
        if value_of(node) >= 0 or end == next_place:
            id, after = value_of(node) if value_of(node) >= 0 else lexicon.unknown, end
            total = np.logaddexp(total, alpha * lexicon.scores[id] + suffix_sums[end])
        if total > limit or (not node and end >= next_place):
            break
    return total, id, after


@allocating_kernel
def merge_or_drop(
    buffer: TokenBuffer, table: PairTable, links: Positions, chance: float, seeds: Positions
) -> None:
    """Like `merge_symbols`, but each merge that comes up is dropped for good with `chance`."""
    for piece in range(len(seeds)):
        start, end, state = buffer.bounds[piece], buffer.bounds[piece + 1], seeds[piece]
        word = Word(buffer.ids[start:end], links[0], links[1], links[2])
        link_places(word)
        queue = [NEVER]
        for place in range(end - start - 1):
            heapq.heappush(queue, rank_pair(word, table, place, place + 1))
        while queue[0] < NEVER:
            priority, state = heapq.heappop(queue), scramble(state)
            if fraction(state) < chance:
                continue
            for new_priority in try_merge(word, table, priority):
                if new_priority < NEVER:
                    heapq.heappush(queue, new_priority)
    close_gaps(buffer, buffer.bounds, np.empty(buffer.bounds[-1] + 1, np.int32), 0)
