"""Finding the edges of the Unigram lattice: every token that starts at each place of a text.

Walking a trie from one place ends at a branch that cannot be predicted. So walks from many places
advance together, a byte a round, and what they find is then sorted by place.
"""

from typing import NamedTuple

from arrowtok.kernels.runtime.intrinsics import get, prefetch, put, shift_right
from arrowtok.kernels.runtime.jit import inlined
from arrowtok.kernels.runtime.types import Bytes, Floats, Positions
from arrowtok.kernels.text.utf8 import starts_character
from arrowtok.kernels.vocabulary.trie import child, child_slot, descend, has_children, value_of

# Follows each word. UTF-8 has no such byte, so every walk stops there.
WORD_END = 0xFF
# An edge is one integer: its place in the window, its width and its `id + 1`, from high to low.
_WIDTH_SHIFT, _PLACE_SHIFT = 27, 55
WINDOW = 1 << 64 - _PLACE_SHIFT


class EdgeScratch(NamedTuple):
    """Scratch for `find_edges`. The first three have `WINDOW` entries, the others one an edge."""

    # For each walk: its trie node, and its edge so far, without an id.
    nodes: Positions
    partial_edges: Positions
    # For the counting sort from `unsorted` to `edges`.
    counters: Positions
    unsorted: Positions
    edges: Positions


@inlined
def make_edge(place: int, width: int, id: int) -> int:
    return place << _PLACE_SHIFT | width << _WIDTH_SHIFT | id + 1


@inlined
def place_of(edge: int) -> int:
    return shift_right(edge, _PLACE_SHIFT)  # type: ignore[no-any-return]


@inlined
def width_of(edge: int) -> int:
    return (edge & (1 << _PLACE_SHIFT) - 1) >> _WIDTH_SHIFT


@inlined
def id_of(edge: int) -> int:
    return (edge & (1 << _WIDTH_SHIFT) - 1) - 1


@inlined
def find_edges(
    text: Bytes, places: int, trie: Positions, scores: Floats, walks: EdgeScratch
) -> int:
    """List in `walks.edges` the tokens that start in the first `places` bytes, and count them.

    They are sorted by place, then width. A character that is no token has an edge too, with id -1.
    `text` must go on for a byte after its last `WORD_END`. Their `scores` are prefetched.
    """
    walking = found = _read_characters(text, places, trie, walks)
    while walking:
        unfinished = 0
        for walk in range(walking):
            edge = get(walks.partial_edges, walk)
            position, edge = place_of(edge) + width_of(edge), edge + (1 << _WIDTH_SHIFT)
            node = child(trie, get(walks.nodes, walk), get(text, position))
            prefetch(trie, child_slot(node, get(text, position + 1)))
            put(walks.unsorted, found, edge | value_of(node) + 1)
            found += value_of(node) >= 0
            put(walks.nodes, unfinished, node)
            put(walks.partial_edges, unfinished, edge)
            unfinished += has_children(node)
        walking = unfinished
    _sort_by_place(walks, places, found, scores)
    return found


@inlined
def _read_characters(text: Bytes, places: int, trie: Positions, walks: EdgeScratch) -> int:
    """Start a walk at each character, and list that character's own edge. Counts them."""
    count, root = 0, trie[0]
    for place in range(places):
        put(walks.partial_edges, count, place)
        count += starts_character(get(text, place)) & (get(text, place) != WORD_END)
    for walk in range(count):
        place = get(walks.partial_edges, walk)
        lead = get(text, place)
        width, node = 1, child(trie, root, lead)
        if lead >= 0x80:
            width = 2 + (lead >= 0xE0) + (lead >= 0xF0)
            node = descend(trie, node, text, place + 1, place + width)
        prefetch(trie, child_slot(node, get(text, place + width)))
        put(walks.nodes, walk, node)
        put(walks.partial_edges, walk, make_edge(place, width, -1))
        put(walks.unsorted, walk, make_edge(place, width, value_of(node)))
    return count


@inlined
def _sort_by_place(walks: EdgeScratch, places: int, count: int, scores: Floats) -> None:
    for place in range(places):
        put(walks.counters, place, 0)
    for index in range(count):
        prefetch(scores, id_of(get(walks.unsorted, index)) + 1)
        place = place_of(get(walks.unsorted, index))
        put(walks.counters, place, get(walks.counters, place) + 1)
    total = 0
    for place in range(places):
        here = get(walks.counters, place)
        put(walks.counters, place, total)
        total += here
    for index in range(count):
        edge = get(walks.unsorted, index)
        target = get(walks.counters, place_of(edge))
        put(walks.edges, target, edge)
        put(walks.counters, place_of(edge), target + 1)
