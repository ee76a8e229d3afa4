"""The unigram language model, as tokenizer.json has it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, field
from numbers import Real
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowtok.core.caching import cached_property
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.columns.text import text_array
from arrowtok.core.component import JsonForm
from arrowtok.core.roles import Model, Tokens
from arrowtok.core.sentencepiece.cuts import outside_of
from arrowtok.core.sentencepiece.model_file import WORD_MARKER
from arrowtok.errors import ArrowtokError
from arrowtok.kernels.runtime.types import Ids
from arrowtok.kernels.sentencepiece.unigram import Lexicon
from arrowtok.kernels.unigram.viterbi import UNKNOWN, resolve_unknowns
from arrowtok.kernels.vocabulary.token_buffer import TokenBuffer
from arrowtok.models.drafts import Drafter, can_draft
from arrowtok.models.json_scores import as_read
from arrowtok.models.segmenting import Segmenter
from arrowtok.models.token_buffers import new_buffer, tokens_in
from arrowtok.models.vocabulary import byte_ids, cannot_encode, require_text
from arrowtok.settings import settings

# How far the score of an unknown character is below that of the rarest token.
_UNKNOWN_PENALTY = 10.0


@settings
class Unigram(Model):
    """Splits a word into the tokens whose scores have the highest sum.

    Args:
        vocab: Each (token, score), in the order of the ids.
        unk_id: The id for a run of characters that are not in `vocab`. With None they are an error.
        byte_fallback: Write such a run as tokens such as `<0x41>`, if `vocab` has them.
        exact_scores: Use the scores as given. By default they count as tokenizers reads them from
            a file, so that saving changes no ids: it misreads some last digits, which decide ties.

    Example:
        >>> models.Unigram([("a", -2.0), ("b", -2.0), ("ab", -3.0)])(["aab"]).to_pylist()
        [[0, 2]]
    """

    vocab: Sequence[tuple[str, float]] = field(default=(), repr=False, hash=False)
    _: KW_ONLY
    unk_id: int | None = None
    byte_fallback: bool = False
    exact_scores: bool = field(default=False, metadata=JsonForm(omit_default=True))

    _spells_unknown_as_text = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "vocab", _checked_entries(self.vocab))
        if self.unk_id is not None:
            if not 0 <= self.unk_id < len(self.vocab):
                raise ArrowtokError(
                    f"unk_id is {self.unk_id}, but vocab has {len(self.vocab)} tokens."
                )
            object.__setattr__(self, "unk_id", int(self.unk_id))

    @cached_property
    def _vocabulary(self) -> Mapping[str, int]:
        return dict(zip(map(itemgetter(0), self.vocab), range(len(self.vocab)), strict=True))

    @property
    def _size(self) -> int:
        return len(self.vocab)

    @property
    def _unknown_id(self) -> int | None:
        return self.unk_id

    @cached_property
    def _segmenter(self) -> Segmenter:
        scores = np.fromiter(map(itemgetter(1), self.vocab), np.float64, len(self.vocab))
        scores = scores if self.exact_scores else as_read(scores)
        lowest = float(scores.min(initial=math.inf))
        return Segmenter.of(self._tokens, scores, lowest - _UNKNOWN_PENALTY)

    @cached_property
    def _tokens(self) -> pa.LargeStringArray:
        return text_array(list(map(itemgetter(0), self.vocab)))

    @cached_property
    def _byte_ids(self) -> Ids:
        return byte_ids(self._vocabulary if self.byte_fallback else {})

    def _tokenize(self, pieces: Pieces) -> Tokens:
        ranges = pieces.origins is not None
        paths = self._segmenter.segment((pieces.data, pieces.starts, pieces.ends), ranges=True)
        if self.unk_id is None:
            _require_known(pieces, paths)
            return tokens_in(paths, ranges=ranges)
        buffer = new_buffer(len(pieces), len(paths.ids), ranges=ranges)
        resolve_unknowns(
            pieces.data, paths, self._segmenter.trie, self.unk_id, self._byte_ids, buffer
        )
        return tokens_in(buffer, ranges=ranges)


def drafter_of(model: Unigram, specials: Sequence[str]) -> Drafter | None:
    """The drafter for marked words that hold none of `specials`, if the model is the usual kind.

    In that kind a run of unknown characters becomes just `unk_id`, and stays within its word.
    """
    tokens, scores, unknown = model._tokens, model._segmenter.scores, model.unk_id
    if unknown is None or model.vocab[unknown][0] not in specials or model.byte_fallback:
        return None
    # With a positive score, a run might spell a token that lost to it.
    if pc.index(tokens, WORD_MARKER).as_py() < 0 or scores.max() > 0 or not can_draft(scores):
        return None
    by_id = scores[1:].copy()
    by_id[unknown] = scores[0]
    lexicon = Lexicon(model._segmenter.trie, by_id, unknown, -float(scores[0]), False, math.inf)
    cuts = outside_of(tokens.filter(pc.invert(pc.is_in(tokens, text_array(["", *specials])))))
    return Drafter(tokens, lexicon, cuts, restarts=True, refused=specials)


def _require_known(pieces: Pieces, paths: TokenBuffer) -> None:
    unknowns = np.flatnonzero(paths.ids[: paths.bounds[-1]] == UNKNOWN)
    if len(unknowns):
        piece = int(paths.bounds.searchsorted(unknowns[0], side="right")) - 1
        raise cannot_encode(pieces, piece, "the model has no unk_id")


def _checked_entries(vocab: Any) -> tuple[tuple[str, float], ...]:
    if vocab is None:
        return ()
    if isinstance(vocab, str | Mapping) or not isinstance(vocab, Iterable):
        raise ArrowtokError(f"vocab must be a list of (token, score), not {vocab!r:.80}.")
    entries = list(vocab)
    if not _are_entries(entries):
        id = next(id for id, entry in enumerate(entries) if not _are_entries([entry]))
        raise ArrowtokError(
            f"Entry {id} of vocab must be a token and a finite score, not {entries[id]!r:.80}."
        )
    tokens, scores = (list(map(itemgetter(side), entries)) for side in (0, 1))
    require_text("vocab", tokens)
    return tuple(zip(tokens, map(float, scores), strict=True))


def _are_entries(entries: list[Any]) -> bool:
    return (
        set(map(type, entries)) <= {list, tuple}
        and set(map(len, entries)) <= {2}
        and all(issubclass(kind, Real) for kind in set(map(type, map(itemgetter(1), entries))))
        and all(map(math.isfinite, map(itemgetter(1), entries)))
    )
