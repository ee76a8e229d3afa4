"""Every token at every place of some text.

Walking a trie from one place ends at a branch that cannot be predicted. So walks from many places
advance together, a byte a round, and what they find is then sorted by place.
"""

from typing import NamedTuple

from arrowtok.kernels.runtime.intrinsics import get, prefetch, put, shift_right
from arrowtok.kernels.runtime.jit import inlined
from arrowtok.kernels.runtime.types import Bytes, Positions
from arrowtok.kernels.text.utf8 import starts_character
from arrowtok.kernels.vocabulary.trie import child, child_slot, descend, value_of

# Follows each word. UTF-8 has no such byte, so every walk stops there.
WORD_END = 0xFF
# An edge is one integer: its place in the window, its width and its `id + 1`, from high to low.
_WIDTH_SHIFT, _PLACE_SHIFT = 27, 55
WINDOW = 1 << 64 - _PLACE_SHIFT


class Walks(NamedTuple):
    """Scratch. The first three have `WINDOW` entries; the others have one for each edge."""

    nodes: Positions
    # The edge so far, without an id.
    trails: Positions
    tallies: Positions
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
def find_edges(text: Bytes, places: int, trie: Positions, walks: Walks) -> int:
    """Put the tokens that start in the first `places` of `text` in `walks.edges`, by place and then
    by width, and count them. A character that is no token has an edge too, with the id -1.

    `text` goes on for a byte after its last `WORD_END`.
    """
    walking = found = _read_characters(text, places, trie, walks)
    while walking:
        going_on = 0
        for walk in range(walking):
            trail = get(walks.trails, walk)
            position, trail = place_of(trail) + width_of(trail), trail + (1 << _WIDTH_SHIFT)
            node = child(trie, get(walks.nodes, walk), get(text, position))
            prefetch(trie, child_slot(node, get(text, position + 1)))
            put(walks.unsorted, found, trail | value_of(node) + 1)
            found += value_of(node) >= 0
            put(walks.nodes, going_on, node)
            put(walks.trails, going_on, trail)
            going_on += node != 0
        walking = going_on
    _sort_by_place(walks, places, found)
    return found


@inlined
def _read_characters(text: Bytes, places: int, trie: Positions, walks: Walks) -> int:
    count, root = 0, trie[0]
    for place in range(places):
        put(walks.trails, count, place)
        count += starts_character(get(text, place)) & (get(text, place) != WORD_END)
    for walk in range(count):
        place = get(walks.trails, walk)
        lead = get(text, place)
        width, node = 1, child(trie, root, lead)
        if lead >= 0x80:
            width = 2 + (lead >= 0xE0) + (lead >= 0xF0)
            node = descend(trie, node, text, place + 1, place + width)
        put(walks.nodes, walk, node)
        put(walks.trails, walk, make_edge(place, width, -1))
        put(walks.unsorted, walk, make_edge(place, width, value_of(node)))
    return count


@inlined
def _sort_by_place(walks: Walks, places: int, count: int) -> None:
    for place in range(places):
        put(walks.tallies, place, 0)
    for index in range(count):
        place = place_of(get(walks.unsorted, index))
        put(walks.tallies, place, get(walks.tallies, place) + 1)
    total = 0
    for place in range(places):
        tally = get(walks.tallies, place)
        put(walks.tallies, place, total)
        total += tally
    for index in range(count):
        edge = get(walks.unsorted, index)
        seat = get(walks.tallies, place_of(edge))
        put(walks.edges, seat, edge)
        put(walks.tallies, place_of(edge), seat + 1)
