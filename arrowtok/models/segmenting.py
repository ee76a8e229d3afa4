"""Segmenting words by their tokens' scores."""

import numpy as np
from numpy.typing import NDArray

from arrowtok.columns.buffers import allocate
from arrowtok.kernels.token_room import TokenRoom
from arrowtok.kernels.types import Bytes, Positions
from arrowtok.kernels.viterbi import best_paths
from arrowtok.models.room import make_room


def segment(
    text: tuple[Bytes, Positions, Positions],
    trie: Positions,
    scores: NDArray[np.float64],
    unknown_score: float,
    *,
    ranges: bool = False,
) -> TokenRoom:
    """The best path through each range of `text`. A character that is no token is `UNKNOWN`."""
    data, starts, ends = text
    sizes = ends - starts
    room = make_room(len(sizes), sizes.sum(), ranges=ranges)
    places = sizes.max(initial=0) + 1
    scratch = allocate(places, np.float64), allocate(places, np.int64)
    best_paths(data, starts, ends, trie, scores, unknown_score, *scratch, room)
    return room
