"""Decoders that are steps of a chain."""

from collections import abc
from dataclasses import KW_ONLY
from functools import cached_property
from typing import Self

import numpy as np

from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.component import Json
from arrowtok.core.regex import Regex, matcher_for, pattern_from_json, pattern_to_json
from arrowtok.core.rewriting import replace, strip
from arrowtok.core.roles import Decoder
from arrowtok.core.unicode.classes import CODE_POINTS
from arrowtok.decoders.base import ColumnDecoder, TokenwiseDecoder, fuse
from arrowtok.errors import ArrowtokError
from arrowtok.kernels.runtime.types import Flags
from arrowtok.pre_tokenizers.by_class import require_one_character
from arrowtok.settings import check_at_least, check_value, settings

_STRIP_KEYS = {"start": "left", "stop": "right"}


@settings
class Fuse(ColumnDecoder):
    """Joins the tokens into one, so that later decoders see the whole text."""

    def _decode(self, tokens: Pieces) -> Pieces:
        return fuse(tokens)


@settings
class Replace(TokenwiseDecoder):
    """Replaces each match of a string or an `arrowtok.Regex` within a token by `content`."""

    pattern: str | Regex
    content: str

    def _respell(self, tokens: Pieces, first: Flags) -> Pieces:
        return replace(tokens, *matcher_for(self.pattern).find(tokens), self.content)

    def _to_json(self) -> Json:
        return {**super()._to_json(), "pattern": pattern_to_json(self.pattern)}

    @classmethod
    def _from_json(cls, own: Json) -> Self:
        return cls(**{**own, "pattern": pattern_from_json(own.get("pattern"))})


@settings
class Strip(TokenwiseDecoder):
    """Removes the character `content` from each token: up to `left` at its start, `right` at its
    end."""

    content: str = " "
    _: KW_ONLY
    left: int = 0
    right: int = 0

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
        stripped = np.zeros(CODE_POINTS, np.bool_)
        stripped[ord(self.content)] = True
        return stripped

    def _to_json(self) -> Json:
        return {"type": "Strip", "content": self.content, "start": self.left, "stop": self.right}

    @classmethod
    def _from_json(cls, own: Json) -> Self:
        return cls(**{_STRIP_KEYS.get(key, key): value for key, value in own.items()})


@settings
class Sequence(ColumnDecoder):
    """Applies decoders in order, each to the tokens of the one before."""

    decoders: abc.Sequence[Decoder]

    def __post_init__(self) -> None:
        if not isinstance(self.decoders, list | tuple):
            raise ArrowtokError(f"decoders must be a list, not {self.decoders!r:.80}.")
        for each in self.decoders:
            check_value("Each of decoders", each, Decoder)
        object.__setattr__(self, "decoders", tuple(self.decoders))

    def _decode(self, tokens: Pieces) -> Pieces:
        for each in self.decoders:
            tokens = each._decode(tokens)
        return tokens

    def _to_json(self) -> Json:
        return {"type": "Sequence", "decoders": [each._to_json() for each in self.decoders]}
