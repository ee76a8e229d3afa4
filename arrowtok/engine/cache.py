"""Dictionary encoding for text: work out each distinct span's values once, then gather."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from arrowtok.core.columns.buffers import allocate
from arrowtok.core.columns.lists import Lists
from arrowtok.core.columns.pieces import Pieces, PlaceInRow
from arrowtok.engine.scanner import Scanner
from arrowtok.engine.table import SpanStorage, SpanTable
from arrowtok.engine.unwritten import NO_LISTS, Unwritten, written
from arrowtok.kernels.cache.new_spans import number_new_spans, splice
from arrowtok.kernels.cache.one_text import NEW, look_up_spans
from arrowtok.kernels.cache.span_lookup import GROUP_WORDS, PENDING_COLUMNS, SKIPPED_COLUMNS, gather
from arrowtok.kernels.cache.span_table import INLINE_VALUES
from arrowtok.kernels.runtime.types import Bytes, Ids, Positions

# Gives a list of int32 for each string. Cutting a string at the scanner's cuts must not change it.
Compute = Callable[[Pieces], Lists]

_FIRST_PLACE, _INNER_PLACE = int(PlaceInRow.ROW_START), int(PlaceInRow.CONTINUATION)


class SpanCache:
    """Cuts text into spans, and remembers the list of values that each distinct span gave."""

    def __init__(self, scanner: Scanner) -> None:
        self.scanner = scanner
        self._table = SpanTable()

    def apply(self, compute: Compute, pieces: Pieces, budget: int) -> Lists:
        """What `compute` gives for each piece, though it is called only on new spans.

        `compute` must be the same function every time. It is passed in, not stored, because a
        reference cycle through its owner would keep the table alive until a full garbage
        collection.
        """
        return written(self.resolve(compute, pieces, budget))

    def resolve(self, compute: Compute, pieces: Pieces, budget: int) -> Unwritten:
        """`apply`, but for its last step."""
        # Gather the values of known short spans, compute those of new ones, and splice the two.
        spans = text, _, firsts, _ = self.scanner.spans(pieces)
        storage, count = self._table.storage(budget), firsts.item(-1)
        table, group = (storage.slots, storage.arena_values), np.empty(GROUP_WORDS, np.int64)
        gathered, bounds = allocate(INLINE_VALUES * count, np.int32), np.empty_like(firsts)
        skipped = allocate(SKIPPED_COLUMNS * count, np.int32).reshape(count, SKIPPED_COLUMNS)
        skips = gather(*spans, _INNER_PLACE, *table, group, gathered, bounds, skipped)
        gathered, skipped = gathered[: bounds.item(-1)], skipped[:skips].copy()

        pending = allocate(PENDING_COLUMNS * skips, np.int64).reshape(skips, PENDING_COLUMNS)
        new, more = self._compute_new(compute, text, storage, skipped, pending)

        def write(out: Ids) -> Positions:
            sources = pending.ravel().view(np.int32), storage.arena_values, *new
            splice(gathered, skipped, pending, *sources, firsts, out, bounds)
            return bounds

        return Unwritten(len(gathered) + more, write)

    def apply_to_one(self, compute: Compute, row: Pieces, budget: int) -> list[int] | None:
        """`apply` for one short row, without the groundwork that only a batch repays.

        Returns None if the row has far more values than bytes.
        """
        text, marks, firsts, row_places = self.scanner.spans(row)
        storage, count = self._table.storage(budget), firsts.item(1)
        out = np.empty(len(row.data) + INLINE_VALUES * count, np.int32)
        ranges, keys = np.empty((2, count), np.int64), np.empty((count, 2), np.int64)
        places = np.empty(count, np.uint8)
        first = _FIRST_PLACE if len(row_places) else _INNER_PLACE
        table, news = storage[:3], (ranges, keys, places)
        size, new = look_up_spans(text, marks, first, _INNER_PLACE, *table, out, *news)
        if size < 0:
            return None
        found: list[int] = out[:size].tolist()
        if new:
            starts, ends, at = ranges[0, :new], ranges[1, :new], 0
            lists = compute(Pieces.whole(text, starts, ends, places[:new]))
            self._table.add(text, starts, keys[:new], lists)
            values = lists.values.tolist()
            for start, end in pairwise(lists.bounds.tolist()):
                at = found.index(NEW, at)
                found[at : at + 1] = values[start:end]
        return found

    def _compute_new(
        self, compute: Compute, text: Bytes, storage: SpanStorage, skipped: Ids, pending: Positions
    ) -> tuple[Lists, int]:
        """Resolve skipped spans: do the long-key lookup, then compute and store the rest.

        Returns the values of the distinct new spans, and how many values all skipped spans have.
        """
        most = len(skipped)
        seen = allocate(2 << most.bit_length(), np.int32)
        keys = allocate(2 * most, np.int64).reshape(most, 2)
        new, places = allocate(3 * most, np.int64).reshape(3, most), allocate(most, np.uint8)
        count, found = number_new_spans(
            text, skipped, storage.slots, storage.arena, pending, seen, keys, new, places
        )
        if not count:
            return NO_LISTS, found
        starts, ends, uses = new[0, :count], new[1, :count], new[2, :count]
        values = compute(Pieces.whole(text, starts, ends, places[:count]))
        self._table.add(text, starts, keys[:count], values)
        return values, found + int(values.lengths.dot(uses))
