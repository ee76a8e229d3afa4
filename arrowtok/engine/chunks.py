"""Sharing texts out in chunks that suit threads and processor caches."""

from itertools import pairwise

from arrowtok.core.columns.pieces import Pieces
from arrowtok.resources import thread_count

# Below this, waking a thread costs more than it saves.
_LEAST_BYTES = 1 << 16


def chunk_bytes() -> int:
    """How much text a chunk should hold at most.

    Each chunk has a fixed cost, but small ones even out the threads and need less scratch memory.
    """
    return 1 << 20 if thread_count() == 1 else 1 << 19


def in_chunks(texts: Pieces, most_bytes: int, bytes_seen: int) -> list[Pieces]:
    """Divide `texts`, which have one piece each, into runs of whole strings of about equal size.

    Until a cache has seen some text, nearly every span misses it. So the first chunks are small,
    and each doubles the `bytes_seen`.
    """
    if len(texts.data) < 2 * _LEAST_BYTES or len(texts) < 2:
        return [texts]
    sizes = (texts.ends - texts.starts).cumsum()
    total, edges = sizes.item(-1), [0]
    while (size := max(bytes_seen + edges[-1], _LEAST_BYTES)) < min(most_bytes, total // 4):
        edges.append(edges[-1] + size)
    rest = total - edges[-1]
    threads = max(1, min(thread_count(), rest // _LEAST_BYTES))
    count = threads * -(-rest // (threads * most_bytes))
    edges += [edges[-1] + rest * part // count for part in range(1, count)]
    bounds = sorted({0, *(sizes.searchsorted(edges[1:]) + 1).tolist(), len(texts)})
    return [_strings(texts, *run) for run in pairwise(bounds)]


def _strings(texts: Pieces, first: int, stop: int) -> Pieces:
    starts, ends = texts.starts[first:stop], texts.ends[first:stop]
    data = texts.data[starts[0] : ends[-1]]
    return Pieces.whole(data, starts - starts[0], ends - starts[0], texts.places[first:stop])
