"""The route that also gives offsets and word ids."""

from functools import cache

import numpy as np

from arrowtok.core.caching import cached_property
from arrowtok.core.columns.buffers import allocate, bounds_from
from arrowtok.core.columns.lists import Lists
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.columns.text import text_array, text_buffers
from arrowtok.core.columns.tokens import TokenColumns
from arrowtok.core.cuts import Cuts
from arrowtok.core.definition import Definition
from arrowtok.core.roles import spells_unknown_as_text, tokenize
from arrowtok.core.unicode.classes import char_set
from arrowtok.engine.pipeline import Pipeline
from arrowtok.engine.routes import Route
from arrowtok.engine.segments import Segments
from arrowtok.kernels.cache.records import (
    SPACES,
    WIDTH,
    count_characters,
    count_outer_spaces,
    make_relative,
    record_words,
    unpack_records,
)
from arrowtok.kernels.runtime.types import Bytes, Flags, Ids, Positions


class OffsetRoute(Route):
    """The route whose lists hold records: a token's id, offsets and whether it starts a word.

    kernels/cache/records.py describes the records. Cached ones have relative offsets, so that they
    are right wherever their span occurs.
    """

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
        self._trims = bool(definition.offset_trims)

    def encode_words(self, words: Pieces) -> Lists:
        model = self._definition.model
        ids, bounds, ranges = tokenize(model, words)
        assert ranges is not None and words.origins is not None
        out = allocate(WIDTH * (len(ids) + len(words)), np.int32), np.empty_like(bounds)
        record_words(ids, bounds, ranges, words.origins, *out)
        records = _filled(*out)
        if not (self._trims and spells_unknown_as_text(model)):
            return records
        unknown_id = self._definition.unknown_id
        starts, ends = np.ascontiguousarray(ranges[ids == unknown_id].T)
        unknown = np.flatnonzero(records.values[::WIDTH] == unknown_id)
        return _with_spaces(records, unknown, _outer_spaces(words.data, starts, ends))

    def added_tokens(self, segments: Segments) -> Lists:
        pieces, added = segments.pieces, segments.added()
        assert pieces.origins is not None
        starts = pieces.origins[pieces.starts[added], 0]
        ends = pieces.origins[pieces.ends[added] - 1, 1]
        return self._added_records(segments, starts, ends)

    def early_added_tokens(self, segments: Segments) -> Lists:
        pieces, added = segments.pieces, segments.added()
        starts, ends = pieces.starts[added], pieces.ends[added]
        # A token may start inside the whitespace that the one before it swallowed.
        overlaps = _characters(pieces.data, starts, np.where(added, pieces.ends[added - 1], 0))
        lengths = _characters(pieces.data, starts, ends)
        return self._added_records(segments, -overlaps, lengths - overlaps)

    def token_counts(self, lists: Lists) -> Positions:
        return np.diff(bounds_from(lists.values[::WIDTH] >= 0)[lists.bounds // WIDTH])

    def columns(self, lists: Lists) -> TokenColumns:
        most, bounds = len(lists.values) // WIDTH, np.empty_like(lists.bounds)
        ids, offsets = allocate(most, np.int32), allocate(2 * most, np.int32)
        words = allocate(most * self._numbers_words, np.int32)
        spaces = allocate(2 * most * self._trims, np.int32).reshape(-1, 2)
        unpack_records(*lists, self._vocabulary_spaces, bounds, ids, offsets, words, spaces)
        count = bounds[-1]
        return TokenColumns(
            bounds,
            ids[:count],
            offsets.reshape(-1, 2)[:count],
            words[:count] if self._numbers_words else None,
            spaces[:count] if self._trims else None,
        )

    def _uncached(self, texts: Pieces) -> Lists:
        records, bounds = self.pipeline.run(texts, self)
        out = allocate(len(records) + WIDTH * len(texts), np.int32), np.empty_like(bounds)
        make_relative(records, bounds, _characters(texts.data, texts.starts, texts.ends), *out)
        return _filled(*out)

    def _added_records(
        self, segments: Segments, starts: Ids | Positions, ends: Ids | Positions
    ) -> Lists:
        pieces, added = segments.pieces, segments.added()
        columns = [segments.token_ids()[added], starts, ends, np.ones_like(added)]
        each = np.arange(len(added) + 1)
        records = Lists(np.column_stack(columns).astype(np.int32).ravel(), WIDTH * each)
        if not self._trims:
            return records
        spaces = _outer_spaces(pieces.data, pieces.starts[added], pieces.ends[added])
        return _with_spaces(records, each[:-1], spaces)

    @cached_property
    def _vocabulary_spaces(self) -> Ids:
        """For each id, how many spaces its spelling starts and ends with."""
        spellings = self._definition.spellings if self._trims else {}
        table = np.zeros((max(spellings, default=0) + 1, 2), np.int32)
        table[list(spellings)] = _outer_spaces(*text_buffers(text_array(list(spellings.values()))))
        return table


def _filled(values: Ids, bounds: Positions) -> Lists:
    return Lists(values[: bounds[-1]], bounds)


def _with_spaces(records: Lists, tokens: Positions, spaces: Ids) -> Lists:
    """Note the outer spaces of tokens whose text is not their spelling in the vocabulary."""
    notes = np.zeros((len(tokens), WIDTH), np.int32)
    notes[:, 0], notes[:, 1:3] = SPACES, spaces
    values = np.insert(records.values.reshape(-1, WIDTH), tokens + 1, notes, axis=0)
    notes_before = tokens.searchsorted(records.bounds // WIDTH)
    return Lists(values.ravel(), records.bounds + WIDTH * notes_before)


def _characters(data: Bytes, starts: Positions, ends: Positions) -> Positions:
    """The number of characters in each range."""
    counts = np.empty(len(starts), np.int64)
    count_characters(data, starts, ends, counts)
    return counts


def _outer_spaces(data: Bytes, starts: Positions, ends: Positions) -> Ids:
    """How many spaces each range starts and ends with."""
    counts = np.empty((len(starts), 2), np.int32)
    count_outer_spaces(data, starts, ends, _trimmed_characters(), counts)
    return counts


@cache
def _trimmed_characters() -> Flags:
    trimmed = char_set("whitespace").copy()
    trimmed[ord("Ġ")] = True  # A space, in the byte-level alphabet.
    return trimmed
