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
    """Looks each whole word up in a vocabulary.

    Args:
        vocab: The id of each word.
        unk_token: What a word that is not in `vocab` becomes.

    Example:
        >>> models.WordLevel({"<unk>": 0, "hi": 1})(["hi", "you"]).to_pylist()
        [[1], [0]]
    """

    vocab: Mapping[str, int] = field(default_factory=dict, repr=False, hash=False)
    _: KW_ONLY
    unk_token: str = "<unk>"

    _skips_long_words = True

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
