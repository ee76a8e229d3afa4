"""ERNIE-M's decoder."""

from collections.abc import Sequence
from dataclasses import field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowtok.core.caching import cached_property
from arrowtok.core.columns.buffers import list_array
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.roles import tokenize
from arrowtok.core.sentencepiece.model_file import WORD_MARKER
from arrowtok.decoders.base import ColumnDecoder, starts_string
from arrowtok.models.word_level import WordLevel
from arrowtok.settings import settings


@settings
class ErnieM(ColumnDecoder):
    """Decodes as PaddleNLP's ERNIE-M tokenizer does.

    Each run of tokens that are in `vocab` is joined, with spaces for U+2581 and none at its ends.
    Other tokens, which were added later, stand between spaces.
    """

    vocab: Sequence[str] = field(repr=False, hash=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "vocab", tuple(self.vocab))

    def _decode(self, tokens: Pieces) -> Pieces:
        is_added = tokenize(self._membership, tokens).ids == 0
        starts_part = starts_string(tokens) | is_added
        starts_part[1:] |= is_added[:-1]
        firsts = np.flatnonzero(starts_part)
        parts = pc.binary_join(list_array(tokens.to_strings(), np.append(firsts, len(tokens))), "")
        runs = pc.utf8_trim_whitespace(pc.replace_substring(parts, WORD_MARKER, " "))
        parts = pc.if_else(is_added[firsts], parts, runs)
        texts = pc.binary_join(list_array(parts, firsts.searchsorted(tokens.string_bounds())), " ")
        return Pieces.of(texts.cast(pa.large_string()))

    @cached_property
    def _membership(self) -> WordLevel:
        """A model that gives 1 for a token of `vocab`, and 0 for any other."""
        return WordLevel(dict.fromkeys(self.vocab, 1) | {"": 0}, unk_token="")
