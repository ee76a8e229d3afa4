"""Bytes that may not be UTF-8: finding them, and replacing them."""

from arrowtok.kernels.runtime.jit import inlined, kernel, subroutine
from arrowtok.kernels.runtime.types import Bytes, Flags, Positions, TextRanges
from arrowtok.kernels.text.output import NewText, insert_character, keep
from arrowtok.kernels.text.utf8 import byte_at, eight_are_ascii


@inlined
def read_sequence(data: Bytes, position: int, end: int) -> tuple[int, bool]:
    """Read from a non-ASCII byte while it can be a character: the end, and whether it is one."""
    lead = byte_at(data, position)
    if not 0xC2 <= lead <= 0xF4:
        return position + 1, False
    complete = position + 2 + (lead >= 0xE0) + (lead >= 0xF0)
    # The second byte's range rules out overlong forms, surrogates and all past U+10FFFF.
    low = 0xA0 if lead == 0xE0 else 0x90 if lead == 0xF0 else 0x80
    high = 0x9F if lead == 0xED else 0x8F if lead == 0xF4 else 0xBF
    position += 1
    while position < min(complete, end) and low <= byte_at(data, position) <= high:
        position, low, high = position + 1, 0x80, 0xBF
    return position, position == complete


@subroutine
def _next_invalid(data: Bytes, position: int, end: int) -> tuple[int, int]:
    """The first range that one U+FFFD would replace, or an empty one at `end`."""
    while position < end:
        if byte_at(data, position) >= 0x80:
            after, valid = read_sequence(data, position, end)
            if not valid:
                return position, after
            position = after
        elif eight_are_ascii(data, position, end):
            position += 8
        else:
            position += 1
    return end, end


@kernel
def find_invalid(data: Bytes, starts: Positions, ends: Positions, invalid: Flags) -> None:
    for piece in range(len(starts)):
        invalid[piece] = _next_invalid(data, starts[piece], ends[piece])[0] < ends[piece]


@kernel
def replace_invalid(text: TextRanges, out: NewText) -> int:
    """Replace each invalid sequence by U+FFFD, as `errors="replace"` does."""
    data, written = text.data, 0
    for piece in range(len(text.starts)):
        position, end = text.starts[piece], text.ends[piece]
        while position < end:
            fault, after = _next_invalid(data, position, end)
            written = keep(data, position, fault, out, written)
            if fault < end:
                written = insert_character(0xFFFD, fault, out, written)
            position = after
        out.bounds[piece + 1] = written
    return written
