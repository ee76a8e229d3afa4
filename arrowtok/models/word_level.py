"""One id for each word."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, field

from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.roles import Tokens
from arrowtok.kernels.vocabulary.word_matching import match_whole
from arrowtok.models.token_buffers import new_buffer, tokens_in
from arrowtok.models.vocabulary import MappingModel, checked_vocabulary
from arrowtok.settings import settings


@settings
class WordLevel(MappingModel):
    """Looks each word up in `vocab`. One that is not there becomes `unk_token`."""

    vocab: Mapping[str, int] = field(default_factory=dict, repr=False, hash=False)
    _: KW_ONLY
    unk_token: str = "<unk>"

    def __post_init__(self) -> None:
        object.__setattr__(self, "vocab", checked_vocabulary(self.vocab))

    def _tokenize(self, pieces: Pieces) -> Tokens:
        ranges = pieces.origins is not None
        buffer = new_buffer(len(pieces), len(pieces), ranges=ranges)
        unknown = self.vocab.get(self.unk_token, -1)
        failed = match_whole(pieces.data, pieces.starts, pieces.ends, self._trie, unknown, buffer)
        if failed >= 0:
            raise self._lacks_unknown(pieces, failed)
        return tokens_in(buffer, ranges=ranges)
