"""Comparing a tokenizer with its reference on a sample of some input."""

from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa

from arrowtok.errors import ArrowtokError, RowError
from arrowtok.integrations.references import Reference
from arrowtok.io.inputs import Source
from arrowtok.io.source import InputBatch
from arrowtok.io.texts import read_texts, require_texts
from arrowtok.tokenizer import Tokenizer

_MOST_UNITS = 16


class Difference(NamedTuple):
    """A row whose ids differ. `place` says where it is in the input."""

    place: str
    text: str
    ours: list[int]
    theirs: list[int]

    @property
    def token(self) -> int:
        """The index of the first token that differs."""
        pairs = enumerate(zip(self.ours, self.theirs, strict=False))
        shorter = min(len(self.ours), len(self.theirs))
        return next((index for index, (ours, theirs) in pairs if ours != theirs), shorter)


class Comparison(NamedTuple):
    """How many rows and tokens were compared, how many of the rows differ, and the first one."""

    rows: int
    tokens: int
    differing: int
    first: Difference | None


def compare(
    source: Source, column: str, rows: int, tokenizer: Tokenizer, reference: Reference
) -> Comparison:
    """Encode a sample of rows with both tokenizers. Nulls count as empty text."""
    compared = tokens = differing = 0
    first = None
    for given, texts in _sample(source, column, rows):
        ours = tokenizer.encode_batch(texts, padding=False, truncation=False)["input_ids"]
        strings = texts.to_pylist()
        results = zip(strings, ours.to_pylist(), reference.encode(strings), strict=True)
        for row, (text, own, theirs) in enumerate(results):
            if own != theirs and first is None:
                place = str(given.locate(RowError(row, ""))).rstrip(": ")
                first = Difference(place, text, own, theirs)
            compared, tokens = compared + 1, tokens + len(own)
            differing += own != theirs
    if not compared:
        raise ArrowtokError("The input has no rows to compare.")
    return Comparison(compared, tokens, differing, first)


def _sample(source: Source, column: str, rows: int) -> Iterator[tuple[InputBatch, pa.Array]]:
    """The first rows of evenly spaced units."""
    require_texts(source, column)
    units = source.units[:: -(-len(source.units) // min(rows, _MOST_UNITS))]
    for index, unit in enumerate(units):
        for given, texts in read_texts(source, unit.start(rows // (len(units) - index)), column):
            yield given, texts.fill_null("")
            rows -= len(texts)
