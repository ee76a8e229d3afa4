"""Metaspace in one pass: every word starts with a marker, and has no other."""

from arrowtok.kernels.runtime.intrinsics import copy, get, lowest_one, put, store_word
from arrowtok.kernels.runtime.jit import inlined, kernel
from arrowtok.kernels.runtime.types import Bytes, Positions, TextRanges
from arrowtok.kernels.runtime.vectors import BLOCK, equals_any
from arrowtok.kernels.text.utf8 import SPACE, byte_at

# Text is written a block at a time, so the output needs this many spare bytes.
SLACK = BLOCK
_SEVEN_SPACES = 0x20202020202020 << 8


@kernel
def mark_words(
    text: TextRanges, marker: Bytes, out: Bytes, bounds: Positions, parents: Positions
) -> int:
    """Start a word at each piece, space and `marker`, and write it with `marker` in front.

    Word `i` is `out[bounds[i]:bounds[i + 1]]`, from the piece `parents[i]`. Returns their number.
    """
    data, stops, packed = text.data, _SEVEN_SPACES | byte_at(marker, 0), 0
    for index in range(len(marker)):
        packed |= byte_at(marker, index) << 8 * index
    count = written = 0
    for piece in range(len(text.starts)):
        position, end = get(text.starts, piece), get(text.ends, piece)
        while position < end:
            put(bounds, count, written)
            put(parents, count, piece)
            store_word(out, written, packed)
            count, written = count + 1, written + len(marker)
            position += _delimiter_width(data, position, marker)
            while position < end and not _delimiter_width(data, position, marker):
                run = _copy_run(data, position, end, stops, out, written)
                position, written = position + run, written + run
    put(bounds, count, written)
    return count


@inlined
def _delimiter_width(data: Bytes, position: int, marker: Bytes) -> int:
    """The length of the space or marker at `position`, or 0 if there is neither."""
    if byte_at(data, position) == SPACE:
        return 1
    for index in range(len(marker)):
        if byte_at(data, position + index) != byte_at(marker, index):
            return 0
    return len(marker)


@inlined
def _copy_run(data: Bytes, position: int, end: int, stops: int, out: Bytes, written: int) -> int:
    """Copy a byte, and those after it in its block that are none of `stops`. Returns how many."""
    if position + BLOCK > len(data):
        put(out, written, byte_at(data, position))
        return 1
    copy(out, written, data, position, BLOCK)
    return min(lowest_one(equals_any(data, position, stops) & ~1), end - position)
