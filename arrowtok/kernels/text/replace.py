"""Replacing ranges of text."""

from arrowtok.kernels.runtime.jit import kernel
from arrowtok.kernels.runtime.types import Bytes, Positions, TextRanges
from arrowtok.kernels.text.output import NewText, insert, keep


@kernel
def replace_ranges(
    text: TextRanges,
    match_starts: Positions,
    match_ends: Positions,
    parents: Positions,
    content: Bytes,
    out: NewText,
) -> int:
    """Put `content` in place of each match. `parents` says which piece each match is in.

    For offsets, it comes from the last byte before the match's end, or else the piece's first.
    """
    data, match, written = text.data, 0, 0
    for piece in range(len(text.starts)):
        position = text.starts[piece]
        while match < len(parents) and parents[match] == piece:
            written = keep(data, position, match_starts[match], out, written)
            position = match_ends[match]
            source = max(position - 1, text.starts[piece])
            written = insert(content, 0, len(content), source, out, written)
            match += 1
        written = keep(data, position, text.ends[piece], out, written)
        out.bounds[piece + 1] = written
    return written
