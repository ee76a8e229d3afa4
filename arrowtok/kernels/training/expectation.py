"""The E step of Unigram training: each piece's expected count, over all segmentations."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrowtok.kernels.runtime.jit import inlined, kernel
from arrowtok.kernels.runtime.types import Bytes, Floats, Positions
from arrowtok.kernels.text.utf8 import byte_at, starts_character
from arrowtok.kernels.vocabulary.trie import child, value_of

# A piece at a place in a word. `chance` is that of taking it, for a path that has come to `start`.
EDGE = np.dtype([("chance", np.float64), ("start", np.int32), ("end", np.int32), ("id", np.int64)])


@kernel
def expect_pieces(
    data: Bytes,
    starts: Positions,
    ends: Positions,
    weights: Floats,
    trie: Positions,
    scores: Floats,
    edges: NDArray[Any],
    by_place: Floats,
    expected: Positions,
) -> None:
    """Add up each piece's count in `expected`, as integers so that word order cannot matter.

    Every character must be a piece. Scratch: `edges` holds those of any one word, and `by_place` is
    one longer than any word.
    """
    for index in range(len(starts)):
        word = data[starts[index] : ends[index]]
        count = _find_edges(word, trie, scores, edges, by_place)
        for place in range(len(word) + 1):
            by_place[place] = 0.0
        by_place[0] = weights[index]
        for number in range(count - 1, -1, -1):
            edge = edges[number]
            flow = by_place[edge.start] * edge.chance
            by_place[edge.end] += flow
            expected[edge.id] += int(flow)


@inlined
def _find_edges(
    word: Bytes, trie: Positions, scores: Floats, edges: NDArray[Any], suffix_sums: Floats
) -> int:
    """The backward pass: list a word's edges from right to left, and count them.

    `suffix_sums[place]` becomes the log probability of the word from there on.
    """
    count, suffix_sums[len(word)] = 0, 0.0
    for start in range(len(word) - 1, -1, -1):
        if not starts_character(byte_at(word, start)):
            continue
        first, node, best = count, trie[0], -math.inf
        for last in range(start, len(word)):
            node = child(trie, node, byte_at(word, last))
            if not node:
                break
            if value_of(node) >= 0:
                edge = edges[count]
                edge.start, edge.end, edge.id = start, last + 1, value_of(node)
                edge.chance = scores[edge.id] + suffix_sums[last + 1]
                best = max(best, edge.chance)
                count += 1
        total = 0.0
        for number in range(first, count):
            edges[number].chance = math.exp(edges[number].chance - best)
            total += edges[number].chance
        for number in range(first, count):
            edges[number].chance /= total
        suffix_sums[start] = best + math.log(total)
    return count
