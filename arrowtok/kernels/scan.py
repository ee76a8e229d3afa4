"""Cutting strings into spans, by the kinds of the two characters beside each boundary.

`kinds[code point]` is a kind, and `safe[left, right]` says where to cut. `rules` repeats the ASCII
corner of `safe` in the form that `pairs_allowed` takes.
"""

from arrowtok.kernels.intrinsics import copy, count_ones, lowest_one
from arrowtok.kernels.jit import inlined, kernel
from arrowtok.kernels.types import Bytes, Flags, Ids, Positions
from arrowtok.kernels.utf8 import byte_at, previous_character, read_character, starts_character
from arrowtok.kernels.vectors import BLOCK, get, pairs_allowed, put, wide_leads

# Slack after the text and after the edges, which lets wide loads and stores run over their ends.
TEXT_PADDING = 2 * BLOCK
EDGE_PADDING = 16

_SPACE = 0x20
# As `rules`. The kinds are space, newline, tab, and then four of printable characters.
_BLANK_THEN_SPACE = 0x01_01_01
_SPACE_THEN_WORD = 0b1111000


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
) -> int:
    """Join the strings into `text`, mark each span's last byte with a bit, and count the spans."""
    size = 0
    for string in range(len(starts)):
        copy(text, size, data, starts[string], ends[string] - starts[string])
        size += ends[string] - starts[string]
    for position in range(size, len(text)):
        text[position] = 0
    for block in range(len(marks)):
        marks[block] = pairs_allowed(text, block * BLOCK, rules)
    if before_last_space:
        for block in range(len(marks)):
            inside_run = pairs_allowed(text, block * BLOCK, _BLANK_THEN_SPACE)
            marks[block] |= inside_run & pairs_allowed(text, block * BLOCK + 1, _SPACE_THEN_WORD)
    if rules:
        _mark_beside_wide_characters(text, kinds, safe, marks)
    size = 0
    for string in range(len(starts)):
        size += ends[string] - starts[string]
        if ends[string] - starts[string] > 1 and before_last_space and text[size - 1] == _SPACE:
            marks[size - 2 >> 6] &= ~(1 << (size - 2 & 63))  # What follows is another string.
        if size:
            _mark(marks, size - 1, True)
    # The zeros after the text are of some kind too.
    marks[size >> 6] &= (1 << (size & 63)) - 1
    count = 0
    for block in range(len(marks)):
        count += count_ones(marks[block])
    return count


@inlined
def _mark(marks: Positions, position: int, wanted: bool) -> None:
    put(marks, position >> 6, get(marks, position >> 6) | wanted << (position & 63))


@inlined
def _mark_beside_wide_characters(text: Bytes, kinds: Bytes, safe: Flags, marks: Positions) -> None:
    last_end, last_kind = -1, 0
    for block in range(len(marks)):
        leads = wide_leads(text, block * BLOCK)
        while leads:
            start = block * BLOCK + lowest_one(leads)
            leads &= leads - 1
            code, end = read_character(text, start)
            kind = get(kinds, code)
            if start:
                before = last_kind if last_end == start else get(kinds, get(text, start - 1))
                _mark(marks, start - 1, safe[before, kind])
            following = get(text, end)
            _mark(marks, end - 1, (following < 0x80) & safe[kind, get(kinds, following)])
            last_end, last_kind = end, kind


@kernel
def list_edges(
    marks: Positions, starts: Positions, ends: Positions, edges: Ids, firsts: Positions
) -> None:
    """Span `i` is from `edges[i]` to `edges[i + 1]`. String `s` starts with span `firsts[s]`."""
    edges[0] = 0
    count, string, string_start = 0, 0, 0
    for block in range(len(marks)):
        bits = marks[block]
        while string <= len(starts) and string_start < (block + 1) * BLOCK:
            firsts[string] = count + count_ones(bits & ~(-1 << (string_start & 63)))
            string_start += ends[string] - starts[string] if string < len(starts) else 0
            string += 1
        total = count + count_ones(bits)
        # Writing a fixed number, some of them for nothing, spares a mispredicted branch per block.
        while count < total:
            for lane in range(EDGE_PADDING):
                put(edges, count + 1 + lane, block * BLOCK + lowest_one(bits) + 1)
                bits &= bits - 1
            count += EDGE_PADDING
        count = total


@kernel
def next_cuts(
    data: Bytes, positions: Positions, ends: Positions, kinds: Bytes, safe: Flags
) -> None:
    """Move ascending positions, each past the start of its string, on to a cut or its end."""
    at = 0
    for index in range(len(positions)):
        at, end = max(at, positions[index]), ends[index]
        while at < end and not starts_character(byte_at(data, at)):
            at += 1
        left = get(kinds, read_character(data, previous_character(data, at))[0])
        while at < end:
            code, following = read_character(data, at)
            if safe[left, get(kinds, code)]:
                break
            at, left = following, get(kinds, code)
        positions[index] = at
