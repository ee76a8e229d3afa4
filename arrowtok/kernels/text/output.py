"""Writing text of a length that is not known beforehand.

A rewriting kernel ends in the arguments `out, bounds, sources`, and returns how many bytes its
result takes. What does not fit is counted and not written, so its caller can try again.
"""

from arrowtok.kernels.runtime.intrinsics import copy
from arrowtok.kernels.runtime.jit import inlined
from arrowtok.kernels.runtime.types import Bytes, Positions
from arrowtok.kernels.text.utf8 import write_character


@inlined
def keep(data: Bytes, start: int, end: int, out: Bytes, sources: Positions, written: int) -> int:
    """Write a range of the old text, each byte its own source."""
    count = end - start
    if written + count <= len(out):
        copy(out, written, data, start, count)
        if len(sources):
            for index in range(count):
                sources[written + index] = start + index
    return written + count


@inlined
def insert(
    text: Bytes, start: int, end: int, source: int, out: Bytes, sources: Positions, written: int
) -> int:
    """Write a short range of other text, all of it from one source."""
    count = end - start
    if written + count <= len(out):
        for index in range(count):
            out[written + index] = text[start + index]
        attribute(sources, written, written + count, source)
    return written + count


@inlined
def insert_character(code: int, source: int, out: Bytes, sources: Positions, written: int) -> int:
    after = written + 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)
    if after <= len(out):
        write_character(out, written, code)
        attribute(sources, written, after, source)
    return after


@inlined
def attribute(sources: Positions, start: int, end: int, source: int) -> None:
    """Give a range of the new text one source, if sources are kept."""
    if end <= len(sources):
        for position in range(start, end):
            sources[position] = source
