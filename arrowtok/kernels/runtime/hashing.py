"""Hashes and random draws. They multiply unsigned, since signed overflow is undefined in Numba."""

import numpy as np

from arrowtok.kernels.runtime.intrinsics import shift_right
from arrowtok.kernels.runtime.jit import inlined

# 2**64 divided by the golden ratio, as an int64: the usual multiplier for hashing.
GOLDEN = 0x9E3779B97F4A7C15 - (1 << 64)


@inlined
def wrapping_product(left: int, right: int) -> int:
    return np.int64(np.uint64(left) * np.uint64(right))  # type: ignore[return-value]


@inlined
def scramble(word: int) -> int:
    """A permutation of the integers in which every bit depends on every other."""
    word = wrapping_product(word ^ shift_right(word, 32) ^ GOLDEN, GOLDEN)
    word = wrapping_product(word ^ shift_right(word, 29), GOLDEN)
    return word ^ shift_right(word, 32)  # type: ignore[no-any-return]


@inlined
def scale_hash(hashed: int, count: int) -> int:
    """Map a hash to `range(count)` by its high bits, which is cheaper than a division."""
    return shift_right(wrapping_product(shift_right(hashed, 32), count), 32)  # type: ignore[no-any-return]


@inlined
def fraction(state: int) -> float:
    """A number in [0, 1) from the high bits of a random state."""
    return shift_right(state, 11) * 2.0**-53  # type: ignore[no-any-return]
