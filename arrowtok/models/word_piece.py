"""BERT's model: the longest match, again and again."""

import sys
from collections.abc import Mapping
from dataclasses import KW_ONLY, field

from arrowtok.core.caching import cached_property
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.rewriting import utf8
from arrowtok.core.roles import Tokens
from arrowtok.kernels.runtime.types import Bytes, Positions
from arrowtok.kernels.vocabulary.word_matching import match_greedily
from arrowtok.models.token_buffers import new_buffer, tokens_in
from arrowtok.models.vocabulary import MappingModel, checked_vocabulary, require_text
from arrowtok.settings import check_at_least, settings


@settings
class WordPiece(MappingModel):
    """Takes the longest token that starts a word, then the longest that continues it, and so on.

    Args:
        vocab: The id of each token.
        unk_token: What a whole word becomes if tokens cannot cover it.
        continuing_subword_prefix: What marks the tokens that continue a word.
        max_input_chars_per_word: A word longer than this becomes `unk_token`.

    Example:
        >>> models.WordPiece({"[UNK]": 0, "token": 1, "##s": 2})(["tokens", "tok"]).to_pylist()
        [[1, 2], [0]]
    """

    vocab: Mapping[str, int] = field(default_factory=dict, repr=False, hash=False)
    _: KW_ONLY
    unk_token: str = "[UNK]"
    continuing_subword_prefix: str = "##"
    max_input_chars_per_word: int = 100

    _skips_long_words = True

    def __post_init__(self) -> None:
        check_at_least("max_input_chars_per_word", self.max_input_chars_per_word, 0)
        require_text("continuing_subword_prefix", [self.continuing_subword_prefix])
        object.__setattr__(self, "max_input_chars_per_word", int(self.max_input_chars_per_word))
        object.__setattr__(self, "vocab", checked_vocabulary(self.vocab))

    @cached_property
    def _tables(self) -> tuple[Positions, Bytes, int, int]:
        return (
            self._trie,
            utf8(self.continuing_subword_prefix),
            min(self.max_input_chars_per_word, sys.maxsize),
            self.vocab.get(self.unk_token, -1),
        )

    def _tokenize(self, pieces: Pieces) -> Tokens:
        ranges = pieces.origins is not None
        buffer = new_buffer(len(pieces), pieces.byte_count(), ranges=ranges)
        failed = match_greedily(pieces.data, pieces.starts, pieces.ends, *self._tables, buffer)
        if failed >= 0:
            raise self._lacks_unknown(pieces, failed)
        return tokens_in(buffer, ranges=ranges)
