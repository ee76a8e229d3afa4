"""What the models share about vocabularies: lookups, checks and byte tokens."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from operator import itemgetter

import numpy as np

from arrowtok.core.caching import cached_property
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.roles import Model
from arrowtok.core.sentencepiece.model_file import BYTE_TOKENS
from arrowtok.errors import ArrowtokError, RowError
from arrowtok.kernels.runtime.types import Ids, Positions
from arrowtok.kernels.vocabulary.trie import MAX_VALUE
from arrowtok.models.trie import vocabulary_trie


class MappingModel(Model):
    """A model whose `vocab` maps tokens to ids, and whose `unk_token` names the unknown one."""

    vocab: Mapping[str, int]
    unk_token: str | None

    @property
    def _vocabulary(self) -> Mapping[str, int]:
        return self.vocab

    @property
    def _unknown_id(self) -> int | None:
        return None if self.unk_token is None else self._vocabulary.get(self.unk_token)

    @cached_property
    def _trie(self) -> Positions:
        return vocabulary_trie(self.vocab)

    def _lacks_unknown(self, pieces: Pieces, piece: int) -> RowError:
        reason = f"unk_token {self.unk_token!r} is not in the model's vocabulary"
        return cannot_encode(pieces, piece, reason)


def checked_vocabulary(vocab: object) -> dict[str, int]:
    """Check `vocab`, and return a copy in the order of its ids."""
    if vocab is None:
        return {}
    if not isinstance(vocab, Mapping):
        raise ArrowtokError(f"vocab must map tokens to ids, not be {vocab!r:.80}.")
    require_text("vocab", vocab)
    ids = list(vocab.values())
    if set(map(type, ids)) != {int} or min(ids) < 0 or max(ids) > MAX_VALUE:
        vocab = {token: _checked_id(token, id) for token, id in vocab.items()}
    return dict(vocab if ids == sorted(ids) else sorted(vocab.items(), key=itemgetter(1)))


def _checked_id(token: str, id: object) -> int:
    if isinstance(id, bool) or not isinstance(id, Integral) or not 0 <= int(id) <= MAX_VALUE:
        raise ArrowtokError(
            f"The id of {token!r} must be a whole number from 0 to {MAX_VALUE:,}, not {id!r:.80}."
        )
    return int(id)


def require_text(name: str, tokens: Iterable[str]) -> None:
    """Refuse `tokens` unless all are strings that UTF-8 can hold."""
    try:
        "".join(tokens).encode()
    except TypeError as error:
        raise ArrowtokError(f"The tokens of {name} must be strings: {error}.") from None
    except UnicodeEncodeError as error:
        surrogate = error.object[error.start]
        raise ArrowtokError(f"{name} holds {surrogate!r}, a lone surrogate.") from None


def byte_ids(vocab: Mapping[str, int]) -> Ids:
    """The id of each byte's token, or -1."""
    return np.array([vocab.get(token, -1) for token in BYTE_TOKENS], np.int32)


def cannot_encode(pieces: Pieces, piece: int, reason: str) -> RowError:
    """The error for a piece that needs the unknown token, which is missing for `reason`."""
    word = pieces.data[pieces.starts[piece] : pieces.ends[piece]][:80].tobytes()
    cause = f"{word.decode(errors='ignore')!r} needs the unknown token, but {reason}."
    return RowError(int(pieces.owners[piece]), cause)
