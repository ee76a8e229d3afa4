"""Decoders that put the spaces back between words."""

from dataclasses import KW_ONLY
from typing import Literal, Self

import numpy as np
import pyarrow.compute as pc

from arrowtok import pre_tokenizers
from arrowtok.core.checks import require_one_character
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.component import Json
from arrowtok.core.rewriting import prepend
from arrowtok.decoders.base import (
    ColumnDecoder,
    TokenwiseDecoder,
    replace_text,
    selected,
    starts_string,
)
from arrowtok.decoders.cleanup import clean_up_tokens
from arrowtok.kernels.runtime.types import Flags
from arrowtok.settings import settings


class JoinWithSpaces(TokenwiseDecoder):
    """Puts a space between tokens, for a tokenizer that has no decoder."""

    def _respell(self, tokens: Pieces, first: Flags) -> Pieces:
        return prepend(tokens, ~first, " ")


@settings
class WordPiece(TokenwiseDecoder):
    """Joins tokens with spaces, except those that continue a word.

    Args:
        prefix: What marks a token that continues the word before it.
        cleanup: Leave out the space before English punctuation and contractions.

    Example:
        >>> decoders.WordPiece()([["token", "##ize", "it", "!"]]).to_pylist()
        ['tokenize it!']
    """

    _: KW_ONLY
    prefix: str = "##"
    cleanup: bool = True

    def _respell(self, tokens: Pieces, first: Flags) -> Pieces:
        prefixed = pc.starts_with(tokens.to_strings(), self.prefix).to_numpy(zero_copy_only=False)
        starts = tokens.starts + (prefixed & ~first) * len(self.prefix.encode())
        bare = Pieces(tokens.data, starts, tokens.ends, tokens.owners, tokens.places)
        spaced = prepend(bare, ~prefixed & ~first, " ")
        return clean_up_tokens(spaced) if self.cleanup else spaced


@settings
class Metaspace(TokenwiseDecoder):
    """Turns the markers of the `Metaspace` pre-tokenizer back into spaces.

    Args:
        replacement: The marker, one character.
        prepend_scheme: Unless it is "never", the markers in the first token are dropped.
        split: No effect. tokenizer.json has it because the pre-tokenizer does.

    Example:
        >>> decoders.Metaspace()([["▁Hi", "▁you"]]).to_pylist()
        ['Hi you']
    """

    _: KW_ONLY
    replacement: str = "▁"
    prepend_scheme: Literal["always", "first", "never"] = "always"
    split: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require_one_character("replacement", self.replacement)

    def _respell(self, tokens: Pieces, first: Flags) -> Pieces:
        if self.prepend_scheme != "never":
            tokens = replace_text(tokens, self.replacement, "", first)
        return replace_text(tokens, self.replacement, " ")

    @classmethod
    def _from_json(cls, options: Json) -> Self:
        # The pre-tokenizer has the same options, and knows how older files spell them.
        twin = pre_tokenizers.from_json(options | {"type": "Metaspace"})
        return cls(**vars(twin))


@settings
class BPEDecoder(ColumnDecoder):
    """Turns the suffix that ends each word into a space, but drops it from the last token.

    Args:
        suffix: The model's `end_of_word_suffix`.

    Example:
        >>> decoders.BPEDecoder()([["H", "i</w>", "you</w>"]]).to_pylist()
        ['Hi you']
    """

    _: KW_ONLY
    suffix: str = "</w>"

    def _decode(self, tokens: Pieces) -> Pieces:
        last = np.roll(starts_string(tokens), -1)
        return replace_text(replace_text(tokens, self.suffix, "", last), self.suffix, " ", ~last)


@settings
class CTC(ColumnDecoder):
    """Decodes a speech model's frames: merges repeated tokens, then drops the blank ones.

    Args:
        pad_token: The blank token.
        word_delimiter_token: The token between words.
        cleanup: Turn `word_delimiter_token` into a space, and tidy tokens as `WordPiece` does.

    Example:
        >>> decoders.CTC()([["a", "a", "|", "b", "e", "<pad>", "e"]]).to_pylist()
        ['a bee']
    """

    _: KW_ONLY
    pad_token: str = "<pad>"
    word_delimiter_token: str = "|"
    cleanup: bool = True

    def _decode(self, tokens: Pieces) -> Pieces:
        strings, differs = tokens.to_strings(), starts_string(tokens)
        differs[1:] |= pc.not_equal(strings[1:], strings[:-1]).to_numpy(zero_copy_only=False)
        tokens = replace_text(selected(tokens, differs), self.pad_token, "")
        if self.cleanup:
            tokens = replace_text(clean_up_tokens(tokens), self.word_delimiter_token, " ")
        return selected(tokens, tokens.starts < tokens.ends)
