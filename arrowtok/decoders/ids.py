"""From a column of ids to a column of text."""

from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowtok import normalizers
from arrowtok.core.byte_alphabet import BYTE_ALPHABET, BYTE_OF
from arrowtok.core.caching import cached_property
from arrowtok.core.columns.buffers import MAX_OFFSET, allocate, bounds_from, string_array, view
from arrowtok.core.columns.given_lists import GivenLists, read_ids
from arrowtok.core.columns.lists import Lists
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.definition import Definition
from arrowtok.core.roles import Normalizer, vocabulary_of
from arrowtok.decoders.base import fuse, tokens_in_rows
from arrowtok.decoders.cleanup import clean_up_spaces
from arrowtok.decoders.tables import SpellingTable, TableDecoder, is_byte_level, table_decoder_for
from arrowtok.decoders.words import JoinWithSpaces
from arrowtok.errors import RowError
from arrowtok.kernels.decoding.spelling import ALL_KNOWN, select_entries
from arrowtok.kernels.runtime.types import Flags, Ids
from arrowtok.resources import in_threads

__all__ = ["IdDecoder", "clean_up_spaces"]

_IDS_PER_PART = 1 << 18


class IdDecoder:
    """Decodes the ids of one tokenizer. Its tables are built on first use."""

    def __init__(self, definition: Definition) -> None:
        self._definition = definition
        self._decoder = definition.decoder or JoinWithSpaces()

    def decode(
        self, ids: Any, *, skip_special_tokens: bool = False, skip_unused: bool = False
    ) -> pa.StringArray:
        """`ids` is an Arrow column of lists, a list of lists, or a matrix. Null rows stay null.

        An id that no token has is an error, unless `skip_unused`. A negative one always is.
        """
        rows = read_ids(ids)
        entries = self._select(rows, bool(skip_special_tokens), skip_unused)
        with suppress(RowError):  # The stages will meet it too, and know its row.
            if self._table_decoder is not None:
                return self._decode_by_table(self._table_decoder, entries, rows.valid)
        return self._decode_by_stages(entries).to_strings(rows.valid)

    def _decode_by_table(
        self, table: TableDecoder, entries: Lists, valid: Flags | None
    ) -> pa.StringArray:
        count = 1 + len(entries.values) // _IDS_PER_PART
        decoded = in_threads(table.decode, entries.in_parts(count))
        parts, flags = zip(*decoded, strict=True)
        texts, invalid = string_array(*Lists.concatenate(parts), valid), np.concatenate(flags)
        if not invalid.any():
            return texts
        repaired = self._decode_by_stages(entries.take(np.flatnonzero(invalid))).to_strings()
        return pc.replace_with_mask(texts, invalid, repaired)

    def _decode_by_stages(self, entries: Lists) -> Pieces:
        """Decode without the table. It is slower, but handles every decoder and invalid UTF-8."""
        tokens = self._spellings.spell(entries.values, np.arange(len(entries.values) + 1))
        rows = tokens_in_rows(tokens.data, tokens.starts, tokens.ends, entries.bounds)
        return fuse(self._decoder._decode(rows))

    def _select(self, rows: GivenLists, skip_special: bool, skip_unused: bool) -> Lists:
        """Turn ids into entries of `_spellings`, leaving out special tokens if asked."""
        ids = _as_int32(rows.values)
        entries, bounds = allocate(len(ids), np.int32), np.empty_like(rows.bounds)
        unknown = select_entries(ids, rows.bounds, self._entry_of, skip_special, entries, bounds)
        if unknown != ALL_KNOWN and skip_unused:
            return self._select(self._without_unused(rows, ids), skip_special, False)
        if unknown != ALL_KNOWN:
            cause = f"id {rows.values[unknown]} is not in the vocabulary."
            raise RowError(rows.row_of(unknown), cause)
        return Lists(entries[: bounds[-1]], bounds)

    def _without_unused(self, rows: GivenLists, ids: Ids) -> GivenLists:
        """`rows` less the ids that a model with a padded vocabulary can give, and no token has."""
        is_used = (ids < len(self._entry_of)) & (self._entry_of.take(ids, mode="clip") != 0)
        kept = is_used | (ids < 0) | (ids == MAX_OFFSET)
        bounds = bounds_from(kept.astype(np.int64))[rows.bounds]
        return rows._replace(values=rows.values.filter(pa.array(kept)), bounds=bounds)

    @cached_property
    def _entry_of(self) -> Ids:
        """For each id, its entry in `_spellings` plus one: negated if special, and 0 if unused."""
        ids = np.fromiter(self._definition.spellings, np.int64)
        entry_of = np.zeros(ids.max(initial=0) + 1, np.int32)
        entry_of[ids] = np.arange(1, len(ids) + 1)
        entry_of[[id for id, token in self._definition.added_tokens.items() if token.special]] *= -1
        return entry_of

    @cached_property
    def _spellings(self) -> SpellingTable:
        spellings = {**self._definition.spellings, **self._added_spellings()}
        return SpellingTable(Pieces.of(pa.array(list(spellings.values()), pa.large_string())))

    @cached_property
    def _table_decoder(self) -> TableDecoder | None:
        return table_decoder_for(self._decoder, self._spellings)

    def _added_spellings(self) -> dict[int, str]:
        """The spellings that the decoder must see for added tokens: those found in the text."""
        added, normalizer = self._definition.added_tokens, self._definition.normalizer
        spellings = {id: token.content for id, token in added.items()}
        normalized = {id: token.content for id, token in added.items() if token.normalized}
        if normalized and normalizer is not None:
            texts = normalizer(list(normalized.values())).to_pylist()
            spellings.update(zip(normalized, texts, strict=True))
        if not is_byte_level(self._decoder):
            return spellings
        # The model's own tokens are in the byte-level alphabet already. The others are plain text.
        vocabulary = vocabulary_of(self._definition.model)
        byte_level = {id for id, token in added.items() if vocabulary.get(token.content) == id}
        if _writes_byte_level(normalizer):
            byte_level.update(normalized)
        return {id: text if id in byte_level else _escaped(text) for id, text in spellings.items()}


def _writes_byte_level(normalizer: Normalizer | None) -> bool:
    if isinstance(normalizer, normalizers.Sequence):
        return any(map(_writes_byte_level, normalizer.normalizers))
    return isinstance(normalizer, normalizers.ByteLevel)


def _escaped(text: str) -> str:
    """Spell `text` so that `ByteLevel` decodes it to itself.

    Text with a character outside the byte-level alphabet needs no change: the decoder leaves it
    alone.
    """
    if all(character in BYTE_OF for character in text):
        return "".join(BYTE_ALPHABET[byte] for byte in text.encode())
    return text


def _as_int32(values: pa.Array) -> Ids:
    """The ids as int32. Those that do not fit become ids that no vocabulary has."""
    if values.type == pa.int32():
        return view(values.buffers()[1], np.int32)[values.offset :][: len(values)]
    ids: Ids = values.to_numpy().astype(np.int64, copy=False).clip(-1, MAX_OFFSET).astype(np.int32)
    return ids
