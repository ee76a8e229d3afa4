"""Checking UTF-8 64 bytes at a time, several times as fast as Arrow on text that is not ASCII."""

from arrowtok.kernels.runtime.intrinsics import copy, get, shift_right
from arrowtok.kernels.runtime.jit import inlined, kernel
from arrowtok.kernels.runtime.types import Bytes, Positions
from arrowtok.kernels.runtime.vectors import BLOCK, bytes_within, wide_leads
from arrowtok.kernels.text.utf8 import starts_character

TAIL_BYTES = 2 * BLOCK

_not_ascii, _trailing = bytes_within(0x80, 0xFF), bytes_within(0x80, 0xBF)
_leads_of_three, _leads_of_four = bytes_within(0xE0, 0xFF), bytes_within(0xF0, 0xFF)
_usable_leads = bytes_within(0xC2, 0xF4)
_e0, _ed, _f0, _f4 = (bytes_within(lead, lead) for lead in (0xE0, 0xED, 0xF0, 0xF4))
_below_90, _below_a0 = bytes_within(0x80, 0x8F), bytes_within(0x80, 0x9F)


@kernel
def holds_text(data: Bytes, starts: Positions, ends: Positions, tail: Bytes) -> bool:
    """Whether rows that fill `data` end to end are in order and UTF-8. `tail` is zeroed scratch."""
    whole = max(len(data) - 1, 0) // BLOCK * BLOCK
    copy(tail, 0, data, whole, len(data) - whole)
    faults, owed = _check(data, whole, 0)
    last_faults, owed = _check(tail, BLOCK, owed)
    faults |= last_faults | owed
    for row in range(len(starts)):
        if not 0 <= get(starts, row) <= get(ends, row) <= len(data):
            return False
        faults |= get(starts, row) < len(data) and not starts_character(get(data, get(starts, row)))
    return faults == 0


@inlined
def _check(data: Bytes, size: int, owed: int) -> tuple[int, int]:
    """The faults of whole blocks, and the trailing bytes owed to the next. Reads a byte more."""
    faults = 0
    for at in range(0, size, BLOCK):
        if not _not_ascii(data, at) | owed:
            continue
        two, three, four = wide_leads(data, at), _leads_of_three(data, at), _leads_of_four(data, at)
        faults |= (owed | two << 1 | three << 2 | four << 3) ^ _trailing(data, at)
        owed = shift_right(two, 63) | shift_right(three, 62) | shift_right(four, 61)
        # Overlong forms, surrogates, and all past U+10FFFF.
        low, lowest = _below_a0(data, at + 1), _below_90(data, at + 1)
        faults |= two & ~_usable_leads(data, at) | _e0(data, at) & low | _ed(data, at) & ~low
        faults |= _f0(data, at) & lowest | _f4(data, at) & ~lowest
    return faults, owed
