"""Fitting documents into rows."""

from arrowtok.kernels.runtime.jit import inlined, kernel
from arrowtok.kernels.runtime.types import Ids, Positions


@inlined
def _set_leaf(tree: Positions, space: int, value: int) -> None:
    node = len(tree) // 2 + space
    tree[node] = value
    while node > 1:
        node >>= 1
        tree[node] = max(tree[2 * node], tree[2 * node + 1])


@inlined
def _least_space(tree: Positions, size: int) -> int:
    """The least free space that some row has and that holds `size`."""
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
    """Best-fit bin packing: put each document, in `order`, in the fullest row that it fits.

    Fills `rows` with each document's row, and returns the number of rows. Sizes run from 1 to
    `capacity`. Rows with equal free space form a stack, from `first_with[space]` (-1 at first)
    along `next_with`. `tree` (zeros at first) is a binary tree of maxima. Its leaves, a power of
    two above `capacity`, hold each amount of space that some row has.
    """
    used = 0
    for document in order:
        size = sizes[document]
        if tree[1] < size:
            row, space = used, capacity
            used += 1
        else:
            space = _least_space(tree, size)
            row = first_with[space]
            first_with[space] = next_with[row]
            if first_with[space] < 0:
                _set_leaf(tree, space, 0)
        rows[document] = row
        space -= size
        if first_with[space] < 0:
            _set_leaf(tree, space, space)
        next_with[row] = first_with[space]
        first_with[space] = row
    return used


@kernel
def count_within(lengths: Positions, out: Ids) -> None:
    """Write `range(length)` for each of `lengths`, end to end: the position ids of packed rows."""
    start = 0
    for length in lengths:
        run = out[start : start + length]
        for position in range(len(run)):
            run[position] = position
        start += length
