"""Small sums over ranges. NumPy would take several calls, and release the GIL in each."""

from arrowtok.kernels.runtime.intrinsics import get, put
from arrowtok.kernels.runtime.jit import brief_kernel
from arrowtok.kernels.runtime.types import Positions


@brief_kernel
def measure(starts: Positions, ends: Positions) -> tuple[int, int, int]:
    """The total size of some ranges, the largest, and how many are empty."""
    total = longest = empty = 0
    for index in range(len(starts)):
        size = get(ends, index) - get(starts, index)
        total, longest, empty = total + size, max(longest, size), empty + (size == 0)
    return total, longest, empty


@brief_kernel
def bounds_of_owners(owners: Positions, bounds: Positions) -> None:
    """Where each owner's run starts among the ascending `owners`, and where the last one ends."""
    for owner in range(len(bounds)):
        put(bounds, owner, 0)
    for index in range(len(owners)):
        put(bounds, get(owners, index) + 1, index + 1)
    end = 0
    for owner in range(len(bounds)):
        end = max(end, get(bounds, owner))
        put(bounds, owner, end)
