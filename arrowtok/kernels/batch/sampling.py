"""Drawing training samples: a permutation that is computed, and ranges copied to their places."""

from typing import Any

from numpy.typing import NDArray

from arrowtok.kernels.runtime.hashing import scramble
from arrowtok.kernels.runtime.intrinsics import highest_one
from arrowtok.kernels.runtime.jit import kernel
from arrowtok.kernels.runtime.types import Positions

# Users resume by step number, so neither of these may ever change.
_ROUNDS = 8
_FEWEST_BITS = 6  # A network on fewer reaches only some of the orders of a few items.


@kernel
def permute(
    places: Positions, sizes: Positions, key: int, streams: Positions, out: Positions
) -> None:
    """Write the item at each place of a random order of `range(size)`, one order for each stream.

    A Feistel network permutes the numbers below a power of two. It is applied again until the
    result is below `size`, which permutes those.
    """
    for index in range(len(places)):
        item, size = places[index], sizes[index]
        secret = scramble(scramble(key) ^ streams[index])
        bits = max(highest_one(size) + 1, _FEWEST_BITS)
        low_bits = bits // 2
        low_mask, high_mask = (1 << low_bits) - 1, (1 << (bits - low_bits)) - 1
        while True:
            high, low = item >> low_bits, item & low_mask
            for turn in range(0, _ROUNDS, 2):
                high ^= scramble(secret ^ (turn << 40) ^ low) & high_mask
                low ^= scramble(secret ^ ((turn + 1) << 40) ^ high) & low_mask
            item = high << low_bits | low
            if item < size:
                break
        out[index] = item


@kernel
def copy_ranges(
    values: NDArray[Any],
    starts: Positions,
    lengths: Positions,
    targets: Positions,
    out: NDArray[Any],
) -> None:
    """Copy each range of `values` to its target in `out`, whose type may be another."""
    for index in range(len(starts)):
        source = values[starts[index] : starts[index] + lengths[index]]
        target = out[targets[index] : targets[index] + lengths[index]]
        for position in range(min(len(source), len(target))):
            target[position] = source[position]
