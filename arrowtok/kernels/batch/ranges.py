"""Moving ranges of flat arrays."""

from typing import Any

from numpy.typing import NDArray

from arrowtok.kernels.runtime.intrinsics import copy
from arrowtok.kernels.runtime.jit import kernel
from arrowtok.kernels.runtime.types import Positions


@kernel
def join_ranges(
    values: NDArray[Any], starts: Positions, ends: Positions, out: NDArray[Any]
) -> None:
    """Write the ranges of `values` end to end."""
    written = 0
    for index in range(len(starts)):
        count = ends[index] - starts[index]
        copy(out, written, values, starts[index], count)
        written += count
