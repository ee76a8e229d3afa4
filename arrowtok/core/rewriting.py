"""Rewrites of pieces that several kinds of component share."""

from collections.abc import Callable

import numpy as np

from arrowtok.core.columns.pieces import Pieces
from arrowtok.kernels.runtime.types import Bytes, Flags, Positions, TextRanges
from arrowtok.kernels.text.replace import replace_ranges
from arrowtok.kernels.text.strip import strip_characters


def utf8(text: str) -> Bytes:
    return np.frombuffer(bytearray(text.encode()), np.uint8)


def rewrite(pieces: Pieces, kernel: Callable[..., int], *tables: object) -> Pieces:
    """Run `kernel(text, *tables, out)` over the pieces, and again if its result did not fit.

    kernels/text/output.py describes such kernels.
    """
    capacity = 2 * pieces.byte_count() + 64
    while True:
        out = pieces.new_output(capacity)
        size = kernel(pieces.text_ranges(), *tables, out)
        if size <= capacity:
            return pieces.rewritten(out)
        capacity = size


def replace(
    pieces: Pieces, starts: Positions, ends: Positions, parents: Positions, content: str
) -> Pieces:
    """Put `content` in place of these ordered ranges, which lie in the pieces `parents`."""
    if not len(parents):
        return pieces
    return rewrite(pieces, replace_ranges, starts, ends, parents, utf8(content))


def prepend(pieces: Pieces, chosen: Flags, content: str) -> Pieces:
    """Put `content` before the chosen pieces. None may be empty, as it would have no origin."""
    parents = np.flatnonzero(chosen)
    starts = pieces.starts[parents]
    return replace(pieces, starts, starts, parents, content)


def strip(pieces: Pieces, stripped: Flags, left_limits: Positions, right_limit: int) -> Pieces:
    """Remove up to so many `stripped` code points from the ends of each piece."""
    starts, ends = pieces.starts.copy(), pieces.ends.copy()
    strip_characters(TextRanges(pieces.data, starts, ends), stripped, left_limits, right_limit)
    return Pieces(pieces.data, starts, ends, pieces.owners, pieces.places, pieces.origins)
