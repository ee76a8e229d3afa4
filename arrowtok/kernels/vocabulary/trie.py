"""A double-array trie over bytes, in which a step is one load.

A node is one integer: `(value + 1, base, label + 1)`, from the high bits to the low. Its child by
a byte is `nodes[base ^ byte]`, if that has the byte for its label. No two nodes with children share
a base. The first block holds only the root, and is where nodes without children point.
"""

from arrowtok.kernels.runtime.intrinsics import choose, get, lowest_one, shift_right
from arrowtok.kernels.runtime.jit import inlined, kernel
from arrowtok.kernels.runtime.types import Bytes, Flags, Ids, Positions
from arrowtok.kernels.text.utf8 import byte_at

BLOCK = 256
_LABEL_BITS, _BASE_BITS = 9, 28
_VALUE_SHIFT = _LABEL_BITS + _BASE_BITS
MAX_NODES = 1 << _BASE_BITS
MAX_VALUE = (1 << 64 - _VALUE_SHIFT) - 2
# Only the last slots are searched for gaps. That bounds the time, and keeps a child near a parent.
_OPEN_SLOTS = 4 * BLOCK


@inlined
def child_slot(node: int, byte: int) -> int:
    return (node >> _LABEL_BITS & MAX_NODES - 1) ^ byte


@inlined
def child(nodes: Positions, node: int, byte: int) -> int:
    """The node that `byte` leads to, or 0, which has no value and no children."""
    found = get(nodes, child_slot(node, byte))
    return choose(found & (1 << _LABEL_BITS) - 1 == byte + 1, found, 0)  # type: ignore[no-any-return]


@inlined
def has_children(node: int) -> bool:
    return child_slot(node, 0) >= BLOCK


@inlined
def value_of(node: int) -> int:
    """The value of the key that ends at `node`, or -1."""
    return shift_right(node, _VALUE_SHIFT) - 1  # type: ignore[no-any-return]


@inlined
def descend(nodes: Positions, node: int, data: Bytes, start: int, end: int) -> int:
    """The node that these bytes lead to from `node`, or 0."""
    for position in range(start, end):
        node = child(nodes, node, byte_at(data, position))
        if not node:
            break
    return node


@inlined
def look_up(nodes: Positions, data: Bytes, start: int, end: int) -> int:
    """The value of exactly these bytes, or -1."""
    return value_of(descend(nodes, nodes[0], data, start, end))


@inlined
def longest_match(
    nodes: Positions, node: int, data: Bytes, start: int, end: int
) -> tuple[int, int]:
    """The value and end of the longest key that goes on from `node`, or `(-1, start)`."""
    value, match_end = -1, start
    for position in range(start, end):
        node = child(nodes, node, byte_at(data, position))
        if not node:
            break
        if value_of(node) >= 0:
            value, match_end = value_of(node), position + 1
    return value, match_end


@kernel
def build_trie(
    data: Bytes,
    starts: Positions,
    ends: Positions,
    values: Ids,
    nodes: Positions,
    taken_slots: Positions,
    taken_bases: Flags,
    chains: Positions,
    pending: Positions,
    groups: Positions,
) -> int:
    """Fill the zeroed `nodes`, and return how many are used, or -1 if there are too few.

    Keys need no order: those under a node form a linked list, which is split by their next byte. Of
    equal keys the last counts. Scratch: `taken_slots` and `taken_bases` have a zeroed bit and flag
    for each node, `chains` a link for each key, `pending` a row of three for each key and one more,
    and `groups` two rows of `BLOCK`.
    """
    heads, labels = groups[0], groups[1]
    for byte in range(BLOCK):
        heads[byte] = -1
    for key in range(len(starts)):
        chains[key] = key - 1
    pending[0, 0], pending[0, 1], pending[0, 2] = 0, len(starts) - 1, 0
    waiting, size = 1, BLOCK
    while waiting:
        waiting -= 1
        slot, key, depth = pending[waiting, 0], pending[waiting, 1], pending[waiting, 2]
        ending, count = -1, 0
        while key >= 0:
            following = chains[key]
            if starts[key] + depth == ends[key]:
                ending = max(ending, key)
            else:
                byte = byte_at(data, starts[key] + depth)
                if heads[byte] < 0:
                    labels[count] = byte
                    count += 1
                chains[key], heads[byte] = heads[byte], key
            key = following
        if ending >= 0:
            nodes[slot] |= values[ending] + 1 << _VALUE_SHIFT
        if not count:
            continue
        base = _free_base(taken_slots, taken_bases, size, labels, count)
        if base == size:
            size += BLOCK
            if size > len(nodes):
                return -1
        taken_bases[base] = True
        nodes[slot] |= base << _LABEL_BITS
        for index in range(count):
            byte = labels[index]
            slot = base ^ byte
            nodes[slot] = byte + 1
            taken_slots[slot >> 6] |= 1 << (slot & 63)
            pending[waiting, 0], pending[waiting, 1] = slot, heads[byte]
            pending[waiting, 2] = depth + 1
            heads[byte] = -1
            waiting += 1
    return size


@inlined
def _free_base(
    taken_slots: Positions, taken_bases: Flags, size: int, labels: Positions, count: int
) -> int:
    """A base that puts every label in a gap, or else `size`, the start of a new block."""
    for word in range(max(BLOCK, size - _OPEN_SLOTS) >> 6, size >> 6):
        gaps = ~taken_slots[word]
        while gaps:
            gap = lowest_one(gaps)
            gaps ^= 1 << gap
            base: int = (word << 6 | gap) ^ labels[0]
            if not taken_bases[base] and _all_free(taken_slots, base, labels, count):
                return base
    return size


@inlined
def _all_free(taken_slots: Positions, base: int, labels: Positions, count: int) -> bool:
    for index in range(1, count):
        slot = base ^ labels[index]
        if taken_slots[slot >> 6] >> (slot & 63) & 1:
            return False
    return True
