"""Dictionary encoding for text: work out each distinct span's values once, then gather."""

from collections.abc import Callable

import numpy as np

from arrowtok.columns.buffers import allocate
from arrowtok.columns.lists import Lists
from arrowtok.columns.pieces import Pieces
from arrowtok.engine.scanner import Scanner, Spans
from arrowtok.engine.table import SpanTable
from arrowtok.kernels.new_spans import number_new_spans, splice
from arrowtok.kernels.span_table import (
    GROUP_WORDS,
    INLINE_VALUES,
    PENDING_COLUMNS,
    find_in_arena,
    gather_inline,
)
from arrowtok.kernels.types import Ids, Positions

# Gives a list of int32 for each string, and allows the scanner's cuts.
Compute = Callable[[Pieces], Lists]

_NOTHING = Lists(np.empty(0, np.int32), np.zeros(1, np.int64))


class SpanCache:
    def __init__(self, scanner: Scanner) -> None:
        self.scanner = scanner
        self._table = SpanTable()

    def apply(self, compute: Compute, pieces: Pieces, budget: int) -> Lists:
        """What `compute` would give for each piece. It must be the same function every time.

        It is not kept: a cycle through its owner would hold the table until a full collection.
        """
        spans = text, edges, firsts, tags = self.scanner.spans(pieces)
        storage = self._table.storage(budget)

        gathered = allocate(INLINE_VALUES * len(tags), np.int32)
        places, skipped = allocate(len(tags) + 1, np.int32), allocate(len(tags), np.int32)
        group = np.empty(GROUP_WORDS, np.int64)
        skips = gather_inline(text, edges, tags, storage.slots, group, gathered, places, skipped)
        skipped = skipped[:skips]

        pending = allocate(PENDING_COLUMNS * skips, np.int64).reshape(skips, PENDING_COLUMNS)
        found = find_in_arena(text, edges, tags, skipped, storage.slots, storage.arena, pending)
        new, new_total = self._learn(compute, spans, skipped, pending)

        out = Lists(allocate(places[-1] + found + new_total, np.int32), np.empty_like(firsts))
        splice(gathered, places, skipped, pending, storage.arena_values, *new, firsts, *out)
        return out

    def _learn(
        self, compute: Compute, spans: Spans, skipped: Ids, pending: Positions
    ) -> tuple[Lists, int]:
        """Compute and store the distinct new spans. Also counts the values of all their uses."""
        most = len(skipped)
        seen = allocate(2 << most.bit_length(), np.int32)
        seen.fill(0)
        keys = allocate(2 * most, np.int64).reshape(most, 2)
        new, places = allocate(3 * most, np.int64).reshape(3, most), allocate(most, np.uint8)
        text, edges, _, tags = spans
        count = number_new_spans(text, edges, tags, skipped, pending, seen, keys, new, places)
        if not count:
            return _NOTHING, 0
        starts, ends, uses = new[0, :count], new[1, :count], new[2, :count]
        values = compute(Pieces.whole(text, starts, ends, places[:count]))
        self._table.add(text, starts, keys[:count], values)
        return values, int(values.lengths @ uses)
