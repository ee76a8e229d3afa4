"""MurmurHash3 in its x64 128-bit form, with the seed 0."""

import numpy as np

from arrowtok.kernels.runtime.hashing import wrapping_product
from arrowtok.kernels.runtime.intrinsics import load_word, shift_right
from arrowtok.kernels.runtime.jit import inlined, kernel
from arrowtok.kernels.runtime.types import Bytes, Positions

_C1, _C2 = 0x87C37B91114253D5 - (1 << 64), 0x4CF5AD432745937F
_F1, _F2 = 0xFF51AFD7ED558CCD - (1 << 64), 0xC4CEB9FE1A85EC53 - (1 << 64)


@kernel
def hash_ranges(data: Bytes, starts: Positions, ends: Positions, out: Positions) -> None:
    """Put the hash of each range of `data` in the two words of a row of `out`."""
    for row in range(len(starts)):
        at, end, one, two = starts[row], ends[row], 0, 0
        while at + 16 <= end:
            one ^= _stirred(load_word(data, at), _C1, 31, _C2)
            one = _sum(wrapping_product(_sum(_rotated(one, 27), two), 5), 0x52DCE729)
            two ^= _stirred(load_word(data, at + 8), _C2, 33, _C1)
            two = _sum(wrapping_product(_sum(_rotated(two, 31), one), 5), 0x38495AB5)
            at += 16
        one ^= _stirred(_short_word(data, at, min(at + 8, end)), _C1, 31, _C2) ^ end - starts[row]
        two ^= _stirred(_short_word(data, at + 8, end), _C2, 33, _C1) ^ end - starts[row]
        one = _sum(one, two)
        one, two = _finished(one), _finished(_sum(one, two))
        out[row, 0] = _sum(one, two)
        out[row, 1] = _sum(out[row, 0], two)


@inlined
def _sum(left: int, right: int) -> int:
    return np.int64(np.uint64(left) + np.uint64(right))  # type: ignore[return-value]


@inlined
def _rotated(word: int, bits: int) -> int:
    return word << bits | shift_right(word, 64 - bits)  # type: ignore[no-any-return]


@inlined
def _stirred(word: int, first: int, bits: int, second: int) -> int:
    return wrapping_product(_rotated(wrapping_product(word, first), bits), second)


@inlined
def _short_word(data: Bytes, start: int, end: int) -> int:
    """Up to 8 bytes as a little-endian integer."""
    word = 0
    for at in range(start, end):
        word |= np.int64(data[at]) << 8 * (at - start)  # type: ignore[assignment]
    return word


@inlined
def _finished(word: int) -> int:
    word = wrapping_product(word ^ shift_right(word, 33), _F1)
    word = wrapping_product(word ^ shift_right(word, 33), _F2)
    return word ^ shift_right(word, 33)  # type: ignore[no-any-return]
