"""Trimming the ends of pieces."""

from arrowtok.kernels.runtime.jit import kernel
from arrowtok.kernels.runtime.types import Flags, Positions, TextRanges
from arrowtok.kernels.text.utf8 import previous_character, read_character


@kernel
def strip_characters(
    text: TextRanges, stripped: Flags, left_limits: Positions, right_limit: int
) -> None:
    """Move `starts` and `ends` inwards past `stripped` characters, up to so many of them."""
    data, starts, ends = text
    for piece in range(len(starts)):
        start, end = starts[piece], ends[piece]
        left, right = left_limits[piece], right_limit
        while left > 0 and start < end:
            code, after = read_character(data, start)
            if not stripped[code]:
                break
            start, left = after, left - 1
        while right > 0 and start < end:
            before = previous_character(data, end)
            if not stripped[read_character(data, before)[0]]:
                break
            end, right = before, right - 1
        starts[piece], ends[piece] = start, end
