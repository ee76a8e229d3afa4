"""Looking text up in a SentencePiece charsmap: a double-array trie over a pool of replacements.

`read_charsmap` has checked that no walk leaves either array.
"""

from arrowtok.kernels.runtime.jit import inlined
from arrowtok.kernels.runtime.types import Bytes, Positions
from arrowtok.kernels.text.utf8 import byte_at

# The fields of a unit (a node of the trie). One with IS_VALUE holds only a position in the pool.
LABEL_MASK, ENDS_KEY, IS_VALUE = 0xFF, 0x100, 1 << 31
NOT_FOUND = -1


@inlined
def _offset(unit: int) -> int:
    return (unit >> 10) << ((unit & 0x200) >> 6)


@inlined
def find_key(units: Positions, data: Bytes, start: int, end: int, longest: bool) -> tuple[int, int]:
    """Find the shortest or `longest` key that `data[start:end]` starts with.

    Returns its end and where its replacement starts in the pool. If there is none, returns how far
    some key agrees with the text, and `NOT_FOUND`.
    """
    node, position = _offset(units[0]), start
    key_end, found = start, NOT_FOUND
    while position < end:
        byte = byte_at(data, position)
        unit = units[node ^ byte]
        if byte == 0 or unit & (IS_VALUE | LABEL_MASK) != byte:
            break
        node ^= byte ^ _offset(unit)
        position += 1
        if unit & ENDS_KEY:
            key_end, found = position, units[node] & ~IS_VALUE
            if not longest:
                break
    return position if found == NOT_FOUND else key_end, found


@inlined
def replacement_end(pool: Bytes, position: int) -> int:
    """Where a replacement ends: at a zero byte."""
    while pool[position]:
        position += 1
    return position
