"""SentencePiece's Unigram, down to the rounding that settles its ties.

The library keeps one float32 score for a whole text, so equal words may be split differently. That
only happens to a word whose best path wins by less than rounding can move it. Any other word is
searched once in a call and copied afterwards, its scores added up again to keep the total exact.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrowtok.kernels.runtime.hashing import GOLDEN, scale_hash, wrapping_product
from arrowtok.kernels.runtime.intrinsics import load_word
from arrowtok.kernels.runtime.jit import inlined, kernel
from arrowtok.kernels.runtime.types import Bytes, Floats, Positions
from arrowtok.kernels.sentencepiece.symbols import MARKER_SIZE, is_marker, next_marker
from arrowtok.kernels.text.utf8 import byte_at, character_end
from arrowtok.kernels.vocabulary.token_buffer import TokenBuffer, put_token
from arrowtok.kernels.vocabulary.trie import child, value_of

# The library starts its score again from 0 when it has grown past this.
RESET_ABOVE = 100_000.0
# More than twice the relative error of one float32 addition.
_ROUNDING = 1.2e-7


class Lexicon(NamedTuple):
    """A Unigram model's vocabulary and scores."""

    trie: Positions
    # By id. The unknown piece's is that of a character which is not in the trie.
    scores: NDArray[np.floating]
    unknown: int
    largest_magnitude: float
    # Whether no piece reaches from a word into the marker of the next.
    keeps_words_apart: bool
    reset_above: float = RESET_ABOVE


class Lattice(NamedTuple):
    """Scratch, by place in a word: the two best scores so far, and the best path's last token."""

    best: NDArray[np.floating]
    second: NDArray[np.floating]
    # `width << 32 | id`
    steps: Positions


class Memo(NamedTuple):
    """A cache of the words searched in this call. Zeroed at first; a collision overwrites."""

    # The word's start and end in the text, and its tokens' in the output.
    words: Positions
    # By how much its best path wins, at the least.
    margins: Floats


@kernel
def best_text_paths(
    data: Bytes,
    starts: Positions,
    ends: Positions,
    lexicon: Lexicon,
    lattice: Lattice,
    memo: Memo,
    buffer: TokenBuffer,
) -> None:
    """Write each piece's best segmentation (Viterbi).

    `buffer` must have ranges, and `lattice` be one longer than any piece.
    """
    written = 0
    for piece in range(len(starts)):
        start, total = starts[piece], np.float32(0)
        while start < ends[piece]:
            end = _word_end(data, start, ends[piece]) if lexicon.keeps_words_apart else ends[piece]
            slot = scale_hash(_hash(data, start, end), len(memo.margins))
            seen, error = memo.words[slot], _rounding_error(lexicon, total, end - start)
            if memo.margins[slot] > error and _same_bytes(data, start, end, seen[0], seen[1]):
                for token in range(seen[2], seen[3]):
                    id, shift = buffer.ids[token], start - seen[0]
                    left, right = buffer.ranges[token, 0] + shift, buffer.ranges[token, 1] + shift
                    written = put_token(buffer, written, id, left, right)
                    total += lexicon.scores[id]
            else:
                search_word(data[start:end], total, lexicon, lattice)
                total, first = lattice.best[end - start], written
                written, margin = trace_back(lattice, start, end, buffer, written)
                if margin - error > 0:
                    memo.margins[slot] = margin - error
                    seen[0], seen[1], seen[2], seen[3] = start, end, first, written
            start = end
        buffer.bounds[piece + 1] = written


@inlined
def _word_end(data: Bytes, position: int, end: int) -> int:
    while position < end and is_marker(data, position):
        position += MARKER_SIZE
    return next_marker(data, position, end)


@inlined
def _rounding_error(lexicon: Lexicon, total: np.float32, size: int) -> float:
    """How far rounding can move two paths through a word apart, if the score starts at `total`."""
    reach = abs(float(total)) + size * lexicon.largest_magnitude
    return size * reach * _ROUNDING if reach * 1.01 < RESET_ABOVE else np.inf


@inlined
def safe_total(lexicon: Lexicon, margin: float, characters: int) -> float:
    """How large the score before a word may be, for its best path to win whatever the rounding."""
    reach = min(margin / (characters * _ROUNDING), RESET_ABOVE / 1.01)
    return reach - characters * lexicon.largest_magnitude


@inlined
def _leading_bytes(data: Bytes, start: int, end: int) -> int:
    """Up to eight bytes from `start`, packed into one integer."""
    size, word = min(end - start, 8), 0
    if start + 8 <= len(data):
        return load_word(data, start) << 64 - 8 * size  # type: ignore[no-any-return]
    for index in range(size):
        word |= byte_at(data, start + index) << 8 * (index + 8 - size)
    return word


@inlined
def _hash(data: Bytes, start: int, end: int) -> int:
    hashed = 0
    for position in range(start, end, 8):
        word = _leading_bytes(data, position, end)
        hashed = wrapping_product(hashed ^ word ^ word >> 32, GOLDEN)
    return hashed


@inlined
def _same_bytes(data: Bytes, start: int, end: int, other_start: int, other_end: int) -> bool:
    if end - start != other_end - other_start:
        return False
    for offset in range(0, end - start, 8):
        ours = _leading_bytes(data, start + offset, end)
        if ours != _leading_bytes(data, other_start + offset, other_end):
            return False
    return True


@inlined
def search_word(word: Bytes, total: np.floating, lexicon: Lexicon, lattice: Lattice) -> None:
    """Viterbi's forward pass over one word, with the score starting at `total`."""
    best, trie = lattice.best, lexicon.trie
    for place in range(len(word) + 1):
        best[place] = lattice.second[place] = -np.inf
    best[0] = total
    place = frontier = 0
    while place < len(word):
        so_far = best[place]
        if abs(so_far) > lexicon.reset_above:
            for ahead in range(place, frontier + 1):
                best[ahead] -= so_far
            so_far = best[place]
        next_place, node, is_known = character_end(word, place), trie[0], False
        for last in range(place, len(word)):
            node = child(trie, node, byte_at(word, last))
            if not node:
                break
            id = value_of(node)
            if id >= 0:
                _relax(lattice, place, last + 1, id, so_far + lexicon.scores[id])
                is_known |= last + 1 == next_place
                frontier = max(frontier, last + 1)
        if not is_known:
            id = lexicon.unknown
            _relax(lattice, place, next_place, id, so_far + lexicon.scores[id])
        place, frontier = next_place, max(frontier, next_place)


@inlined
def _relax(lattice: Lattice, start: int, end: int, id: int, total: np.floating) -> None:
    """Record a path that reaches `end` with the token `id`, if it is the best or second best."""
    best = lattice.best[end]
    lattice.second[end] = max(lattice.second[end], min(best, total))
    lattice.steps[end] = end - start << 32 | id if total > best else lattice.steps[end]
    lattice.best[end] = max(best, total)


@inlined
def trace_back(
    lattice: Lattice, start: int, end: int, buffer: TokenBuffer, written: int
) -> tuple[int, float]:
    """Write the best path. Return the next token's number, and the narrowest win on the way."""
    place, margin = end - start, np.inf
    while place:
        margin = min(margin, np.float64(lattice.best[place]) - lattice.second[place])
        place -= lattice.steps[place] >> 32
        written += 1
    place, index = end - start, written
    while place:
        width, id = lattice.steps[place] >> 32, lattice.steps[place] & 0xFFFFFFFF
        index -= 1
        put_token(buffer, index, id, start + place - width, start + place)
        place -= width
    return written, margin
