"""The decoder of a SentencePiece `.model` file."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, field

import numpy as np

from arrowtok import normalizers
from arrowtok.core.caching import cached_property
from arrowtok.core.columns.buffers import allocate
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.component import JsonForm
from arrowtok.core.rewriting import utf8
from arrowtok.core.roles import Normalizer, normalize
from arrowtok.core.sentencepiece.model_file import BYTE_TOKENS, checked_pieces
from arrowtok.decoders.base import ColumnDecoder
from arrowtok.kernels.runtime.types import Positions
from arrowtok.kernels.sentencepiece import decoding
from arrowtok.models.trie import vocabulary_trie
from arrowtok.models.vocabulary import require_text
from arrowtok.settings import settings

_AS_NORMALIZER = JsonForm(read=lambda given: given and normalizers.from_json(given))


@settings
class SentencePiece(ColumnDecoder):
    """Decodes as the sentencepiece library does, whose names the options have.

    Each "▁" (U+2581) becomes a space.

    Args:
        add_dummy_prefix: Drop one "▁" at the start of a text.
        remove_extra_whitespaces: Drop one from each token, until the text has begun.
        byte_fallback: Read tokens such as `<0x41>` as bytes.
        control_symbols: Tokens that leave no text.
        unk_piece, unk_surface: The unknown token, and the text that is written for it.
        denormalizer: A normalizer to apply to the result.

    Example:
        >>> decoders.SentencePiece(control_symbols=["</s>"])([["▁Hi", "▁you", "</s>"]]).to_pylist()
        ['Hi you']
    """

    _: KW_ONLY
    add_dummy_prefix: bool = True
    remove_extra_whitespaces: bool = True
    byte_fallback: bool = False
    control_symbols: Sequence[str] = field(default=(), repr=False)
    unk_piece: str = "<unk>"
    unk_surface: str = " ⁇ "
    denormalizer: Normalizer | None = field(default=None, metadata=_AS_NORMALIZER)

    def __post_init__(self) -> None:
        symbols = checked_pieces("control_symbols", self.control_symbols)
        object.__setattr__(self, "control_symbols", symbols)
        require_text("unk_piece or unk_surface", (self.unk_piece, self.unk_surface))

    def _decode(self, tokens: Pieces) -> Pieces:
        surface, strings = utf8(self.unk_surface), tokens.string_bounds()
        run, bounds = allocate(len(tokens), np.uint8), np.empty_like(strings)
        out = allocate(tokens.byte_count() + len(tokens) * len(surface), np.uint8)
        text, rules = (tokens.data, tokens.starts, tokens.ends), (self._special, surface)
        decoding.join_pieces(*text, strings, *rules, self._dropping, run, out, bounds)
        texts = Pieces.whole(out[: bounds[-1]], bounds[:-1], bounds[1:], tokens.places)
        return texts if self.denormalizer is None else normalize(self.denormalizer, texts)

    @property
    def _dropping(self) -> int:
        """How many word markers the kernel drops at the start of a text."""
        if self.remove_extra_whitespaces:
            return decoding.DROP_ALL
        return decoding.DROP_ONE if self.add_dummy_prefix else decoding.DROP_NONE

    @cached_property
    def _special(self) -> Positions:
        """A trie from the tokens that are not plain text to their byte, HIDDEN or UNKNOWN."""
        meanings = {piece: byte for byte, piece in enumerate(BYTE_TOKENS) if self.byte_fallback}
        meanings |= dict.fromkeys(self.control_symbols, decoding.HIDDEN)
        return vocabulary_trie(meanings | {self.unk_piece: decoding.UNKNOWN})
