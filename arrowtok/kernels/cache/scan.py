"""Cutting strings into spans, by the kinds of the two characters beside each boundary.

`kinds[code point]` is a kind, and `safe[left, right]` says where to cut. `rules` repeats the ASCII
corner of `safe` in the form that `pairs_allowed` takes.
"""

from arrowtok.kernels.runtime.intrinsics import copy, count_ones, get, lowest_one, put, shift_right
from arrowtok.kernels.runtime.jit import inlined, kernel
from arrowtok.kernels.runtime.types import Bytes, Flags, Positions
from arrowtok.kernels.runtime.vectors import BLOCK, pairs_allowed, printables, wide_leads
from arrowtok.kernels.text.utf8 import SPACE, byte_at, code_before, read_character, starts_character

# Spare bytes after the text, so that vector loads can run over its end.
TEXT_PADDING = 2 * BLOCK

# In the form of `rules`: a space, newline or tab (kinds 0 to 2), and then a space (bit 0).
_BLANK_THEN_SPACE = 0x01_01_01


@kernel
def mark_span_ends(
    data: Bytes,
    starts: Positions,
    ends: Positions,
    kinds: Bytes,
    safe: Flags,
    rules: int,
    before_last_space: bool,
    text: Bytes,
    marks: Positions,
    firsts: Positions,
) -> None:
    """Copy the strings end to end into `text`, and set a bit in `marks` at each span's last byte.

    With `before_last_space`, a run of blanks is also cut before its last space, if printable ASCII
    follows. `firsts` gets the number of spans before each string, and then the total.
    """
    size = 0
    for string in range(len(starts)):
        copy(text, size, data, starts[string], ends[string] - starts[string])
        size += ends[string] - starts[string]
    for position in range(size, len(text)):
        text[position] = 0
    wide = 0
    for block in range(len(marks)):
        at = block * BLOCK
        runs = pairs_allowed(text, at, _BLANK_THEN_SPACE) if before_last_space else 0
        put(marks, block, pairs_allowed(text, at, rules) | runs & printables(text, at + 2))
        wide |= wide_leads(text, at)
    if rules and wide:
        _mark_beside_wide_characters(text, kinds, safe, marks)
    size = block = count = firsts[0] = 0
    for string in range(len(starts)):
        size += ends[string] - starts[string]
        if ends[string] - starts[string] > 1 and before_last_space and text[size - 1] == SPACE:
            marks[size - 2 >> 6] &= ~(1 << (size - 2 & 63))  # What follows is another string.
        if size:
            _mark(marks, size - 1, True)
        while block < size >> 6:
            count += count_ones(get(marks, block))
            block += 1
        firsts[string + 1] = count + count_ones(get(marks, block) & ~(-1 << (size & 63)))
    # Clear any cuts that were found in the padding.
    marks[block] &= ~(-1 << (size & 63))


@inlined
def _mark(marks: Positions, position: int, wanted: bool) -> None:
    put(marks, position >> 6, get(marks, position >> 6) | wanted << (position & 63))


@inlined
def _mark_beside_wide_characters(text: Bytes, kinds: Bytes, safe: Flags, marks: Positions) -> None:
    """Add the safe cuts beside non-ASCII ("wide") characters, which the vector pass leaves out."""
    last_end, last_kind, width = -1, 0, len(safe)
    for block in range(len(marks)):
        leads, before = wide_leads(text, block * BLOCK), 0
        while leads:
            lane = lowest_one(leads)
            start, leads = block * BLOCK + lane, leads & leads - 1
            code, end = read_character(text, start)
            kind, following = get(kinds, code), get(text, end)
            if last_end != start:
                last_kind = get(kinds, get(text, max(start - 1, 0)))
            before |= get(safe, last_kind * width + kind) << lane
            if following < 0x80:
                _mark(marks, end - 1, get(safe, kind * width + get(kinds, following)) != 0)
            last_end, last_kind = end, kind
        put(marks, block, get(marks, block) | shift_right(before, 1))
        if block:
            _mark(marks, block * BLOCK - 1, before & 1 != 0)


@kernel
def next_cuts(
    data: Bytes, positions: Positions, ends: Positions, kinds: Bytes, safe: Flags
) -> None:
    """Advance each position to a safe cut or its end. They ascend, and none starts a string."""
    at = 0
    for index in range(len(positions)):
        at, end = max(at, positions[index]), ends[index]
        while at < end and not starts_character(byte_at(data, at)):
            at += 1
        left = get(kinds, code_before(data, at))
        while at < end:
            code, following = read_character(data, at)
            if safe[left, get(kinds, code)]:
                break
            at, left = following, get(kinds, code)
        positions[index] = at
