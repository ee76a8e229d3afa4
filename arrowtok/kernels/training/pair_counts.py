"""The count of every pair of neighbouring symbols, kept up to date while BPE is trained.

Each place is on two linked lists: its word's, and that of the pair which starts there. A merge so
costs only as much as it changes, however long the words are.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrowtok.kernels.runtime.hashing import scale_hash, scramble
from arrowtok.kernels.runtime.jit import as_int64, inlined, kernel, subroutine
from arrowtok.kernels.runtime.types import Ids, Positions

# One symbol of one word. `previous` and `following` link its word's places, and `earlier` and
# `later` the places of the same pair. Links are -1 where they end.
PLACE = np.dtype(
    [
        (name, np.int32)
        for name in ("symbol", "word", "previous", "following", "pair", "earlier", "later")
    ]
)
# One distinct pair, with its `first` and `last` place. `key` is `left << 32 | right`. The heap goes
# by `priority`, which catches up with a fallen `count` only when the pair reaches the top.
PAIR = np.dtype(
    [(name, np.int64) for name in ("key", "count", "priority")]
    + [(name, np.int32) for name in ("heap_index", "first", "last")],
    align=True,
)


class PairArrays(NamedTuple):
    """The state of BPE training: records of `PLACE` and `PAIR`, and a max-heap of the pairs."""

    places: NDArray[Any]
    # How often each word occurs.
    weights: Positions
    # Each symbol's length. Pairs longer than `max_length` are not counted.
    lengths: Positions
    max_length: int
    pairs: NDArray[Any]
    # One number: how many of `pairs`, and of `heap`, are in use.
    used: Positions
    heap: Ids
    # A hash table of pairs, with -1 in its empty slots. Its size is a power of two.
    slots: Ids


@kernel
def link_words(symbols: Ids, bounds: Positions, places: NDArray[Any]) -> None:
    for word in range(len(bounds) - 1):
        for index in range(bounds[word], bounds[word + 1]):
            place = places[index]
            place.symbol, place.word, place.pair = symbols[index], word, -1
            place.previous = index - 1 if index > bounds[word] else -1
            place.following = index + 1 if index + 1 < bounds[word + 1] else -1


@kernel
def count_pairs(counts: PairArrays, first: int) -> int:
    """Count from place `first` on. Returns the place at which `pairs` filled up, or -1."""
    for index in range(first, len(counts.places)):
        if counts.used[0] == len(counts.pairs):
            return index
        _add_occurrence(counts, index)
    return -1


@kernel
def rehash_pairs(counts: PairArrays) -> None:
    for pair in range(counts.used[0]):
        counts.slots[_slot_of(counts, counts.pairs[pair].key)] = pair


@kernel
def best_pair(counts: PairArrays) -> tuple[int, int, int]:
    """The number, key and count of the commonest pair, and of those the one with the least key."""
    while counts.used[0]:
        number = as_int64(counts.heap[0])
        pair = counts.pairs[number]
        if pair.priority == pair.count:
            return number, pair.key, pair.count
        pair.priority = pair.count
        _sift_down(counts, number)
    return -1, 0, 0


@kernel
def merge_pair(counts: PairArrays, number: int, merged: int) -> bool:
    """Replace a pair by `merged`, left to right; or, given -1, just stop counting it.

    Returns False if `pairs` filled up. Called again with larger arrays, it resumes.
    """
    places = counts.places
    while counts.pairs[number].first >= 0:
        if counts.used[0] + 2 > len(counts.pairs):
            return False
        index = as_int64(counts.pairs[number].first)
        _remove_occurrence(counts, index)
        if merged < 0:
            continue
        before, gone = as_int64(places[index].previous), as_int64(places[index].following)
        after = places[gone].following
        _remove_occurrence(counts, gone)
        places[index].symbol, places[index].following = merged, after
        if after >= 0:
            places[after].previous = index
        if before >= 0:
            _remove_occurrence(counts, before)
            _add_occurrence(counts, before)
        _add_occurrence(counts, index)
    return True


@subroutine
def _add_occurrence(counts: PairArrays, index: int) -> None:
    """Count the pair that starts at a place."""
    place = counts.places[index]
    if place.following < 0:
        return
    left, right = place.symbol, counts.places[place.following].symbol
    if counts.lengths[left] + counts.lengths[right] > counts.max_length:
        return
    number = place.pair = _find_or_add(counts, left << 32 | right)
    pair = counts.pairs[number]
    place.earlier, place.later = pair.last, -1
    if pair.last >= 0:
        counts.places[pair.last].later = index
    else:
        pair.first = index
    pair.last = index
    pair.count += counts.weights[place.word]
    if pair.count > pair.priority:
        pair.priority = pair.count
        _sift_up(counts, number)


@inlined
def _remove_occurrence(counts: PairArrays, index: int) -> None:
    """Stop counting the pair that starts at a place."""
    place = counts.places[index]
    if place.pair < 0:
        return
    pair = counts.pairs[place.pair]
    pair.count -= counts.weights[place.word]
    if place.earlier >= 0:
        counts.places[place.earlier].later = place.later
    else:
        pair.first = place.later
    if place.later >= 0:
        counts.places[place.later].earlier = place.earlier
    else:
        pair.last = place.earlier
    place.pair = -1


@inlined
def _find_or_add(counts: PairArrays, key: int) -> int:
    slot = _slot_of(counts, key)
    if counts.slots[slot] < 0:
        number = counts.used[0]
        counts.used[0] += 1
        counts.slots[slot] = counts.heap[number] = number
        pair = counts.pairs[number]
        pair.key, pair.count, pair.priority = key, 0, 0
        pair.heap_index, pair.first, pair.last = number, -1, -1
    return as_int64(counts.slots[slot])


@inlined
def _slot_of(counts: PairArrays, key: int) -> int:
    slot = scale_hash(scramble(key), len(counts.slots))
    while counts.slots[slot] >= 0 and counts.pairs[counts.slots[slot]].key != key:
        slot = slot + 1 & len(counts.slots) - 1
    return slot


@inlined
def _sift_up(counts: PairArrays, number: int) -> None:
    while counts.pairs[number].heap_index:
        parent = as_int64(counts.heap[counts.pairs[number].heap_index - 1 >> 1])
        if not _outranks(counts, number, parent):
            break
        _swap(counts, number, parent)


@inlined
def _sift_down(counts: PairArrays, number: int) -> None:
    while 2 * counts.pairs[number].heap_index + 1 < counts.used[0]:
        heap_index = 2 * counts.pairs[number].heap_index + 1
        one = as_int64(counts.heap[heap_index])
        other = as_int64(counts.heap[min(heap_index + 1, counts.used[0] - 1)])
        better = other if _outranks(counts, other, one) else one
        if not _outranks(counts, better, number):
            break
        _swap(counts, number, better)


@inlined
def _outranks(counts: PairArrays, number: int, other: int) -> bool:
    a, b = counts.pairs[number], counts.pairs[other]
    return a.priority > b.priority or (a.priority == b.priority and a.key < b.key)  # type: ignore[no-any-return]


@inlined
def _swap(counts: PairArrays, number: int, other: int) -> None:
    a, b = counts.pairs[number], counts.pairs[other]
    a.heap_index, b.heap_index = b.heap_index, a.heap_index
    counts.heap[a.heap_index], counts.heap[b.heap_index] = number, other
