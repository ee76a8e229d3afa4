"""Tokens as the strings that people read."""

import numpy as np

from arrowtok.core.columns.lists import Lists
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.definition import Definition
from arrowtok.core.roles import spells_unknown_as_text, tokenize
from arrowtok.engine.pipeline import Pipeline
from arrowtok.engine.segments import Segments
from arrowtok.engine.unwritten import written


class Speller:
    """A `Recorder` that gives one row's tokens as strings.

    It records ids. An unknown token that is shown as its text gets `~index` into `_unknown_texts`.
    """

    needs_origins = True

    def __init__(self, definition: Definition) -> None:
        self._definition = definition
        self._unknown_texts: list[str] = []

    def spell(self, pipeline: Pipeline, row: Pieces) -> list[str]:
        segments = pipeline.segments(row)
        of_texts = pipeline.run(segments.texts(), self)
        ids, _ = written(segments.join(of_texts, self.added_tokens(segments)))
        spellings = self._definition.spellings
        return [spellings[id] if id >= 0 else self._unknown_texts[~id] for id in ids.tolist()]

    def encode_words(self, words: Pieces) -> Lists:
        model = self._definition.model
        ids, bounds, ranges = tokenize(model, words)
        if spells_unknown_as_text(model) and ranges is not None:
            unknown = np.flatnonzero(ids == self._definition.unknown_id)
            self._unknown_texts = [
                words.data[start:end].tobytes().decode() for start, end in ranges[unknown]
            ]
            ids[unknown] = ~np.arange(len(unknown))
        return Lists(ids, bounds)

    def added_tokens(self, segments: Segments) -> Lists:
        return segments.added_ids()
