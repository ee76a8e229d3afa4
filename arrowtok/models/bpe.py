"""Byte-pair encoding."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, field, replace
from typing import Self

import numpy as np
import pyarrow.compute as pc

from arrowtok.core.caching import cached_property
from arrowtok.core.columns.buffers import integers_in
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.component import Json, JsonForm
from arrowtok.core.cuts import Cuts
from arrowtok.core.rewriting import utf8
from arrowtok.core.roles import Tokens
from arrowtok.core.unicode.classes import CODE_POINTS
from arrowtok.errors import ArrowtokError
from arrowtok.kernels.bpe.symbols import (
    DROP,
    FAIL,
    FORMS,
    PREFIXED,
    SUFFIXED,
    Alphabet,
    split_into_symbols,
)
from arrowtok.kernels.runtime.types import Ids, Positions
from arrowtok.models.byte_level_bpe import ByteLevelBpe, byte_level_bpe
from arrowtok.models.merge_list import BpeTables, bpe_tables, checked_merges
from arrowtok.models.merging import Merges, text_seeds
from arrowtok.models.token_buffers import new_buffer, tokens_in
from arrowtok.models.token_table import TableVocabulary, TokenTable
from arrowtok.models.trie import table_trie
from arrowtok.models.vocabulary import MappingModel, byte_ids, checked_vocabulary, require_text
from arrowtok.settings import settings


@settings
class BPE(MappingModel):
    """Byte-pair encoding: splits a word into characters, and then merges pairs of tokens.

    Args:
        vocab: The id of each token.
        merges: The pairs of tokens to merge. The earliest listed goes first.
        dropout: The chance of passing over a merge.
        unk_token: What a character that is not in `vocab` becomes. With None it is dropped.
        continuing_subword_prefix: What goes before each character of a word but the first.
        end_of_word_suffix: What goes after the last character of a word.
        fuse_unk: Give one `unk_token` for a whole run of unknown characters.
        byte_fallback: Write an unknown character as tokens such as `<0x41>`, if `vocab` has them.
        ignore_merges: Take a word that is in `vocab` as it is.
        seed: The seed of `dropout`. The same text and seed always give the same tokens.

    Example:
        >>> models.BPE({"a": 0, "b": 1, "ab": 2}, [("a", "b")])(["aab"]).to_pylist()
        [[0, 2]]
    """

    vocab: Mapping[str, int] = field(default_factory=dict, repr=False, hash=False)
    merges: Sequence[tuple[str, str]] = field(default=(), repr=False, hash=False)
    _: KW_ONLY
    dropout: float | None = None
    unk_token: str | None = None
    continuing_subword_prefix: str | None = None
    end_of_word_suffix: str | None = None
    fuse_unk: bool = False
    byte_fallback: bool = False
    ignore_merges: bool = False
    seed: int = field(default=0, metadata=JsonForm(omit_default=True))

    def __post_init__(self) -> None:
        if self.dropout is not None:
            if not 0 <= self.dropout <= 1:
                raise ArrowtokError(f"dropout must be from 0 to 1, not {self.dropout}.")
            object.__setattr__(self, "dropout", float(self.dropout))
        require_text("the prefix and suffix", self._affixes(PREFIXED | SUFFIXED))
        object.__setattr__(self, "seed", int(self.seed))
        object.__setattr__(self, "vocab", checked_vocabulary(self.vocab))
        object.__setattr__(self, "merges", checked_merges(self.merges))
        _ = self._merges  # A merge of tokens that do not exist is an error now, not at first use.

    @classmethod
    def _from_json(cls, options: Json) -> Self:
        flags = ("fuse_unk", "byte_fallback", "ignore_merges")
        unset: Json = {flag: False for flag in flags if options.get(flag) is None}
        return super()._from_json(options | unset)

    @property
    def _is_random(self) -> bool:
        return bool(self.dropout)

    def _tokenize(self, pieces: Pieces) -> Tokens:
        alphabet, ranges = self._alphabet, pieces.origins is not None
        per_byte = 1 + self.byte_fallback * (len(alphabet.prefix) + len(alphabet.suffix))
        buffer = new_buffer(len(pieces), per_byte * pieces.byte_count(), ranges=ranges)
        text = pieces.data, pieces.starts, pieces.ends
        if (failed := split_into_symbols(*text, alphabet, self._whole_words, buffer)) >= 0:
            raise self._lacks_unknown(pieces, failed)
        if self.dropout:
            self._merges.apply_with_dropout(buffer, self.dropout, text_seeds(pieces, self.seed))
        else:
            self._merges.apply(buffer)
        return tokens_in(buffer, ranges=ranges)

    def _tokenize_bytes(self, words: Pieces) -> Tokens:
        tokens = None if self._byte_level is None else self._byte_level.tokenize(words)
        return super()._tokenize_bytes(words) if tokens is None else tokens

    def _cuts(self) -> Cuts:
        return self._safe_cuts

    def _affixes(self, form: int) -> tuple[str, str]:
        """The prefix and suffix of a character whose `form` has the bits PREFIXED or SUFFIXED."""
        prefix = self.continuing_subword_prefix if form & PREFIXED else None
        suffix = self.end_of_word_suffix if form & SUFFIXED else None
        return prefix or "", suffix or ""

    @property
    def _vocabulary(self) -> Mapping[str, int]:
        return self.vocab if "vocab" in vars(self) else self._table_vocabulary

    @cached_property
    def _table_vocabulary(self) -> TableVocabulary:
        return TableVocabulary(self._tables.vocab)

    @cached_property
    def _tables(self) -> BpeTables:
        return bpe_tables(self.vocab, self.merges, self.continuing_subword_prefix or "")

    @cached_property
    def _trie(self) -> Positions:
        return table_trie(self._tables.vocab)

    @cached_property
    def _merges(self) -> Merges:
        return self._tables.ranked_merges()

    @cached_property
    def _byte_level(self) -> ByteLevelBpe | None:
        if self.dropout or any(self._affixes(PREFIXED | SUFFIXED)):
            return None
        return byte_level_bpe(self._tables, self.ignore_merges)

    @cached_property
    def _whole_words(self) -> Positions:
        """The trie of words that skip merging. It is empty unless `ignore_merges` applies."""
        is_used = self.ignore_merges and not self.dropout
        return self._trie if is_used else np.empty(0, np.int64)

    @cached_property
    def _alphabet(self) -> Alphabet:
        return Alphabet(
            _character_symbols(self._tables.vocab, [self._affixes(form) for form in range(FORMS)]),
            byte_ids(self._vocabulary if self.byte_fallback else {}),
            utf8(self.continuing_subword_prefix or ""),
            utf8(self.end_of_word_suffix or ""),
            DROP if self.unk_token is None else self._vocabulary.get(self.unk_token, FAIL),
            self.fuse_unk,
        )

    @cached_property
    def _safe_cuts(self) -> Cuts:
        if self.dropout or self.ignore_merges or any(self._affixes(PREFIXED | SUFFIXED)):
            return Cuts.none()
        alphabet = self._alphabet
        symbols = alphabet.symbols[:-1, 0]
        meets_unknowns = not _spells_everything(alphabet)
        if meets_unknowns and alphabet.unknown == DROP:
            return Cuts.none()  # A dropped character joins its neighbours, and shifts ranges.
        fallbacks = np.append(alphabet.byte_symbols, alphabet.unknown if meets_unknowns else -1)
        cuts = self._merges.cuts(symbols, fallbacks[fallbacks >= 0])
        if meets_unknowns and (self.fuse_unk or self.byte_fallback):
            # An unknown token reaches across the characters after it that have no symbol.
            is_missing = np.ones(CODE_POINTS, np.bool_)
            is_missing[: len(symbols)] = symbols < 0
            cuts -= Cuts.among(is_missing)
        return cuts


def with_tables(model: BPE, tables: BpeTables) -> BPE:
    """`model` with the vocabulary and merges of `tables`, as Python objects only on demand."""
    filled = replace(model, vocab={}, merges=())
    for name in ("vocab", "merges", "_merges"):
        del vars(filled)[name]
    vars(filled)["_tables"] = tables
    return filled


def tables_of(model: BPE) -> BpeTables:
    return model._tables


def _on_demand(name: str, make: Callable[[BPE], object]) -> None:
    """Give a field its value when it is first read, in a model that `with_tables` made."""
    setattr(BPE, name, value := cached_property(make))
    value.__set_name__(BPE, name)


_on_demand("vocab", lambda model: model._table_vocabulary.as_dict)
_on_demand("merges", lambda model: tuple(zip(*model._tables.merge_columns(), strict=True)))


def _character_symbols(vocab: TokenTable, affixes: list[tuple[str, str]]) -> Ids:
    """A table `[code point, form]` of each character's id, or -1. Its last row is all -1."""
    found = {each: _characters_between(vocab, *each) for each in set(affixes)}
    highest = max(max(symbols, default=0x7F) for symbols in found.values())
    table = np.full((max(highest, 0x7F) + 2, FORMS), -1, np.int32)
    for form, each in enumerate(affixes):
        table[list(found[each]), form] = list(found[each].values())
    return table


def _characters_between(vocab: TokenTable, prefix: str, suffix: str) -> dict[int, int]:
    """By code point, the ids of the tokens that are `prefix`, one character and `suffix`."""
    lengths = integers_in(pc.utf8_length(vocab.tokens))
    return {
        ord(token[len(prefix)]): int(vocab.ids[row])
        for row in np.flatnonzero(lengths == len(prefix) + 1 + len(suffix)).tolist()
        if (token := vocab.token(row)).startswith(prefix) and token.endswith(suffix)
    }


def _spells_everything(alphabet: Alphabet) -> bool:
    """Whether every byte has a token, so that no character is ever unknown."""
    has_byte = alphabet.byte_symbols >= 0
    has_byte[:0x80] |= alphabet.symbols[:0x80, 0] >= 0
    return bool(has_byte.all())
