"""Routes: a pipeline, what is recorded for each token, and the cache in front of both."""

import math
import sys
from abc import ABC, abstractmethod
from dataclasses import replace
from functools import partial

from arrowtok.core.columns.lists import Lists
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.columns.tokens import TokenColumns
from arrowtok.core.cuts import Cuts
from arrowtok.engine.cache import Compute, SpanCache
from arrowtok.engine.pipeline import Pipeline
from arrowtok.engine.scanner import Scanner
from arrowtok.engine.segments import Segments
from arrowtok.engine.unwritten import Resolved
from arrowtok.kernels.runtime.types import Positions

# With fewer words than this for each span, a lookup by word would mostly miss too.
_WORDS_WORTH_A_LOOKUP = 2
# A byte-level model looks up the common words itself.
_BYTE_WORDS_WORTH_A_LOOKUP = 8


class Route(ABC):
    """One way from text to token columns: a pipeline, what it records, and the cache in front.

    A route gives a list of int32 for each text. The lists of neighbouring texts can be joined end
    to end, and `columns` unpacks the result.

    `inside_words` is where a word may be cut. It is None if the model samples, since then not even
    whole words may be parted from their text.
    """

    needs_origins = False

    def __init__(self, pipeline: Pipeline, inside_words: Cuts | None) -> None:
        self.pipeline = pipeline
        cuts = Cuts.none() if inside_words is None else pipeline.cuts(inside_words)
        self.scanner = Scanner(cuts, keeps_places=pipeline.reads_places)
        self._spans = SpanCache(self.scanner) if self.scanner.cuts else None
        # Set by the engine, which shares a tokenizer's budget out among its routes.
        self.budget = 0
        # Likewise. Training takes words of any length.
        self.max_bytes_per_word, self.skips_long_words = sys.maxsize, False
        self.bytes_seen = 0

    def encode_texts(self, texts: Pieces) -> Resolved:
        """The int32 values of each text, through the cache if there is one."""
        if self.budget and self._spans:
            return self._spans.resolve(self._uncached, texts, self._span_budget())
        return self._uncached(texts)

    def encode_one(self, row: Pieces) -> list[int] | None:
        """The values of one short row that has no added token, or None if it needs the long way."""
        if self.budget and self._spans and len(row.data) <= self.max_bytes_per_word:
            return self._spans.apply_to_one(self._uncached, row, self._span_budget())
        return None

    @abstractmethod
    def encode_words(self, words: Pieces) -> Lists:
        """The int32 values of each word, from the model."""

    @abstractmethod
    def added_tokens(self, segments: Segments) -> Lists:
        """The int32 values of each added token that the pipeline found in normalized text."""

    def early_added_tokens(self, segments: Segments) -> Lists:
        """The same for those found before normalizing, in the form that `encode_texts` gives."""
        return self.added_tokens(segments)

    @abstractmethod
    def token_counts(self, lists: Lists) -> Positions:
        """How many tokens each list holds."""

    @abstractmethod
    def columns(self, lists: Lists) -> TokenColumns:
        """Unpack the lists of whole rows."""

    def _uncached(self, texts: Pieces) -> Lists:
        return self.pipeline.run(texts, self)

    def _span_budget(self) -> int:
        return self.budget


class IdRoute(Route):
    """The route whose lists are just ids. Where spans hold several words, it caches words too."""

    def __init__(
        self,
        pipeline: Pipeline,
        tokenize: Compute,
        inside_words: Cuts | None,
        tokenize_bytes: Compute | None = None,
    ) -> None:
        super().__init__(pipeline, inside_words)
        self._tokenize = tokenize
        self._tokenize_bytes = tokenize_bytes if pipeline.byte_splitter else None
        self._words = None if inside_words is None else SpanCache(Scanner(Cuts.none()))

    def encode_words(self, words: Pieces) -> Lists:
        # The table of words holds one spelling: their bytes, where it can.
        least = math.inf if self._tokenize_bytes else _WORDS_WORTH_A_LOOKUP
        return self._encode(self._tokenize, least, words)

    def added_tokens(self, segments: Segments) -> Lists:
        return segments.added_ids()

    def token_counts(self, lists: Lists) -> Positions:
        return lists.lengths

    def columns(self, lists: Lists) -> TokenColumns:
        return TokenColumns(lists.bounds, lists.values)

    def _uncached(self, texts: Pieces) -> Lists:
        if not (self.budget and self._tokenize_bytes):
            return super()._uncached(texts)
        encode = partial(self._encode, self._tokenize_bytes, _BYTE_WORDS_WORTH_A_LOOKUP)
        return self.pipeline.run(texts, self, encode)

    def _encode(self, tokenize: Compute, least: float, words: Pieces) -> Lists:
        """Tokenize words, through their table if each text has more than `least`."""
        if self._words and self.budget and len(words) > least * len(words.places):
            return self._words.apply(tokenize, words, self.budget - self._span_budget())
        return tokenize(words if words.origins is None else replace(words, origins=None))

    def _span_budget(self) -> int:
        return self.budget * 3 // 4 if self._spans else 0
