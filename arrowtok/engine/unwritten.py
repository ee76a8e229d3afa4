"""Lists that threads write straight to their place in a batch's column."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from arrowtok.core.columns.buffers import allocate
from arrowtok.core.columns.lists import Lists
from arrowtok.kernels.runtime.types import Ids, Positions
from arrowtok.resources import in_threads


class Unwritten(NamedTuple):
    """Lists of int32 whose number of values is known."""

    size: int
    # Called once, to fill an array of that size. It gives the bounds.
    write: Callable[[Ids], Positions]

    @classmethod
    def of(cls, lists: "Lists | Unwritten") -> "Unwritten":
        if isinstance(lists, Unwritten):
            return lists

        def write(out: Ids) -> Positions:
            out[:] = lists.values
            return lists.bounds

        return cls(len(lists.values), write)

    def written(self) -> Lists:
        values = allocate(self.size, np.int32)
        return Lists(values, self.write(values))


def written_in_threads(parts: Sequence[Lists | Unwritten]) -> Lists:
    """All the parts' lists, in order."""
    if len(parts) == 1:
        return parts[0].written() if isinstance(parts[0], Unwritten) else parts[0]
    unwritten = list(map(Unwritten.of, parts))
    edges = [0, *accumulate(part.size for part in unwritten)]
    values = allocate(edges[-1], np.int32)

    def write(index: int) -> Positions:
        start, stop = edges[index : index + 2]
        return unwritten[index].write(values[start:stop])[1:] + start

    return Lists(values, np.concatenate([[0], *in_threads(write, range(len(parts)))]))
