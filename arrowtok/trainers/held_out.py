"""Rows that are kept out of training, to measure a new tokenizer on."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.definition import Definition
from arrowtok.engine.engine import Detail, Engine
from arrowtok.trainers.corpus import Corpus

_EVERY = 100
_MOST_BYTES = 8 << 20


class Quality(NamedTuple):
    rows: int
    bytes_per_token: float
    unknown_share: float


class HeldOut:
    """Sets aside every hundredth row of a corpus, up to 8 MiB, and measures a tokenizer on them."""

    def __init__(self) -> None:
        self._texts: list[pa.LargeStringArray] = []

    def split_off(self, corpus: Corpus) -> Corpus:
        """The corpus without the held-out rows, which are set aside as it is read."""
        return Corpus(self._rest(corpus.texts), corpus.rows)

    def quality(self, definition: Definition) -> Quality | None:
        """How well `definition` encodes the held-out rows, or None if they gave no tokens."""
        rows = Pieces.of(pa.chunked_array(self._texts, pa.large_string()).combine_chunks())
        ids = Engine(definition).encode(rows, Detail.IDS, split_special=False).ids
        if not len(ids):
            return None
        unknown = float(np.mean(ids == definition.unknown_id))
        return Quality(len(rows), rows.byte_count() / len(ids), unknown)

    def _rest(self, batches: Iterable[pa.LargeStringArray]) -> Iterator[pa.LargeStringArray]:
        row, bytes_left = 0, _MOST_BYTES
        for texts in batches:
            chosen = np.arange(row + 1, row + len(texts) + 1) % _EVERY == 0
            sizes = (pc.binary_length(texts).fill_null(0).to_numpy() * chosen).cumsum()
            chosen &= sizes <= bytes_left
            row, bytes_left = row + len(texts), bytes_left - int(sizes[-1])
            self._texts.append(texts.filter(chosen))
            yield texts.filter(~chosen) if chosen.any() else texts
