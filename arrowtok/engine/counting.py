"""Counting the words that a pipeline hands its model, which is all that trainers need of a text."""

import threading
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowtok import resources
from arrowtok.core.columns.lists import Lists
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.columns.text import Texts, text_array
from arrowtok.core.cuts import Cuts
from arrowtok.core.definition import Definition
from arrowtok.engine.engine import encode_rows
from arrowtok.engine.pipeline import Pipeline
from arrowtok.engine.routes import IdRoute
from arrowtok.engine.segments import Segments
from arrowtok.errors import RowError
from arrowtok.kernels.runtime.types import Positions

# What a word costs beside its text: an offset and a count.
BYTES_PER_WORD = 16
# A miss costs only a copy of the word here, so a large cache would not repay its memory.
_CACHE_BYTES = 48 << 20


class WordCounts(NamedTuple):
    """Distinct words in code point order, and how often each occurs."""

    words: pa.LargeStringArray
    counts: Positions

    def sizes(self) -> Positions:
        """The bytes of memory that each word takes."""
        sizes: Positions = pc.binary_length(self.words).to_numpy() + BYTES_PER_WORD
        return sizes


class WordCounter:
    """Counts the words of the texts given to `add`, alike for any number of threads.

    Whenever the distinct words pass `max_bytes`, the rarest are forgotten until they take half of
    it. `forgotten` says how many occurrences were lost that way.
    """

    _route: "_WordRoute"
    _counts: Positions

    def __init__(self, definition: Definition, *, max_bytes: int) -> None:
        self.forgotten = self._rows = 0
        self._pipeline, self._max_bytes = Pipeline(definition), max_bytes
        self._start_from(WordCounts(pa.array([], pa.large_string()), np.empty(0, np.int64)))

    def add(self, texts: Texts) -> None:
        """Count the words of more rows. Nulls have none."""
        rows = Pieces.of(text_array(texts))
        try:
            numbers, _ = encode_rows(self._route, rows)
        except RowError as error:
            raise error.relocated(row=self._rows + error.row) from None
        self._rows += len(rows)
        if len(self._counts) < self._numbering.count:
            spare = np.zeros(self._numbering.count * 3 // 2 - len(self._counts), np.int64)
            self._counts = np.concatenate([self._counts, spare])
        np.add.at(self._counts, numbers, 1)
        if self._numbering.size > self._max_bytes:
            self._start_from(self._within_cap(self.result()))

    def result(self) -> WordCounts:
        """The counts so far, summed over the several numbers that a word may have been given."""
        encoded = pa.concat_arrays(self._numbering.words_seen).dictionary_encode()
        counts = np.zeros(len(encoded.dictionary), np.int64)
        np.add.at(counts, encoded.indices.to_numpy(), self._counts[: len(encoded)])
        order = pc.array_sort_indices(encoded.dictionary)
        return WordCounts(encoded.dictionary.take(order), counts[order.to_numpy()])

    def _start_from(self, known: WordCounts) -> None:
        self._numbering, self._counts = _Numbering(known), known.counts.copy()
        self._route = _WordRoute(self._pipeline, self._numbering, Cuts.none())
        self._route.budget = min(resources.current.cache_bytes, _CACHE_BYTES)

    def _within_cap(self, known: WordCounts) -> WordCounts:
        sizes = known.sizes()
        if sizes.sum() <= self._max_bytes:
            return known
        by_count = np.argsort(-known.counts, kind="stable")
        kept = np.sort(by_count[sizes[by_count].cumsum() <= self._max_bytes // 2])
        self.forgotten += int(known.counts.sum() - known.counts[kept].sum())
        return WordCounts(known.words.take(kept), known.counts[kept])


class _Numbering:
    """Takes the model's place, and gives each word that it sees a new number as its only token.

    It sees a word whenever the caches miss it, so a word may get several numbers.
    """

    def __init__(self, known: WordCounts) -> None:
        self.words_seen = [known.words]
        self.count, self.size = len(known.words), known.sizes().sum()
        self._lock = threading.Lock()

    def __call__(self, words: Pieces) -> Lists:
        strings = words.to_strings().cast(pa.large_string())
        with self._lock:
            self.words_seen.append(strings)
            first, self.count = self.count, self.count + len(words)
            self.size += words.byte_count() + BYTES_PER_WORD * len(words)
        numbers = np.arange(first, first + len(words), dtype=np.int32)
        return Lists(numbers, np.arange(len(words) + 1))


class _WordRoute(IdRoute):
    """The route of word numbers. It counts added tokens as words, as tokenizers does."""

    def added_tokens(self, segments: Segments) -> Lists:
        pieces, added = segments.pieces, segments.added()
        return self.encode_words(pieces.narrowed(pieces.starts[added], pieces.ends[added], added))
