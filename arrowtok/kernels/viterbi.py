"""The segmentation of each word that has the highest sum of scores."""

import numpy as np
from numpy.typing import NDArray

from arrowtok.kernels.jit import inlined, kernel
from arrowtok.kernels.token_room import TokenRoom, put_token
from arrowtok.kernels.trie import child, look_up, value_of
from arrowtok.kernels.types import Bytes, Ids, Positions
from arrowtok.kernels.utf8 import byte_at
from arrowtok.kernels.warming import warm

# The id that `best_paths` gives to a character that is no token.
UNKNOWN = -1


@kernel
def best_paths(
    data: Bytes,
    starts: Positions,
    ends: Positions,
    trie: Positions,
    scores: NDArray[np.float64],
    unknown_score: float,
    totals: NDArray[np.float64],
    steps: Positions,
    room: TokenRoom,
) -> None:
    """Of equal paths to a place, the one whose last token is longest wins.

    `totals` and `steps` are scratch, one longer than any word.
    """
    warm(trie, len(room.ids))
    written = 0
    for piece in range(len(starts)):
        start, size = starts[piece], ends[piece] - starts[piece]
        word = data[start : start + size]
        _find_steps(word, trie, scores, unknown_score, totals, steps)
        place = size
        while place:
            place -= steps[place] >> 32
            written += 1
        room.bounds[piece + 1] = index = written
        place = size
        while place:
            width, id = steps[place] >> 32, (steps[place] & 0xFFFFFFFF) - 1
            index -= 1
            put_token(room, index, id, start + place - width, start + place)
            place -= width


@inlined
def _find_steps(
    word: Bytes,
    trie: Positions,
    scores: NDArray[np.float64],
    unknown_score: float,
    totals: NDArray[np.float64],
    steps: Positions,
) -> None:
    """For each place, the last token of the best path to it, as `width << 32 | id + 1`."""
    for place in range(len(word) + 1):
        totals[place] = np.nan
    totals[0] = 0
    place = 0
    while place < len(word):
        lead = byte_at(word, place)
        next_place = place + 1 + (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0)
        so_far, node, is_known = totals[place], trie[0], False
        for last in range(place, len(word)):
            node = child(trie, node, byte_at(word, last))
            if not node:
                break
            id = value_of(node)
            if id >= 0:
                _offer(totals, steps, place, last + 1, id, scores[id] + so_far)
                is_known |= last + 1 == next_place
        if not is_known:
            _offer(totals, steps, place, next_place, UNKNOWN, unknown_score + so_far)
        place = next_place


@inlined
def _offer(
    totals: NDArray[np.float64], steps: Positions, start: int, end: int, id: int, total: float
) -> None:
    if not total <= totals[end]:  # Also true of the NaN at a place not yet reached.
        totals[end] = total
        steps[end] = end - start << 32 | id + 1


@kernel
def resolve_unknowns(
    data: Bytes, paths: TokenRoom, trie: Positions, unknown: int, byte_ids: Ids, room: TokenRoom
) -> None:
    """Copy `paths`, which has ranges, with each run of unknown tokens made one.

    A run that spells a token becomes that, and one whose bytes all have ids becomes those.
    """
    written = index = 0
    for piece in range(1, len(paths.bounds)):
        while index < paths.bounds[piece]:
            id, first = paths.ids[index], index
            while index < paths.bounds[piece] and _is_unknown(paths.ids[index], unknown):
                index += 1
            is_run, index = index > first, max(index, first + 1)
            start, end = paths.ranges[first, 0], paths.ranges[index - 1, 1]
            if is_run:
                id = look_up(trie, data, start, end)
            if id < 0 and _has_bytes(data, start, end, byte_ids):
                for position in range(start, end):
                    written = put_token(room, written, byte_ids[data[position]], start, end)
            else:
                written = put_token(room, written, unknown if id < 0 else id, start, end)
        room.bounds[piece] = written


@inlined
def _is_unknown(id: int, unknown: int) -> bool:
    return id in (UNKNOWN, unknown)


@inlined
def _has_bytes(data: Bytes, start: int, end: int, byte_ids: Ids) -> bool:
    while start < end and byte_ids[data[start]] >= 0:
        start += 1
    return start == end
