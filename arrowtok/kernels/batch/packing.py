"""Fitting documents into rows."""

from arrowtok.kernels.runtime.jit import inlined, kernel
from arrowtok.kernels.runtime.types import Ids, Positions


@inlined
def _set_room(tree: Positions, room: int, value: int) -> None:
    node = len(tree) // 2 + room
    tree[node] = value
    while node > 1:
        node >>= 1
        tree[node] = max(tree[2 * node], tree[2 * node + 1])


@inlined
def _least_room(tree: Positions, size: int) -> int:
    node, leaves = 1, len(tree) // 2
    while node < leaves:
        node = 2 * node + (tree[2 * node] < size)
    return node - leaves


@kernel
def best_fit(
    sizes: Positions,
    order: Positions,
    capacity: int,
    tree: Positions,
    first_with: Positions,
    next_with: Positions,
    rows: Positions,
) -> int:
    """Put each document, in `order`, in the fullest row that has room. Returns the rows used.

    Sizes run from 1 to `capacity`. Rows with equal room form a stack, from `first_with[room]`
    (-1 at first) along `next_with`. `tree` (zeros) is a binary tree of maxima, whose leaves, a
    power of two above `capacity`, hold each room that some row has.
    """
    used = 0
    for document in order:
        size = sizes[document]
        if tree[1] < size:
            row, room = used, capacity
            used += 1
        else:
            room = _least_room(tree, size)
            row = first_with[room]
            first_with[room] = next_with[row]
            if first_with[room] < 0:
                _set_room(tree, room, 0)
        rows[document] = row
        room -= size
        if first_with[room] < 0:
            _set_room(tree, room, room)
        next_with[row] = first_with[room]
        first_with[room] = row
    return used


@kernel
def count_within(lengths: Positions, out: Ids) -> None:
    """0, 1, 2 and so on, from 0 again for each of `lengths`."""
    start = 0
    for length in lengths:
        run = out[start : start + length]
        for position in range(len(run)):
            run[position] = position
        start += length
