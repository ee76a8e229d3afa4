"""Finding the chunks of some sections.

The sections are tokenized once, which shows about how far each chunk can reach. Then each round
proposes the next chunk of every section, and tokenizes those alone. One that turns out too long is
proposed again, shorter, in the next round.
"""

from dataclasses import replace

import numpy as np

from arrowtok.core.columns.buffers import bounds_from
from arrowtok.core.columns.list_arrays import numbers, row_lengths
from arrowtok.engine.encoder import Encoder
from arrowtok.engine.layout.options import EncodeOptions
from arrowtok.errors import RowError
from arrowtok.kernels.runtime.types import Bytes, Flags, Positions
from arrowtok.kernels.text.breaks import BARE_WORD, PARAGRAPH
from arrowtok.steps.chunk.sections import (
    Sections,
    as_texts,
    best_breaks,
    character_places,
    joined,
    ranked,
)


class Splitter:
    """Chunks of at most `budget` tokens. Positions count characters in the sections, end to end.

    `options` must add no special tokens, and neither cut nor pad. Errors name a section as the row.
    """

    def __init__(
        self,
        data: Bytes,
        sections: Sections,
        encoder: Encoder,
        options: EncodeOptions,
        budget: int,
        overlap: int,
    ) -> None:
        self._encoder, self._options = encoder, options
        self._sections, self._budget, self._overlap = sections, budget, overlap
        self._data, self._byte_bounds = joined(data, sections.starts, sections.ends)
        self._places = character_places(self._data)
        self._bounds = self._places.searchsorted(self._byte_bounds)
        self._ranks = ranked(self._data, self._byte_bounds)
        self._ranks[self._bounds] = PARAGRAPH
        self._token_starts, self._token_bounds = self._tokens()

    def chunks(self) -> Positions:
        """Five lines: each chunk's row, its range in the document, and its range of bytes."""
        sections, firsts, lasts = self._sections, self._bounds[:-1], self._bounds[1:]
        done = firsts + sections.leads  # How far each section's chunks reach so far.
        active, found = np.arange(len(done)), []
        starts, limits = self._next_ranges(active, firsts, done)
        while len(active):
            ends = best_breaks(self._ranks, done[active], limits)
            excess = self._lengths(active, starts, ends) - self._budget
            fits, fails = excess <= 0, excess > 0
            found.append(np.stack([active, starts, ends])[:, fits])
            done[active[fits]] = ends[fits]
            starts[fits], limits[fits] = self._next_ranges(
                active[fits], starts[fits] + 1, ends[fits]
            )
            if fails.any():
                failed = (each[fails] for each in (active, done[active], starts, ends, excess))
                starts[fails], limits[fails] = self._shorter_ranges(*failed)
            goes_on = done[active] < lasts[active]
            active, starts, limits = active[goes_on], starts[goes_on], limits[goes_on]
        table = np.hstack(found)
        table = table[:, table[0].argsort(kind="stable")]
        owners, ranges = table[0], table[1:]
        characters = ranges + (sections.offsets - firsts)[owners]
        in_bytes = self._places[ranges] + (sections.starts - self._byte_bounds[:-1])[owners]
        return np.vstack([sections.rows[owners], characters, in_bytes])

    def _next_ranges(
        self, active: Positions, earliest: Positions, done: Positions
    ) -> tuple[Positions, Positions]:
        """Where the chunks after `done` start, and how far they may reach."""
        plain = self._reach(active, done, done)
        if not self._overlap:
            return done.copy(), plain
        tokens = self._token_starts.searchsorted(done)
        far, near = (
            self._start_of(active, tokens - back).clip(earliest, done)
            for back in (self._overlap, self._overlap // 2)
        )
        # The best break that keeps over half of the overlap, or else a later one between words.
        starts = best_breaks(self._ranks, near, far)
        later = best_breaks(self._ranks, done, far)
        is_poor = (self._ranks[starts] < BARE_WORD) & (self._ranks[later] >= BARE_WORD)
        starts = np.where(is_poor, later, starts)
        limits = self._reach(active, starts, done)
        # Overlap must not be the reason that a word is cut.
        gives_way = ~self._ends_well(done, limits) & self._ends_well(done, plain)
        return np.where(gives_way, done, starts), np.where(gives_way, plain, limits)

    def _shorter_ranges(
        self,
        active: Positions,
        done: Positions,
        starts: Positions,
        ends: Positions,
        excess: Positions,
    ) -> tuple[Positions, Positions]:
        """What to try after chunks were too long: fewer tokens, else no overlap, else half."""
        if (hopeless := np.flatnonzero(ends - starts <= 1)).size:
            first = hopeless[0]
            text = self._data[self._places[starts[first]] : self._places[ends[first]]]
            raise RowError(
                active.item(first),
                f"the character {text.tobytes().decode()!r} alone takes more tokens than "
                f"max_length has room for. Raise it by at least {excess[first]}.",
            )
        limits = self._start_of(active, self._token_starts.searchsorted(ends) - excess)
        # A space that ends a chunk is often a token that the whole text does not have.
        is_close = (excess == 1) & (self._ranks[ends - 1] == BARE_WORD)
        limits = np.where(is_close, ends - 1, np.minimum(limits, ends - 1))
        is_stuck, overlaps = limits <= done, starts < done
        gives_way = overlaps & (is_stuck | ~self._ends_well(done, limits))
        gives_way &= is_stuck | (self._ranks[ends] >= BARE_WORD)
        limits = np.where(is_stuck, (done + ends) // 2, limits)
        return np.where(gives_way, done, starts), np.where(gives_way, ends, limits)

    def _reach(self, active: Positions, starts: Positions, done: Positions) -> Positions:
        """How far the budget seems to last from `starts`: at least one character past `done`."""
        firsts = np.maximum(self._token_starts.searchsorted(starts), self._token_bounds[active])
        limits = np.maximum(self._start_of(active, firsts + self._budget), done + 1)
        reach: Positions = np.minimum(limits, self._bounds[active + 1])
        return reach

    def _ends_well(self, done: Positions, limits: Positions) -> Flags:
        """Whether a chunk can end by its limit without cutting a word."""
        return self._ranks[best_breaks(self._ranks, done, limits)] >= BARE_WORD

    def _start_of(self, active: Positions, tokens: Positions) -> Positions:
        """Where tokens start. Those outside their section stand for its ends."""
        starts = self._token_starts[tokens.clip(0, len(self._token_starts) - 1)]
        starts = np.where(tokens < self._token_bounds[active], self._bounds[active], starts)
        return np.where(tokens >= self._token_bounds[active + 1], self._bounds[active + 1], starts)

    def _tokens(self) -> tuple[Positions, Positions]:
        """Where each token starts, in ascending order, and the bounds of each section's tokens."""
        options = replace(self._options, return_offsets_mapping=True)
        texts = as_texts(self._data, self._byte_bounds)
        offsets = self._encoder.encode(texts, None, options).columns["offset_mapping"]
        counts = row_lengths(offsets)
        starts = numbers(offsets.flatten().flatten())[::2] + self._bounds[:-1].repeat(counts)
        return np.maximum.accumulate(np.append(starts, self._bounds[-1])), bounds_from(counts)

    def _lengths(self, active: Positions, starts: Positions, ends: Positions) -> Positions:
        """How many tokens each range has when it is tokenized alone."""
        texts = as_texts(*joined(self._data, self._places[starts], self._places[ends]))
        try:
            return self._encoder.lengths(texts, None, self._options)
        except RowError as error:
            raise error.relocated(row=active.item(error.row)) from None
