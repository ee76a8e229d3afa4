"""Sharing texts out in chunks that suit threads and processor caches."""

from itertools import pairwise

import numpy as np

from arrowtok.columns.pieces import Pieces
from arrowtok.resources import thread_count

# Large, because threads wait for each other at every return to Python.
CHUNK_BYTES = 1 << 21
# Below this, waking a thread costs more than it saves.
_LEAST_BYTES = 1 << 16


def in_chunks(texts: Pieces) -> list[Pieces]:
    """Runs of whole strings, each one piece, of about equal size."""
    if len(texts.data) < 2 * _LEAST_BYTES:
        return [texts]
    sizes = (texts.ends - texts.starts).cumsum()
    total = int(sizes[-1]) if len(sizes) else 0
    threads = max(1, min(thread_count(), total // _LEAST_BYTES))
    count = threads * -(-total // (threads * CHUNK_BYTES))
    if count < 2:
        return [texts]
    inner = sizes.searchsorted(np.arange(1, count) * (total // count)) + 1
    bounds = sorted({0, *inner.tolist(), len(texts)})
    return [_strings(texts, *run) for run in pairwise(bounds)]


def _strings(texts: Pieces, first: int, stop: int) -> Pieces:
    starts, ends = texts.starts[first:stop], texts.ends[first:stop]
    data = texts.data[starts[0] : ends[-1]]
    return Pieces.whole(data, starts - starts[0], ends - starts[0], texts.places[first:stop])
