"""Lists that threads write straight to their place in a batch's column."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple, TypeAlias

import numpy as np

from arrowtok.core.columns.buffers import allocate
from arrowtok.core.columns.lists import Lists
from arrowtok.kernels.runtime.types import Ids, Positions
from arrowtok.resources import in_threads

NO_LISTS = Lists(np.empty(0, np.int32), np.zeros(1, np.int64))


class Unwritten(NamedTuple):
    """Lists of int32 whose number of values is known."""

    size: int
    # Called once, to fill an array of that size. It gives the bounds.
    write: Callable[[Ids], Positions]

    @classmethod
    def of(cls, lists: "Resolved") -> "Unwritten":
        if isinstance(lists, Unwritten):
            return lists

        def write(out: Ids) -> Positions:
            out[:] = lists.values
            return lists.bounds

        return cls(len(lists.values), write)


# The lists of some texts, either way.
Resolved: TypeAlias = Lists | Unwritten


def written(lists: Resolved) -> Lists:
    if isinstance(lists, Lists):
        return lists
    values = allocate(lists.size, np.int32)
    return Lists(values, lists.write(values))


def joined(parts: Sequence[Resolved]) -> Resolved:
    """All the parts' lists in order, which threads will write."""
    if len(parts) == 1:
        return parts[0]
    unwritten = list(map(Unwritten.of, parts))
    edges = [0, *accumulate(part.size for part in unwritten)]

    def write(out: Ids) -> Positions:
        def write_part(index: int) -> Positions:
            start, stop = edges[index : index + 2]
            return unwritten[index].write(out[start:stop])[1:] + start

        return np.concatenate([[0], *in_threads(write_part, range(len(parts)))])

    return Unwritten(edges[-1], write)
