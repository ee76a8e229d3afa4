"""Replacing ranges of text."""

from arrowtok.kernels.runtime.jit import kernel
from arrowtok.kernels.runtime.types import Bytes, Positions
from arrowtok.kernels.text.output import insert, keep


@kernel
def replace_ranges(
    data: Bytes,
    starts: Positions,
    ends: Positions,
    match_starts: Positions,
    match_ends: Positions,
    parents: Positions,
    content: Bytes,
    out: Bytes,
    bounds: Positions,
    sources: Positions,
) -> int:
    """Put `content` in place of each match.

    Its source is the last byte before the match's end, or failing that the piece's first.
    """
    match = written = bounds[0] = 0
    for piece in range(len(starts)):
        position = starts[piece]
        while match < len(parents) and parents[match] == piece:
            written = keep(data, position, match_starts[match], out, sources, written)
            position = match_ends[match]
            source = max(position - 1, starts[piece])
            written = insert(content, 0, len(content), source, out, sources, written)
            match += 1
        written = bounds[piece + 1] = keep(data, position, ends[piece], out, sources, written)
    return written
