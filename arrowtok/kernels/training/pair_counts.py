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

# Links are -1 where they end. `earlier` and `later` are the other places of the same pair.
PLACE = np.dtype(
    [
        (name, np.int32)
        for name in ("symbol", "word", "previous", "following", "pair", "earlier", "later")
    ]
)
# `key` is `left << 32 | right`. The heap goes by `priority`, which lags behind a falling `count`.
PAIR = np.dtype(
    [(name, np.int64) for name in ("key", "count", "priority")]
    + [(name, np.int32) for name in ("seat", "first", "last")],
    align=True,
)


class PairArrays(NamedTuple):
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
def count_pairs(census: PairArrays, first: int) -> int:
    """Count from place `first` on. Return the place where the room for pairs ran out, or -1."""
    for index in range(first, len(census.places)):
        if census.used[0] == len(census.pairs):
            return index
        _enter(census, index)
    return -1


@kernel
def rehash_pairs(census: PairArrays) -> None:
    for pair in range(census.used[0]):
        census.slots[_slot_of(census, census.pairs[pair].key)] = pair


@kernel
def best_pair(census: PairArrays) -> tuple[int, int, int]:
    """The number, key and count of the commonest pair, and of those the one with the least key."""
    while census.used[0]:
        number = as_int64(census.heap[0])
        pair = census.pairs[number]
        if pair.priority == pair.count:
            return number, pair.key, pair.count
        pair.priority = pair.count
        _sink(census, number)
    return -1, 0, 0


@kernel
def merge_pair(census: PairArrays, number: int, merged: int) -> bool:
    """Replace a pair by `merged`, left to right; or, given -1, just stop counting it.

    Return False if the room for pairs ran out. Called again with more, it goes on.
    """
    places = census.places
    while census.pairs[number].first >= 0:
        if census.used[0] + 2 > len(census.pairs):
            return False
        index = as_int64(census.pairs[number].first)
        _leave(census, index)
        if merged < 0:
            continue
        before, gone = as_int64(places[index].previous), as_int64(places[index].following)
        after = places[gone].following
        _leave(census, gone)
        places[index].symbol, places[index].following = merged, after
        if after >= 0:
            places[after].previous = index
        if before >= 0:
            _leave(census, before)
            _enter(census, before)
        _enter(census, index)
    return True


@subroutine
def _enter(census: PairArrays, index: int) -> None:
    """Count the pair that starts at a place."""
    place = census.places[index]
    if place.following < 0:
        return
    left, right = place.symbol, census.places[place.following].symbol
    if census.lengths[left] + census.lengths[right] > census.max_length:
        return
    number = place.pair = _find_or_add(census, left << 32 | right)
    pair = census.pairs[number]
    place.earlier, place.later = pair.last, -1
    if pair.last >= 0:
        census.places[pair.last].later = index
    else:
        pair.first = index
    pair.last = index
    pair.count += census.weights[place.word]
    if pair.count > pair.priority:
        pair.priority = pair.count
        _rise(census, number)


@inlined
def _leave(census: PairArrays, index: int) -> None:
    """Undo `_enter`."""
    place = census.places[index]
    if place.pair < 0:
        return
    pair = census.pairs[place.pair]
    pair.count -= census.weights[place.word]
    if place.earlier >= 0:
        census.places[place.earlier].later = place.later
    else:
        pair.first = place.later
    if place.later >= 0:
        census.places[place.later].earlier = place.earlier
    else:
        pair.last = place.earlier
    place.pair = -1


@inlined
def _find_or_add(census: PairArrays, key: int) -> int:
    slot = _slot_of(census, key)
    if census.slots[slot] < 0:
        number = census.used[0]
        census.used[0] += 1
        census.slots[slot] = census.heap[number] = number
        pair = census.pairs[number]
        pair.key, pair.count, pair.priority = key, 0, 0
        pair.seat, pair.first, pair.last = number, -1, -1
    return as_int64(census.slots[slot])


@inlined
def _slot_of(census: PairArrays, key: int) -> int:
    slot = scale_hash(scramble(key), len(census.slots))
    while census.slots[slot] >= 0 and census.pairs[census.slots[slot]].key != key:
        slot = slot + 1 & len(census.slots) - 1
    return slot


@inlined
def _rise(census: PairArrays, number: int) -> None:
    while census.pairs[number].seat:
        parent = as_int64(census.heap[census.pairs[number].seat - 1 >> 1])
        if not _outranks(census, number, parent):
            break
        _swap_seats(census, number, parent)


@inlined
def _sink(census: PairArrays, number: int) -> None:
    while 2 * census.pairs[number].seat + 1 < census.used[0]:
        seat = 2 * census.pairs[number].seat + 1
        one = as_int64(census.heap[seat])
        other = as_int64(census.heap[min(seat + 1, census.used[0] - 1)])
        better = other if _outranks(census, other, one) else one
        if not _outranks(census, better, number):
            break
        _swap_seats(census, number, better)


@inlined
def _outranks(census: PairArrays, number: int, other: int) -> bool:
    a, b = census.pairs[number], census.pairs[other]
    return a.priority > b.priority or (a.priority == b.priority and a.key < b.key)  # type: ignore[no-any-return]


@inlined
def _swap_seats(census: PairArrays, number: int, other: int) -> None:
    a, b = census.pairs[number], census.pairs[other]
    a.seat, b.seat = b.seat, a.seat
    census.heap[a.seat], census.heap[b.seat] = number, other
