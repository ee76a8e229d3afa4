"""The segmentation of each word that has the highest sum of scores."""

from typing import NamedTuple

import numpy as np

from arrowtok.kernels.runtime.intrinsics import choose, copy, get, put
from arrowtok.kernels.runtime.jit import inlined, kernel
from arrowtok.kernels.runtime.prefetching import warm
from arrowtok.kernels.runtime.types import Bytes, Floats, Ids, Positions
from arrowtok.kernels.unigram.lattice import (
    WINDOW,
    WORD_END,
    EdgeScratch,
    find_edges,
    id_of,
    make_edge,
    place_of,
    width_of,
)
from arrowtok.kernels.vocabulary.token_buffer import TokenBuffer, put_token
from arrowtok.kernels.vocabulary.trie import look_up

# The id that `best_paths` gives to a character that is no token.
UNKNOWN = -1
# Words are taken in groups that just pass this many bytes.
GROUP_BYTES = 2 * WINDOW - 64


class PathScratch(NamedTuple):
    """Scratch for a group of words: `GROUP_BYTES` entries, plus the longest word, plus two."""

    text: Bytes
    # For each place, the score and the last edge of the best path to it.
    totals: Floats
    steps: Positions
    # And the score of the best path that arrives by another edge. Empty without margins.
    runners_up: Floats


@kernel
def best_paths(
    data: Bytes,
    starts: Positions,
    ends: Positions,
    trie: Positions,
    scores: Floats,
    group: PathScratch,
    walks: EdgeScratch,
    buffer: TokenBuffer,
    margins: Floats,
) -> None:
    """Write each word's best segmentation. Of equal paths, that with the longest last token wins.

    `scores` is indexed by `id + 1`, and starts with the score of an unknown character.
    `margins`, unless it is empty, gets how far each word's best path is ahead of any other.
    """
    warm(trie, len(buffer.ids))
    first = 0
    while first < len(starts):
        stop, size = first, 0
        while stop < len(starts) and size < GROUP_BYTES:
            length = get(ends, stop) - get(starts, stop)
            copy(group.text, size, data, get(starts, stop), length)
            put(group.text, size + length, WORD_END)
            stop, size = stop + 1, size + length + 1
        _reset(group, size)
        for window in range(0, size, WINDOW):
            places = min(WINDOW, size - window)
            count = find_edges(group.text[window:], places, trie, scores, walks)
            _relax(walks.edges[:count], scores, group, window)
        if len(margins):
            _measure_margins(group, size, stop, margins)
        _trace_back(group, size, starts, ends, first, buffer)
        first = stop


@inlined
def _reset(group: PathScratch, size: int) -> None:
    """Mark every place as unreached (NaN), except word starts, reached over a `WORD_END`."""
    group.totals[0] = 0.0
    for place in range(size):
        put(group.totals, place + 1, 0.0 if get(group.text, place) == WORD_END else np.nan)
        put(group.steps, place + 1, make_edge(0, 1, UNKNOWN))
    for place in range(min(size + 1, len(group.runners_up))):
        put(group.runners_up, place, -np.inf)


@inlined
def _relax(edges: Positions, scores: Floats, group: PathScratch, window: int) -> None:
    """Viterbi's forward pass: extend the best paths by each edge, without branches."""
    totals, steps, runners_up = (
        group.totals[window:],
        group.steps[window:],
        group.runners_up[window:],
    )
    for index in range(len(edges)):
        edge = get(edges, index)
        end = place_of(edge) + width_of(edge)
        total, best = get(scores, id_of(edge) + 1) + get(totals, place_of(edge)), get(totals, end)
        is_worse = total <= best  # Never true of the NaN at a place not yet reached.
        put(totals, end, choose(is_worse, best, total))
        put(steps, end, choose(is_worse, get(steps, end), edge))
        if len(runners_up):
            loser, second = choose(is_worse, total, best), get(runners_up, end)
            put(runners_up, end, choose(loser > second, loser, second))


@inlined
def _measure_margins(group: PathScratch, size: int, stop: int, margins: Floats) -> None:
    """Note the narrowest win on the best path of each word of the group that ends before `stop`."""
    place, word, margin = size, stop, np.inf
    while place:
        ends_word = get(group.text, place - 1) == WORD_END
        win = get(group.totals, place) - get(group.runners_up, place)
        word, margin = word - ends_word, choose(ends_word | (win < margin), win, margin)
        put(margins, word, margin)
        place -= width_of(get(group.steps, place))


@inlined
def _trace_back(
    group: PathScratch,
    size: int,
    starts: Positions,
    ends: Positions,
    word: int,
    buffer: TokenBuffer,
) -> None:
    """Write the tokens of the group that begins with `word`."""
    place = top = size
    while place:  # Walk backwards, stacking the path at the top of `steps`, already read.
        step = get(group.steps, place)
        put(group.steps, top, step)
        place, top = place - width_of(step), top - 1
    written = get(buffer.bounds, word)
    while top < size:
        position, top = get(starts, word), top + 1
        while position < get(ends, word):
            step = get(group.steps, top)
            written = put_token(buffer, written, id_of(step), position, position + width_of(step))
            position, top = position + width_of(step), top + 1
        word += 1
        put(buffer.bounds, word, written)


@kernel
def resolve_unknowns(
    data: Bytes,
    paths: TokenBuffer,
    trie: Positions,
    unknown: int,
    byte_ids: Ids,
    buffer: TokenBuffer,
) -> None:
    """Copy `paths`, which must have ranges, and fuse each run of unknown tokens into one.

    A run that spells a token becomes that token, and one whose bytes all have ids becomes those.
    """
    written = index = 0
    for piece in range(1, len(paths.bounds)):
        stop = get(paths.bounds, piece)
        while index < stop:
            id, start, index = get(paths.ids, index), get(paths.ranges, 2 * index), index + 1
            if _is_unknown(id, unknown):
                while index < stop and _is_unknown(get(paths.ids, index), unknown):
                    index += 1
                id = look_up(trie, data, start, get(paths.ranges, 2 * index - 1))
            end = get(paths.ranges, 2 * index - 1)
            if id < 0 and _has_bytes(data, start, end, byte_ids):
                for position in range(start, end):
                    written = put_token(buffer, written, byte_ids[data[position]], start, end)
            else:
                written = put_token(buffer, written, unknown if id < 0 else id, start, end)
        put(buffer.bounds, piece, written)


@inlined
def _is_unknown(id: int, unknown: int) -> bool:
    return id in (UNKNOWN, unknown)


@inlined
def _has_bytes(data: Bytes, start: int, end: int, byte_ids: Ids) -> bool:
    while start < end and byte_ids[data[start]] >= 0:
        start += 1
    return start == end
