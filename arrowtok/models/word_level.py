"""One id for each word."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, field
from functools import cached_property
from typing import Self

from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.component import Json
from arrowtok.core.roles import Model, Tokens
from arrowtok.kernels.runtime.types import Positions
from arrowtok.kernels.vocabulary.word_matching import match_whole
from arrowtok.models.token_buffers import make_room, tokens_in
from arrowtok.models.trie import vocabulary_trie
from arrowtok.models.vocabulary import (
    cannot_encode,
    checked_vocabulary,
    lacks_unknown,
    require_keys,
)
from arrowtok.settings import settings


@settings
class WordLevel(Model):
    """Looks each word up in `vocab`. One that is not there becomes `unk_token`."""

    vocab: Mapping[str, int] = field(default_factory=dict, repr=False, hash=False)
    _: KW_ONLY
    unk_token: str = "<unk>"

    def __post_init__(self) -> None:
        object.__setattr__(self, "vocab", checked_vocabulary(self.vocab))

    @classmethod
    def _from_json(cls, own: Json) -> Self:
        require_keys("WordLevel", own, "vocab")
        return cls(**own)

    @property
    def _vocabulary(self) -> Mapping[str, int]:
        return self.vocab

    @property
    def _unknown_id(self) -> int | None:
        return self.vocab.get(self.unk_token)

    @cached_property
    def _trie(self) -> Positions:
        return vocabulary_trie(self.vocab)

    def _tokenize(self, pieces: Pieces) -> Tokens:
        ranges = pieces.origins is not None
        room = make_room(len(pieces), len(pieces), ranges=ranges)
        unknown = self.vocab.get(self.unk_token, -1)
        failed = match_whole(pieces.data, pieces.starts, pieces.ends, self._trie, unknown, room)
        if failed >= 0:
            raise cannot_encode(pieces, failed, lacks_unknown(self.unk_token))
        return tokens_in(room, ranges=ranges)
