"""Rows of several sources, merged so that each keeps its share of the tokens throughout.

A row's time is the part of its source's quota that comes before it, and rows are in order of time.
That order is never held whole. Time is divided into equal rounds, each worked out when it is read.
"""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from arrowtok.core.caching import cached_property
from arrowtok.core.columns.buffers import bounds_from
from arrowtok.core.digests import digest_of
from arrowtok.io.finished.cache import cache
from arrowtok.io.finished.job import StoredTokenizer
from arrowtok.io.finished.rows import Ranges, Targets, groups, in_order, spread
from arrowtok.kernels.runtime.types import Positions
from arrowtok.streaming.indexed.agreement import take_as
from arrowtok.streaming.indexed.draws import Cut, Draw
from arrowtok.streaming.indexed.view import BLOCKS_TOGETHER, SourceReport, View

# A round takes about this many of its sources' blocks, and at most about this many rows.
# Like all that decides the order, they may never change.
_ROUND_BLOCKS, _ROUND_ROWS = 8, 1 << 17
_ROUNDS_PER_BLOCK = 2


class Entries(NamedTuple):
    """Rows of a mix: where each comes from, and where its tokens are."""

    sources: Positions
    source_rows: Positions
    source_starts: Positions
    starts: Positions
    lengths: Positions


