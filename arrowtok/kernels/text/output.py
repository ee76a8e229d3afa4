"""The output of kernels that rewrite text, whose length is not known beforehand.

A rewriting kernel takes `(text: TextRanges, *tables, out: NewText)` and returns the size of its
result. Bytes that do not fit are counted but not written, so the caller can retry with a larger
buffer. Each helper here takes the number of bytes `written` so far, and returns the new number.
"""

from typing import NamedTuple

from arrowtok.kernels.runtime.intrinsics import copy
from arrowtok.kernels.runtime.jit import inlined
from arrowtok.kernels.runtime.types import Bytes, Positions
from arrowtok.kernels.text.utf8 import utf8_width, write_character


class NewText(NamedTuple):
    """The rewritten text. Piece `i` becomes `data[bounds[i]:bounds[i + 1]]`; `bounds[0]` is 0."""

    data: Bytes
    bounds: Positions
    # For each new byte, the position of the old byte that it came from. Empty without offsets.
    sources: Positions


@inlined
def keep(data: Bytes, start: int, end: int, out: NewText, written: int) -> int:
    """Copy a range of the old text unchanged. Each byte is its own source."""
    count = end - start
    if written + count <= len(out.data):
        copy(out.data, written, data, start, count)
        if len(out.sources):
            for index in range(count):
                out.sources[written + index] = start + index
    return written + count


@inlined
def insert(text: Bytes, start: int, end: int, source: int, out: NewText, written: int) -> int:
    """Write a short range of new text, all of which comes from the old byte `source`."""
    count = end - start
    if written + count <= len(out.data):
        for index in range(count):
            out.data[written + index] = text[start + index]
        set_source(out, written, written + count, source)
    return written + count


@inlined
def insert_character(code: int, source: int, out: NewText, written: int) -> int:
    after = written + utf8_width(code)
    if after <= len(out.data):
        write_character(out.data, written, code)
        set_source(out, written, after, source)
    return after


@inlined
def set_source(out: NewText, start: int, end: int, source: int) -> None:
    """Give a range of the new text one source, if sources are kept."""
    if end <= len(out.sources):
        for position in range(start, end):
            out.sources[position] = source
