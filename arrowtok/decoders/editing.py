"""General decoders, which are mostly used together in a `Sequence`."""

from collections import abc
from dataclasses import KW_ONLY, field

import numpy as np

from arrowtok.core.caching import cached_property
from arrowtok.core.checks import freeze_members, require_one_character
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.component import JsonForm
from arrowtok.core.regex import AS_PATTERN, Regex, matcher_for
from arrowtok.core.rewriting import replace, strip
from arrowtok.core.roles import Decoder
from arrowtok.core.unicode.classes import CodeSet
from arrowtok.decoders.base import ColumnDecoder, TokenwiseDecoder, fuse
from arrowtok.kernels.runtime.types import Flags
from arrowtok.settings import check_at_least, settings


@settings
class Fuse(ColumnDecoder):
    """Joins the tokens into one, so that later decoders see the whole text.

    Example:
        >>> decoders.Fuse()([["a", "b"]]).to_pylist()
        ['ab']
    """

    def _decode(self, tokens: Pieces) -> Pieces:
        return fuse(tokens)


@settings
class Replace(TokenwiseDecoder):
    """Replaces each match of a pattern within a token.

    Args:
        pattern: A literal string, or an `arrowtok.Regex`.
        content: The replacement, taken literally.

    Example:
        >>> decoders.Replace("▁", " ")([["Hi", "▁you"]]).to_pylist()
        ['Hi you']
    """

    pattern: str | Regex = field(metadata=AS_PATTERN)
    content: str

    def _respell(self, tokens: Pieces, first: Flags) -> Pieces:
        return replace(tokens, *matcher_for(self.pattern).find(tokens), self.content)


@settings
class Strip(TokenwiseDecoder):
    """Removes a character from the ends of each token.

    Args:
        content: The character.
        left, right: How many to remove at that end, at most.

    Example:
        >>> decoders.Strip("_", left=1)([["_a", "__b"]]).to_pylist()
        ['a_b']
    """

    content: str = " "
    _: KW_ONLY
    left: int = field(default=0, metadata=JsonForm(key="start"))
    right: int = field(default=0, metadata=JsonForm(key="stop"))

    def __post_init__(self) -> None:
        super().__post_init__()
        require_one_character("content", self.content)
        check_at_least("left", self.left, 0)
        check_at_least("right", self.right, 0)

    def _respell(self, tokens: Pieces, first: Flags) -> Pieces:
        left, right = (min(int(limit), len(tokens.data)) for limit in (self.left, self.right))
        return strip(tokens, self._stripped, np.full(len(tokens), left), right)

    @cached_property
    def _stripped(self) -> Flags:
        return CodeSet.of([ord(self.content)]).flags()


@settings
class Sequence(ColumnDecoder):
    """Applies decoders in order, each to the tokens of the one before.

    Args:
        decoders: A list of them.

    Example:
        >>> both = decoders.Sequence([decoders.Fuse(), decoders.Strip(left=1)])
        >>> both([[" Hi", " you"]]).to_pylist()
        ['Hi you']
    """

    decoders: abc.Sequence[Decoder]

    def __post_init__(self) -> None:
        freeze_members(self, Decoder)

    def _decode(self, tokens: Pieces) -> Pieces:
        for each in self.decoders:
            tokens = each._decode(tokens)
        return tokens
