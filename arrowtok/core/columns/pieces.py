"""The form in which text travels from one component to the next."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pyarrow as pa

from arrowtok.core.columns.buffers import allocate, bounds_from, list_array, string_array
from arrowtok.core.columns.text import text_buffers
from arrowtok.kernels.batch.extents import bounds_of_owners, measure
from arrowtok.kernels.batch.ranges import join_ranges
from arrowtok.kernels.runtime.types import Bytes, Flags, Ids, Positions, TextRanges
from arrowtok.kernels.text.output import NewText
from arrowtok.kernels.text.utf8 import initial_origins


class PlaceInRow(IntEnum):
    """Where a string stands in its row, for the few components that treat starts specially."""

    ROW_START = 0
    AFTER_ADDED_TOKEN = 1
    # The engine cut here. Uncut, this would be the middle of a string, so nothing is prepended
    # to it or stripped from its left.
    CONTINUATION = 2


@dataclass(slots=True)
class Pieces:
    """A column of strings, each split into pieces: ordered, disjoint ranges of one UTF-8 buffer.

    Normalizers rewrite every piece and keep their number. Pre-tokenizers split them, and leave no
    empty ones. Arrays are never changed in place, and `data` may end at the end of mapped memory.
    """

    data: Bytes
    starts: Positions
    ends: Positions
    # For each piece, the string that it is part of.
    owners: Positions
    # For each string, its `PlaceInRow`.
    places: Bytes
    # For each byte of `data`, the (start, end) of the characters of the original string that it
    # came from. None unless someone needs offsets.
    origins: Ids | None = None

    @classmethod
    def of(cls, array: pa.LargeStringArray) -> "Pieces":
        """One piece for each row."""
        return cls.whole(*text_buffers(array), np.zeros(len(array), np.uint8))

    @classmethod
    def whole(cls, data: Bytes, starts: Positions, ends: Positions, places: Bytes) -> "Pieces":
        """One piece for each string."""
        return cls(data, starts, ends, np.arange(len(starts)), places)

    def __len__(self) -> int:
        return len(self.starts)

    def byte_count(self) -> int:
        return measure(self.starts, self.ends)[0]

    def longest(self) -> int:
        return measure(self.starts, self.ends)[1]

    def with_origins(self) -> "Pieces":
        """Start to track origins. Each string must still be one untouched piece."""
        origins = allocate(2 * len(self.data), np.int32).reshape(-1, 2)
        initial_origins(self.data, self.starts, self.ends, origins)
        return Pieces(self.data, self.starts, self.ends, self.owners, self.places, origins)

    def narrowed(self, starts: Positions, ends: Positions, parents: Positions) -> "Pieces":
        """New ranges of the same bytes, each inside the piece that `parents` names."""
        return Pieces(self.data, starts, ends, self.owners[parents], self.places, self.origins)

    def without_empty(self) -> "Pieces":
        if not measure(self.starts, self.ends)[2]:
            return self
        kept = np.flatnonzero(self.starts != self.ends)
        return self.narrowed(self.starts[kept], self.ends[kept], kept)

    def text_ranges(self) -> TextRanges:
        return TextRanges(self.data, self.starts, self.ends)

    def new_output(self, capacity: int) -> NewText:
        """The buffers for a kernel to rewrite these pieces into, in at most `capacity` bytes."""
        bounds = allocate(len(self) + 1, np.int64)
        bounds[0] = 0
        sources = allocate(0 if self.origins is None else capacity, np.int64)
        return NewText(allocate(capacity, np.uint8), bounds, sources)

    def rewritten(self, out: NewText) -> "Pieces":
        """The same pieces, with the text that a kernel wrote to `out`."""
        data, bounds, sources = out
        size = bounds[-1]
        origins = None if self.origins is None else self.origins.take(sources[:size], axis=0)
        return Pieces(data[:size], bounds[:-1], bounds[1:], self.owners, self.places, origins)

    def joined(self) -> tuple[Bytes, Positions]:
        """The pieces' bytes end to end, and their bounds."""
        bounds = bounds_from(self.ends - self.starts)
        data = allocate(bounds[-1], np.uint8)
        join_ranges(self.data, self.starts, self.ends, data)
        return data, bounds

    def string_bounds(self) -> Positions:
        """String `i` has the pieces from `bounds[i]` to `bounds[i + 1]`."""
        bounds = allocate(len(self.places) + 1, np.int64)
        bounds_of_owners(self.owners, bounds)
        return bounds

    def to_strings(self, valid: Flags | None = None) -> pa.StringArray:
        """One Arrow string for each piece."""
        return string_array(*self.joined(), valid)

    def to_lists(self, valid: Flags | None = None) -> pa.ListArray:
        """One Arrow list of pieces for each string."""
        return list_array(self.to_strings(), self.string_bounds(), valid)
