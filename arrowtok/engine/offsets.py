"""The route that also gives offsets and word ids."""

from functools import cache, cached_property

import numpy as np

from arrowtok.columns.buffers import allocate, bounds_from
from arrowtok.columns.lists import Lists
from arrowtok.columns.pieces import Pieces
from arrowtok.columns.text import text_array, text_buffers
from arrowtok.columns.tokens import TokenColumns
from arrowtok.components.cuts import Cuts
from arrowtok.components.definition import Definition
from arrowtok.engine.pipeline import Pipeline
from arrowtok.engine.routes import Route
from arrowtok.engine.segments import Segments
from arrowtok.kernels.records import (
    SPACES,
    WIDTH,
    count_characters,
    count_outer_spaces,
    make_relative,
    record_words,
    unpack_records,
)
from arrowtok.kernels.types import Bytes, Flags, Ids, Positions
from arrowtok.unicode.classes import char_set


class OffsetRoute(Route):
    needs_origins = True

    def __init__(
        self,
        pipeline: Pipeline,
        definition: Definition,
        inside_words: Cuts | None,
        *,
        numbers_words: bool,
    ) -> None:
        super().__init__(pipeline, inside_words)
        self._definition, self._numbers_words = definition, numbers_words
        self._trims = bool(definition.post_processor and definition.post_processor._offset_trims)

    def words(self, words: Pieces) -> Lists:
        ids, bounds, ranges = self._definition.model._tokenize(words)
        assert ranges is not None and words.origins is not None
        out = allocate(WIDTH * (len(ids) + len(words)), np.int32), np.empty_like(bounds)
        record_words(ids, bounds, ranges, words.origins, *out)
        return _filled(*out)

    def added_tokens(self, segments: Segments) -> Lists:
        pieces, added = segments.pieces, segments.added()
        assert pieces.origins is not None
        starts, ends = (
            pieces.origins[pieces.starts[added], 0],
            pieces.origins[pieces.ends[added] - 1, 1],
        )
        return self._added_records(segments, starts, ends)

    def early_added_tokens(self, segments: Segments) -> Lists:
        pieces, added = segments.pieces, segments.added()
        starts, ends = pieces.starts[added], pieces.ends[added]
        # A token may start inside the whitespace that the one before it swallowed.
        overlaps = _characters(pieces.data, starts, np.where(added, pieces.ends[added - 1], 0))
        return self._added_records(
            segments, -overlaps, _characters(pieces.data, starts, ends) - overlaps
        )

    def token_counts(self, lists: Lists) -> Positions:
        return np.diff(bounds_from(lists.values[::WIDTH] >= 0)[lists.bounds // WIDTH])

    def columns(self, lists: Lists) -> TokenColumns:
        most, bounds = len(lists.values) // WIDTH, np.empty_like(lists.bounds)
        ids, offsets = allocate(most, np.int32), allocate(2 * most, np.int32)
        words = allocate(most * self._numbers_words, np.int32)
        spaces = allocate(2 * most * self._trims, np.int32).reshape(-1, 2)
        unpack_records(*lists, self._usual_spaces, bounds, ids, offsets, words, spaces)
        count = bounds[-1]
        return TokenColumns(
            bounds,
            ids[:count],
            offsets.reshape(-1, 2)[:count],
            words[:count] if self._numbers_words else None,
            spaces[:count] if self._trims else None,
        )

    def _plain(self, texts: Pieces) -> Lists:
        records, bounds = self.pipeline.run(texts, self)
        out = allocate(len(records) + WIDTH * len(texts), np.int32), np.empty_like(bounds)
        make_relative(records, bounds, _characters(texts.data, texts.starts, texts.ends), *out)
        return _filled(*out)

    def _added_records(
        self, segments: Segments, starts: Ids | Positions, ends: Ids | Positions
    ) -> Lists:
        pieces, added = segments.pieces, segments.added()
        records = np.zeros((len(added), 1 + self._trims, WIDTH), np.int32)
        records[:, 0] = np.column_stack(
            [segments.token_ids()[added], starts, ends, np.ones_like(added)]
        )
        if self._trims:
            # What the token swallowed counts, so its spelling does not tell.
            records[:, 1, 0] = SPACES
            records[:, 1, 1:3] = _outer_spaces(
                pieces.data, pieces.starts[added], pieces.ends[added]
            )
        return Lists(records.ravel(), np.arange(len(added) + 1) * WIDTH * (1 + self._trims))

    @cached_property
    def _usual_spaces(self) -> Ids:
        spellings = self._definition.spellings if self._trims else {}
        table = np.zeros((max(spellings, default=0) + 1, 2), np.int32)
        table[list(spellings)] = _outer_spaces(*text_buffers(text_array(list(spellings.values()))))
        return table


def _filled(values: Ids, bounds: Positions) -> Lists:
    return Lists(values[: bounds[-1]], bounds)


def _characters(data: Bytes, starts: Positions, ends: Positions) -> Positions:
    counts = np.empty(len(starts), np.int64)
    count_characters(data, starts, ends, counts)
    return counts


def _outer_spaces(data: Bytes, starts: Positions, ends: Positions) -> Ids:
    counts = np.empty((len(starts), 2), np.int32)
    count_outer_spaces(data, starts, ends, _trimmed_characters(), counts)
    return counts


@cache
def _trimmed_characters() -> Flags:
    trimmed = char_set("whitespace").copy()
    trimmed[ord("Ġ")] = True  # A space, in the byte-level alphabet.
    return trimmed
