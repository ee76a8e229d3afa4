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
def is_valid_utf8(data: Bytes, starts: Positions, ends: Positions, tail: Bytes) -> bool:
    """Whether `data` is valid UTF-8, and the rows that fill it are in order and on characters.

    `tail` is zeroed scratch for a padded copy of the last block, so that no load passes the end.
    """
    whole = max(len(data) - 1, 0) // BLOCK * BLOCK
    copy(tail, 0, data, whole, len(data) - whole)
    errors, carry = _check(data, whole, 0)
    last_errors, carry = _check(tail, BLOCK, carry)
    errors |= last_errors | carry
    for row in range(len(starts)):
        if not 0 <= get(starts, row) <= get(ends, row) <= len(data):
            return False
        errors |= get(starts, row) < len(data) and not starts_character(get(data, get(starts, row)))
    return errors == 0


@inlined
def _check(data: Bytes, size: int, carry: int) -> tuple[int, int]:
    """Check whole blocks, reading one byte beyond them. Returns a mask of errors, and `carry`.

    `carry` is a mask of the continuation bytes that the next block must start with.
    """
    errors = 0
    for at in range(0, size, BLOCK):
        if not _not_ascii(data, at) | carry:
            continue
        two, three, four = wide_leads(data, at), _leads_of_three(data, at), _leads_of_four(data, at)
        errors |= (carry | two << 1 | three << 2 | four << 3) ^ _trailing(data, at)
        carry = shift_right(two, 63) | shift_right(three, 62) | shift_right(four, 61)
        # Overlong forms, surrogates, and all past U+10FFFF.
        low, lowest = _below_a0(data, at + 1), _below_90(data, at + 1)
        errors |= two & ~_usable_leads(data, at) | _e0(data, at) & low | _ed(data, at) & ~low
        errors |= _f0(data, at) & lowest | _f4(data, at) & ~lowest
    return errors, carry
