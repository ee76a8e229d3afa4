"""Moving ranges of flat arrays."""

from typing import Any

from numpy.typing import NDArray

from arrowtok.kernels.runtime.intrinsics import copy
from arrowtok.kernels.runtime.jit import kernel
from arrowtok.kernels.runtime.types import Flags, Ids, Positions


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


@kernel
def interleave_in_place(
    out: Ids,
    is_own: Flags,
    own_bounds: Positions,
    others: Ids,
    other_bounds: Positions,
    bounds: Positions,
) -> None:
    """Put other lists between those that fill the end of `out`, and write the `bounds` of all."""
    own = other = bounds[0] = 0
    for index in range(len(is_own)):
        written = own_bounds[own] + other_bounds[other]
        if is_own[index]:
            start, own = own_bounds[own], own + 1
            copy(out, written, out, len(others) + start, own_bounds[own] - start)
        else:
            start, other = other_bounds[other], other + 1
            copy(out, written, others, start, other_bounds[other] - start)
        bounds[index + 1] = own_bounds[own] + other_bounds[other]
