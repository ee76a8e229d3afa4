"""A column of lists of numbers, as one flat array and its bounds."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrowtok.core.columns.buffers import allocate, bounds_from
from arrowtok.kernels.batch.ranges import join_ranges
from arrowtok.kernels.runtime.types import Flags, Positions


class Lists(NamedTuple):
    """List `i` is `values[bounds[i]:bounds[i + 1]]`. The bounds run from 0 to `len(values)`."""

    values: NDArray[Any]
    bounds: Positions

    @classmethod
    def concatenate(cls, parts: Sequence["Lists"]) -> "Lists":
        if len(parts) == 1:
            return parts[0]
        bounds = bounds_from(np.concatenate([part.lengths for part in parts]))
        values = allocate(bounds[-1], parts[0].values.dtype)
        return cls(np.concatenate([part.values for part in parts], out=values), bounds)

    @classmethod
    def interleave(cls, chosen: Flags, where_true: "Lists", where_false: "Lists") -> "Lists":
        """One list for each flag: the next of `where_true` or the next of `where_false`."""
        trues = chosen.cumsum()
        order = np.where(
            chosen, trues - 1, len(where_true.lengths) + np.arange(len(chosen)) - trues
        )
        return cls.concatenate([where_true, where_false]).take(order)

    @property
    def lengths(self) -> Positions:
        return self.bounds[1:] - self.bounds[:-1]

    def take(self, rows: Positions) -> "Lists":
        starts, ends = self.bounds[rows], self.bounds[rows + 1]
        bounds = bounds_from(ends - starts)
        values = allocate(bounds[-1], self.values.dtype)
        join_ranges(self.values, starts, ends, values)
        return Lists(values, bounds)

    def in_parts(self, count: int) -> list["Lists"]:
        """Split into `count` runs of whole lists, with about as many values each."""
        if count == 1:
            return [self]
        shares = np.arange(1, count) * len(self.values) // count
        edges = [0, *self.bounds.searchsorted(shares).tolist(), len(self.bounds) - 1]
        runs = (self.bounds[first : last + 1] for first, last in pairwise(edges))
        return [Lists(self.values[run[0] : run[-1]], run - run[0]) for run in runs]

    def grouped(self, groups: Positions) -> "Lists":
        """Join the lists from `groups[i]` to `groups[i + 1]` into list `i`."""
        return Lists(self.values, self.bounds[groups])
