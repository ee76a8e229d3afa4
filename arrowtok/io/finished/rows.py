"""Random access to rows and to their tokens, and how parts that have it are joined."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arrowtok.core.caching import cached_property
from arrowtok.core.columns.buffers import bounds_from
from arrowtok.kernels.runtime.types import Positions

# For each column that is wanted, the flat array that its values go to.
Targets: TypeAlias = Mapping[str, NDArray[Any]]


class Ranges(NamedTuple):
    """Ranges of tokens, none of them empty, each with the place that it is copied to."""

    starts: Positions
    lengths: Positions
    targets: Positions

    def select(self, chosen: Positions | slice) -> "Ranges":
        return Ranges(self.starts[chosen], self.lengths[chosen], self.targets[chosen])

    def within(self, starts: Positions, ends: Positions) -> "Ranges":
        """The piece of each range between a start and an end, counted from that start."""
        first = np.maximum(self.starts, starts)
        lengths = np.minimum(self.starts + self.lengths, ends) - first
        return Ranges(first - starts, lengths, self.targets + first - self.starts)

    def by_part(self, bounds: Positions) -> Iterator[tuple[int, "Ranges"]]:
        """For each part between two `bounds` that is touched, its number and its pieces."""
        if len(bounds) == 2:
            yield 0, self
            return
        first = bounds.searchsorted(self.starts, "right") - 1
        owners, parts = spread(first, bounds.searchsorted(self.starts + self.lengths) - first)
        order = parts.argsort(kind="stable")
        owners, parts = owners[order], parts[order]
        pieces = self.select(owners).within(bounds[parts], bounds[parts + 1])
        for part, run in _runs(parts):
            if bounds[part] < bounds[part + 1]:
                yield part, pieces.select(run)


class Rows(ABC):
    """Rows with random access. Their tokens, end to end and without padding, have it too."""

    @abstractmethod
    def take(self, rows: Positions, schema: pa.Schema) -> pa.RecordBatch:
        """One or more rows, in the order given, with the columns of `schema`, which has some."""

    @abstractmethod
    def starts(self, rows: Positions) -> Positions:
        """How many tokens come before each of these rows. One past the last row is allowed."""

    @abstractmethod
    def copy_tokens(self, ranges: Ranges, out: Targets) -> None:
        """Copy ranges of the per-token columns that `out` names. `FIRST` starts out as zeros."""

    def lengths(self, rows: Positions) -> Positions:
        return self.starts(rows + 1) - self.starts(rows)

    def __getstate__(self) -> dict[str, Any]:
        """What was worked out on first use is left behind, so that a pickle stays small."""
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }


class Joined(Rows):
    """Parts, one after another: the files of a split, or the blocks of a file."""

    @property
    @abstractmethod
    def row_bounds(self) -> Positions:
        """The row at which each part starts, and the number of rows."""

    @property
    @abstractmethod
    def token_bounds(self) -> Positions:
        """The token at which each part starts, and the number of tokens."""

    @abstractmethod
    def part(self, number: int) -> Rows: ...

    def take(self, rows: Positions, schema: pa.Schema) -> pa.RecordBatch:
        bounds = self.row_bounds
        return in_order(
            [
                (chosen, self.part(part).take(rows[chosen] - bounds[part], schema))
                for part, chosen in groups(bounds.searchsorted(rows, "right") - 1)
            ]
        )

    def starts(self, rows: Positions) -> Positions:
        parts = self.row_bounds.searchsorted(rows, "right") - 1
        starts, rows = self.token_bounds[parts], rows - self.row_bounds[parts]
        inner = np.flatnonzero(rows)  # Where a part starts is known without reading it.
        for part, chosen in groups(parts[inner]):
            starts[inner[chosen]] += self.part(part).starts(rows[inner[chosen]])
        return starts

    def copy_tokens(self, ranges: Ranges, out: Targets) -> None:
        for part, pieces in ranges.by_part(self.token_bounds):
            self.part(part).copy_tokens(pieces, out)


def groups(keys: NDArray[Any]) -> Iterator[tuple[int, Positions]]:
    """Each distinct key, with the places that have it."""
    order = keys.argsort(kind="stable")
    return ((key, order[run]) for key, run in _runs(keys[order]))


def spread(firsts: Positions, counts: Positions) -> tuple[Positions, Positions]:
    """The numbers of `range(first, first + count)` for each pair, after which pair each is from."""
    owners = np.arange(len(counts)).repeat(counts)
    return owners, np.arange(len(owners)) + (firsts - bounds_from(counts)[:-1])[owners]


def in_order(taken: Sequence[tuple[Positions, pa.RecordBatch]]) -> pa.RecordBatch:
    """One batch of several, each of which comes with the places of its rows."""
    if len(taken) == 1:
        return taken[0][1]
    places = np.concatenate([places for places, _ in taken])
    return pa.concat_batches([batch for _, batch in taken]).take(places.argsort())


def _runs(keys: NDArray[Any]) -> Iterator[tuple[int, slice]]:
    """The runs of equal keys."""
    edges = [0, *(np.flatnonzero(keys[1:] != keys[:-1]) + 1).tolist(), len(keys)]
    return ((int(keys[a]), slice(a, b)) for a, b in pairwise(edges) if a < b)
