"""Segmenting words by their tokens' scores, whatever file those came from."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from arrowtok.columns.buffers import allocate
from arrowtok.kernels.token_room import TokenRoom
from arrowtok.kernels.types import Bytes, Positions
from arrowtok.kernels.viterbi import best_paths
from arrowtok.models.room import make_room


def segment(
    text: tuple[Bytes, Positions, Positions],
    trie: Positions,
    scores: NDArray[Any],
    unknown_score: Any,
    *,
    ranges: bool = False,
    must_split: bool = False,
    total_type: DTypeLike = np.float64,
) -> TokenRoom:
    """The best path through each range of `text`. A character that is no token is `UNKNOWN`."""
    data, starts, ends = text
    sizes = ends - starts
    room = make_room(len(sizes), sizes.sum(), ranges=ranges)
    places = sizes.max(initial=0) + 1
    scratch = allocate(places, total_type), allocate(places, np.int64)
    best_paths(data, starts, ends, trie, scores, unknown_score, must_split, *scratch, room)
    return room