class Mixed(View):
    """Each source gives rows until it has given its quota of tokens."""

    def __init__(
        self,
        views: Mapping[str, View],
        quotas: Mapping[str, int],
        seed: int,
        schema: pa.Schema,
        tokenizers: tuple[StoredTokenizer, ...],
    ) -> None:
        self._names = [name for name in views if quotas[name]]
        self._views = drawn = [views[name] for name in self._names]
        self._quotas, self._seed = [quotas[name] for name in self._names], seed
        self.schema, self.tokenizers = schema, tokenizers
        self.name = f"the mix of {', '.join(views)}"
        self.paths = tuple(dict.fromkeys(path for view in views.values() for path in view.paths))
        contents = [(view.digest, view.is_mapped) for view in drawn]
        self.digest = digest_of([self._names, contents, self._quotas, seed, schema.names])
        self.marks_documents = all(view.marks_documents for view in drawn)
        self.width = drawn[0].width if len({view.width for view in drawn}) == 1 else None
        self.is_mapped = all(view.is_mapped for view in drawn)
        self.together = BLOCKS_TOGETHER if self.is_mapped else 1

        pairs = list(zip(drawn, self._quotas, strict=True))
        blocks = sum(-(-quota // view.block_tokens) for view, quota in pairs)
        rows = sum(quota * view.count // view.tokens for view, quota in pairs)
        self._rounds = max(-(-blocks // _ROUND_BLOCKS), -(-rows // _ROUND_ROWS))
        self.sources = dict.fromkeys(views, SourceReport(0, 0, 0.0)) | {
            name: SourceReport(*end, end.tokens / views[name].tokens)
            for name, end in zip(self._names, self._cuts(self._rounds), strict=True)
        }
        self.repeats = any(view.repeats for view in drawn) or any(
            each.epochs > 1 for each in self.sources.values()
        )
        self.count = sum(each.rows for each in self.sources.values())
        self.tokens = sum(each.tokens for each in self.sources.values())
        self.size = sum(view.size * quota // view.tokens for view, quota in pairs)

    @property
    def block_tokens(self) -> int:
        return -(-self.tokens * _ROUNDS_PER_BLOCK // self._rounds)

    def take(self, rows: Positions, schema: pa.Schema) -> pa.RecordBatch:
        entries, taken = self._entries(rows), []
        for source, chosen in groups(entries.sources):
            view, name = self._views[source], self._names[source]
            taken.append((chosen, take_as(view, name, entries.source_rows[chosen], schema)))
        return in_order(taken)

    def starts(self, rows: Positions) -> Positions:
        starts, inner = np.full_like(rows, self.tokens), rows < self.count
        starts[inner] = self._entries(rows[inner]).starts
        return starts

    def copy_tokens(self, ranges: Ranges, out: Targets) -> None:
        firsts = self._rows_holding(ranges.starts)
        lasts = self._rows_holding(ranges.starts + ranges.lengths - 1)
        owners, rows = spread(firsts, lasts + 1 - firsts)
        entries = self._entries(rows)
        pieces = ranges.select(owners).within(entries.starts, entries.starts + entries.lengths)
        pieces = pieces._replace(starts=pieces.starts + entries.source_starts)
        filled = np.flatnonzero(pieces.lengths)
        for source, chosen in groups(entries.sources[filled]):
            self._views[source].copy_tokens(pieces.select(filled[chosen]), out)

    def _entries(self, rows: Positions) -> Entries:
        entries = np.empty((len(Entries._fields), len(rows)), np.int64)
        for number, chosen in groups(self._rounds_holding(rows, "rows")):
            entries[:, chosen] = self._round(number)[:, rows[chosen] - self._edge(number).rows]
        return Entries(*entries)

    def _rows_holding(self, tokens: Positions) -> Positions:
        rows = np.empty_like(tokens)
        for number, chosen in groups(self._rounds_holding(tokens, "tokens")):
            starts = Entries(*self._round(number)).starts
            rows[chosen] = starts.searchsorted(tokens[chosen], "right") - 1
            rows[chosen] += self._edge(number).rows
        return rows

    def _rounds_holding(self, places: Positions, unit: Literal["rows", "tokens"]) -> Positions:
        """The round of each row or token, by interpolation between the edges that are known."""
        edges = self._edges[Cut._fields.index(unit)]
        while True:
            known = np.flatnonzero(edges >= 0)
            after = edges[known].searchsorted(places, "right")
            low, high = known[after - 1], known[after]
            if not (is_open := high - low > 1).any():
                return low  # type: ignore[no-any-return]
            guesses = low + (places - edges[low]) / (edges[high] - edges[low]) * (high - low)
            for number in np.unique(guesses.astype(np.int64).clip(low + 1, high - 1)[is_open]):
                self._edge(int(number))

    def _edge(self, number: int) -> Cut:
        """The place in the mix at which a round starts."""
        if self._edges[:, number].min() < 0:
            self._edges[:, number] = np.sum(self._cuts(number), axis=0)
        return Cut(*self._edges[:, number].tolist())

    def _cuts(self, number: int) -> list[Cut]:
        """The place in each source's draw at which a round starts."""
        pairs = zip(self._draws, self._quotas, strict=True)
        return cache.get(
            (self.digest, "cuts", number),
            lambda: [draw.cut(quota * number // self._rounds) for draw, quota in pairs],
        )

    def _round(self, number: int) -> Positions:
        """The `Entries` of a round, as the rows of one array."""
        return cache.get((self.digest, "round", number), lambda: self._merge(number))

    def _merge(self, number: int) -> Positions:
        drawn, times = [], []
        ends = zip(self._cuts(number), self._cuts(number + 1), strict=True)
        for source, (first, end) in enumerate(ends):
            view = self._views[source]
            rows = self._draws[source].order.rows_at(np.arange(first.rows, end.rows))
            starts = view.starts(rows)
            lengths = view.starts(rows + 1) - starts
            drawn.append(np.stack([np.full_like(rows, source), rows, starts, starts, lengths]))
            times.append((first.tokens + bounds_from(lengths)[:-1]) / self._quotas[source])
        merged = np.hstack(drawn).take(np.concatenate(times).argsort(kind="stable"), axis=1)
        entries = Entries(*merged)
        entries.starts[:] = self._edge(number).tokens + bounds_from(entries.lengths)[:-1]
        return merged

    @cached_property
    def _edges(self) -> Positions:
        """The rows, and the tokens, before each round. -1 where that is not yet known."""
        edges = np.full((2, self._rounds + 1), -1)
        edges[:, 0], edges[:, -1] = 0, (self.count, self.tokens)
        return edges

    @cached_property
    def _draws(self) -> list[Draw]:
        return [
            Draw(view, quota / self._rounds, ["mix", self._seed, name])
            for name, view, quota in zip(self._names, self._views, self._quotas, strict=True)
        ]
