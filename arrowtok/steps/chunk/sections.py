"""Sections: the parts of documents that are chunked side by side, and in bounded memory."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from arrowtok.core.columns.buffers import allocate, bounds_from
from arrowtok.core.unicode.classes import CODE_POINTS, char_set
from arrowtok.kernels.batch.ranges import join_ranges
from arrowtok.kernels.runtime.types import Bytes, Positions
from arrowtok.kernels.text import breaks

_MEMBERS = {
    breaks.MARK: "\u200d🏻🏼🏽🏾🏿",
    breaks.CLOSER: "\"'",
    breaks.STOP: ".!?…؟۔।॥։።",
    breaks.WIDE_STOP: "。！？｡．",
    breaks.WIDE_COMMA: "，、；：\u200b",
    breaks.NEWLINE: "\n\f\x85\u2028\u2029",
    breaks.OTHER: "\xa0\u2007\u202f",  # Spaces that forbid a break.
}
_SETS = {
    "onig:ll": breaks.LOWER_CASE,
    "onig:m": breaks.MARK,
    "onig:pe": breaks.CLOSER,
    "onig:pf": breaks.CLOSER,
    "whitespace": breaks.SPACE,
}


class Sections(NamedTuple):
    """Ranges of a column's bytes, in order. A document that is not long is one section."""

    rows: Positions
    starts: Positions
    ends: Positions
    # Where the range starts in its document, in characters.
    offsets: Positions
    # How many of its first characters belong to the section before, and serve only for overlap.
    leads: Positions

    def slice(self, start: int, end: int) -> "Sections":
        return Sections(*(each[start:end] for each in self))


def sections_of(data: Bytes, starts: Positions, ends: Positions, size: int, lead: int) -> Sections:
    """Divide documents into sections of at most `size` bytes, after a `lead` of up to so many."""
    rows, zeros = np.arange(len(starts)), np.zeros_like(starts)
    is_long = ends - starts > size
    parts = [np.stack([rows, starts, ends, zeros, zeros])[:, ~is_long]]
    for row in np.flatnonzero(is_long):
        found = _divide(data[starts[row] : ends[row]], size, lead)
        parts.append(np.vstack([np.full(found.shape[1], row), found[:2] + starts[row], found[2:]]))
    table = np.hstack(parts)
    return Sections(*np.ascontiguousarray(table[:, table[0].argsort(kind="stable")]))


def _divide(text: Bytes, size: int, lead: int) -> Positions:
    """One document's sections. Each ends at the best break in its last quarter."""
    found, start, offset = [], 0, 0
    while start < len(text):
        end = len(text)
        if end - start > size:
            end = _character_start(text, start + size)
            low = _character_start(text, end - size // 4)
            ranks = ranked(text[low:end], np.array([0, end - low]))
            best = best_breaks(ranks, np.array([0]), np.array([len(ranks) - 2]))
            end = low + character_places(text[low:end]).item(best.item())
        first = _character_start(text, max(start - lead, 0))
        borrowed = _count_characters(text[first:start])
        found.append((first, end, offset - borrowed, borrowed))
        start, offset = end, offset + _count_characters(text[start:end])
    return np.array(found, np.int64).T


def ranked(data: Bytes, bounds: Positions) -> Bytes:
    """How good a break each character's start is, and then the end."""
    ranks = np.zeros(_count_characters(data) + 1, np.uint8)
    breaks.rank_breaks(data, bounds, _classes(), ranks)
    return ranks


def best_breaks(ranks: Bytes, origins: Positions, targets: Positions) -> Positions:
    """The best break after leaving each origin for its target: of equals, the farthest."""
    out = np.empty_like(origins)
    breaks.best_breaks(ranks, origins, targets, out)
    return out


def character_places(data: Bytes) -> Positions:
    """The byte at which each character starts, and then the end."""
    return np.flatnonzero(np.append(data & 0xC0 != 0x80, True))


def joined(data: Bytes, starts: Positions, ends: Positions) -> tuple[Bytes, Positions]:
    """Ranges of bytes end to end, and their bounds."""
    bounds = bounds_from(ends - starts)
    out = allocate(bounds.item(-1), np.uint8)
    join_ranges(data, starts, ends, out)
    return out, bounds


def as_texts(data: Bytes, bounds: Positions) -> pa.LargeStringArray:
    return pa.LargeStringArray.from_buffers(len(bounds) - 1, *map(pa.py_buffer, (bounds, data)))


def _character_start(text: Bytes, position: int) -> int:
    while text[position] & 0xC0 == 0x80:
        position -= 1
    return position


def _count_characters(data: Bytes) -> int:
    return int(np.count_nonzero(data & 0xC0 != 0x80))


@cache
def _classes() -> Bytes:
    classes = np.zeros(CODE_POINTS, np.uint8)
    for name, kind in _SETS.items():
        classes[char_set(name)] = kind
    for kind, members in _MEMBERS.items():
        classes[list(map(ord, members))] = kind
    return classes
