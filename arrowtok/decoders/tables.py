"""Decoding a vocabulary in advance, so that decoding ids comes down to copying bytes."""

from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from arrowtok.core.columns.buffers import allocate
from arrowtok.core.columns.lists import Lists
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.roles import Decoder
from arrowtok.decoders.base import TokenwiseDecoder, fuse
from arrowtok.decoders.editing import Fuse, Sequence
from arrowtok.decoders.raw_bytes import ByteFallback, ByteLevel, invalid_pieces
from arrowtok.kernels.decoding.spelling import SLACK, measure_entries, spell_entries
from arrowtok.kernels.runtime.types import Flags, Ids, Positions


class SpellingTable:
    """Token texts by number, laid out for fast copying. Entry `i` is the text of piece `i`."""

    def __init__(self, pieces: Pieces) -> None:
        data, self._offsets = pieces.joined()
        self._data = np.pad(data, (0, SLACK))

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def spell(self, entries: Ids, bounds: Positions) -> Pieces:
        """Join the texts of `entries` into one string for each range of `bounds`."""
        text_bounds = allocate(len(bounds), np.int64)
        measure_entries(entries, bounds, self._offsets, text_bounds)
        text = allocate(text_bounds[-1] + SLACK, np.uint8)
        spell_entries(entries, self._data, self._offsets, text)
        places = np.zeros(len(bounds) - 1, np.uint8)
        return Pieces.whole(text[:-SLACK], text_bounds[:-1], text_bounds[1:], places)


@dataclass(frozen=True)
class TableDecoder:
    """A decoder whose first stages were run on the whole vocabulary in advance, into `table`.

    The `rest` of its stages then see each row as one token.
    """

    # Each token as it is inside a row, and then each as it is at the start of one.
    table: SpellingTable
    holds_bytes: bool
    rest: Sequence

    def decode(self, lists: Lists) -> tuple[Lists, Flags]:
        """Decode rows of entries. Rows that are not UTF-8 are left empty, and flagged."""
        entries, bounds = lists.values.copy(), lists.bounds
        entries[bounds[:-1][bounds[:-1] < bounds[1:]]] += len(self.table) // 2
        rows = self.table.spell(entries, bounds)
        invalid = invalid_pieces(rows) if self.holds_bytes else np.zeros(len(rows), np.bool_)
        ends = np.where(invalid, rows.starts, rows.ends)
        decoded = self.rest._decode(Pieces.whole(rows.data, rows.starts, ends, rows.places))
        return Lists(*fuse(decoded).joined()), invalid


def stages_of(decoder: Decoder) -> list[Decoder]:
    """The decoders that `decoder` is made of, with nested sequences flattened."""
    if isinstance(decoder, Sequence):
        return [stage for each in decoder.decoders for stage in stages_of(each)]
    return [decoder]


def is_byte_level(decoder: Decoder | None) -> bool:
    """Whether `decoder` reads tokens in the byte-level alphabet."""
    return decoder is not None and any(isinstance(each, ByteLevel) for each in stages_of(decoder))


def table_decoder_for(decoder: Decoder, spellings: SpellingTable) -> TableDecoder | None:
    """`decoder` as a table, or None if a stage looks at neighbours before all tokens are fused."""
    stages = stages_of(decoder)
    tokenwise = list(takewhile(lambda stage: isinstance(stage, TokenwiseDecoder), stages))
    rest: list[Decoder]
    to_bytes: ByteLevel | ByteFallback | None
    match stages[len(tokenwise) :]:
        case [Fuse(), *rest] | ([] as rest):
            to_bytes = None
        case [ByteLevel() as to_bytes, *rest] | [ByteFallback() as to_bytes, Fuse(), *rest]:
            pass
        case [ByteFallback() as to_bytes]:
            rest = []
        case _:
            return None
    count = len(spellings)
    twice = np.tile(np.arange(count, dtype=np.int32), 2)
    tokens, first = spellings.spell(twice, np.arange(2 * count + 1)), np.arange(2 * count) >= count
    for stage in tokenwise:
        tokens = stage._respell(tokens, first)  # type: ignore[attr-defined]
    if isinstance(to_bytes, ByteFallback) and (tokens.starts == tokens.ends)[:count].any():
        return None  # An empty token parts two runs of bytes, and would leave no trace of it.
    table = SpellingTable(tokens if to_bytes is None else to_bytes._to_bytes(tokens))
    return TableDecoder(table, to_bytes is not None, Sequence(rest))
