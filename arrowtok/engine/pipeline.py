"""The plain path: a definition's components, one after another, with no cuts and no cache."""

from collections.abc import Callable
from typing import Protocol

from arrowtok.core.added_token import AddedToken
from arrowtok.core.columns.lists import Lists
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.cuts import Cuts
from arrowtok.core.definition import Definition
from arrowtok.core.roles import (
    byte_splitter,
    cuts_before,
    normalize,
    pre_tokenize,
    reads_origins,
    reads_places,
)
from arrowtok.engine.added_tokens import AddedTokenFinder
from arrowtok.engine.segments import Segments
from arrowtok.engine.unwritten import written


class Recorder(Protocol):
    """What a pipeline calls last, to turn each word and each added token into a list of values."""

    needs_origins: bool

    def encode_words(self, words: Pieces) -> Lists: ...

    def added_tokens(self, segments: Segments) -> Lists: ...


class Pipeline:
    """Finds added tokens, normalizes and pre-tokenizes, and hands the words to a `Recorder`."""

    def __init__(self, definition: Definition, *, split_special: bool = False) -> None:
        self._normalizer, self._pre_tokenizer = definition.normalizer, definition.pre_tokenizer
        stages = [stage for stage in (self._normalizer, self._pre_tokenizer) if stage is not None]
        self.reads_places = any(map(reads_places, stages))
        self._reads_origins = any(map(reads_origins, stages))
        self.byte_splitter = self._pre_tokenizer and byte_splitter(self._pre_tokenizer)
        raw, normalized = (
            self._finder(definition, normalized, split_special) for normalized in (False, True)
        )
        # With nothing to normalize, both kinds are found before cutting, where they cost no cuts.
        early = [raw] if self._normalizer else [raw, normalized]
        self._early_finders = [finder for finder in early if finder is not None]
        self._late_finder = normalized if self._normalizer else None

    def segments(self, strings: Pieces) -> Segments:
        """Split strings at the added tokens that are matched before normalizing."""
        segments = Segments(strings)
        for finder in self._early_finders:
            segments = finder.split(segments)
        return segments

    def run(
        self,
        texts: Pieces,
        recorder: Recorder,
        encode_bytes: Callable[[Pieces], Lists] | None = None,
    ) -> Lists:
        """Run all the later stages on the texts that `segments` left, giving a list for each.

        If there is a `byte_splitter`, `encode_bytes` may take its words, in the recorder's place.
        """
        if recorder.needs_origins or self._reads_origins:
            texts = texts.with_origins()
        if self._normalizer is not None:
            texts = normalize(self._normalizer, texts.without_empty())
        segments = Segments(texts)
        if self._late_finder is not None:
            segments = self._late_finder.split(segments)
        words = segments.texts().without_empty()
        if encode_bytes and self.byte_splitter:
            of_words = encode_bytes(words := self.byte_splitter(words))
        else:
            if self._pre_tokenizer is not None:
                words = pre_tokenize(self._pre_tokenizer, words)
            of_words = recorder.encode_words(words)
        of_texts = of_words.grouped(words.string_bounds())
        of_tokens = None if segments.ids is None else recorder.added_tokens(segments)
        return written(segments.join(of_texts, of_tokens))

    def cuts(self, inside_words: Cuts) -> Cuts:
        """Where the input of `run` may be cut, if its words may be cut at `inside_words`."""
        cuts, splitter = inside_words, self._pre_tokenizer
        if splitter is not None:
            cuts = cuts_before(splitter, cuts)
        if self._late_finder is not None:
            places_matter = splitter is not None and reads_places(splitter)
            cuts -= self._late_finder.unsafe_cuts(next_stage_reads_places=places_matter)
        return cuts if self._normalizer is None else cuts_before(self._normalizer, cuts)

    def _finder(
        self, definition: Definition, normalized: bool, split_special: bool
    ) -> AddedTokenFinder | None:
        """The finder for the added tokens that are `normalized`, or that are not, if any."""
        chosen = [
            each for each in definition.added_tokens.items() if each[1].normalized == normalized
        ]
        # Of two tokens that are normalized alike, the special one is found, or else the earlier.
        chosen.sort(key=lambda each: (not each[1].special, each[0]))
        spellings = [token.content for _, token in chosen]
        if normalized and chosen and self._normalizer is not None:
            spellings = self._normalizer(spellings).to_pylist()
        tokens: dict[str, tuple[int, AddedToken]] = {}
        for spelling, each in zip(spellings, chosen, strict=True):
            if spelling:
                tokens.setdefault(spelling, each)
        return AddedTokenFinder(tokens, split_special=split_special) if tokens else None
