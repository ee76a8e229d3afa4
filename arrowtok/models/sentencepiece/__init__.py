"""The model of a SentencePiece `.model` file."""

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, field

import numpy as np
import pyarrow.compute as pc

from arrowtok.core.caching import cached_property
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.columns.text import text_buffers
from arrowtok.core.component import as_base64
from arrowtok.core.cuts import Cuts, Kind
from arrowtok.core.roles import Model, Tokens
from arrowtok.core.sentencepiece.cuts import outside_of
from arrowtok.core.sentencepiece.model_file import Algorithm, ModelFile, PieceType
from arrowtok.core.unicode.classes import CODE_POINTS
from arrowtok.errors import ArrowtokError
from arrowtok.kernels.runtime.types import Ids, Positions
from arrowtok.kernels.sentencepiece.symbols import settle_unknowns, split_symbols
from arrowtok.kernels.sentencepiece.unigram import Lexicon
from arrowtok.kernels.vocabulary.token_buffer import TokenBuffer
from arrowtok.models.drafts import Drafter, can_draft
from arrowtok.models.merging import text_seeds
from arrowtok.models.sentencepiece import unigram as unigram
from arrowtok.models.sentencepiece.bpe import ScoredMerges
from arrowtok.models.token_buffers import new_buffer, tokens_in
from arrowtok.models.trie import trie_of
from arrowtok.models.vocabulary import byte_ids
from arrowtok.settings import settings

_TOKEN_TYPES = PieceType.NORMAL, PieceType.USER_DEFINED


@settings
class SentencePiece(Model):
    """Splits normalized text into tokens as the sentencepiece library does.

    The file says which algorithm: Unigram, BPE, by character or by word.

    Args:
        model_proto: The content of a `.model` file.
        alpha: Turns sampling on. Unigram then draws among all segmentations, with odds of
            `exp(alpha * score)`, and BPE drops each merge with the chance `alpha`.
        seed: The seed of sampling. The same text and seed always give the same tokens.

    Example:
        >>> with open("fixtures/speecht5/spm_char.model", "rb") as file:
        ...     models.SentencePiece(file.read())(["▁hi"]).to_pylist()
        [[4, 15, 10]]
    """

    model_proto: bytes = field(repr=False, metadata=as_base64("model_proto"))
    _: KW_ONLY
    alpha: float | None = None
    seed: int = 0

    _spells_unknown_as_text = True

    def __post_init__(self) -> None:
        algorithm = self._file.algorithm
        object.__setattr__(self, "seed", int(self.seed))
        if self.alpha is None:
            return
        if algorithm not in (Algorithm.UNIGRAM, Algorithm.BPE):
            raise ArrowtokError(f"A {algorithm.name.lower()} model cannot sample: leave alpha out.")
        if algorithm is Algorithm.BPE and not 0 <= self.alpha <= 1:
            raise ArrowtokError(f"For a BPE model, alpha must be from 0 to 1, not {self.alpha}.")
        if not 0 <= self.alpha < math.inf:
            raise ArrowtokError(f"alpha must be finite and at least 0, not {self.alpha}.")
        object.__setattr__(self, "alpha", float(self.alpha))

    @cached_property
    def _file(self) -> ModelFile:
        return ModelFile(self.model_proto)

    @cached_property
    def _vocabulary(self) -> Mapping[str, int]:
        pieces = self._file.pieces.to_pylist()
        return dict(zip(pieces, range(len(pieces)), strict=True))

    @property
    def _unknown_id(self) -> int:
        return self._file.unknown_id

    @property
    def _is_random(self) -> bool:
        return self.alpha is not None

    def _tokenize(self, pieces: Pieces) -> Tokens:
        return self._tokens(pieces, ranges=pieces.origins is not None)

    def _tokens(self, pieces: Pieces, *, ranges: bool) -> Tokens:
        """Segment the pieces, then fuse each run of unknown tokens or write it as bytes."""
        size = pieces.byte_count()
        buffer = self._segment(pieces, new_buffer(len(pieces), size, ranges=True))
        if not (buffer.ids[: buffer.bounds[-1]] == self._unknown_id).any():
            return tokens_in(buffer, ranges=ranges)
        settled = new_buffer(len(pieces), size, ranges=ranges)
        settle_unknowns(pieces.data, buffer, self._unknown_id, self._byte_ids, settled)
        return tokens_in(settled, ranges=ranges)

    def _segment(self, pieces: Pieces, buffer: TokenBuffer) -> TokenBuffer:
        algorithm = self._file.algorithm
        if algorithm is Algorithm.UNIGRAM:
            if self.alpha is None:
                unigram.find_best(pieces, self._lexicon, buffer)
            else:
                seeds = text_seeds(pieces, self.seed)
                unigram.sample(pieces, self._lexicon, self.alpha, seeds, buffer)
            return buffer
        text, by_word = (pieces.data, pieces.starts, pieces.ends), algorithm is Algorithm.WORD
        trie = self._merges.trie if algorithm is Algorithm.BPE else self._trie
        split_symbols(*text, trie, self._user_defined, by_word, self._unknown_id, buffer)
        if algorithm is not Algorithm.BPE:
            return buffer
        if self.alpha is None:
            return self._merges.apply(buffer)
        return self._merges.apply_with_dropout(buffer, self.alpha, text_seeds(pieces, self.seed))

    def _cuts(self) -> Cuts:
        return self._safe_cuts

    @cached_property
    def _safe_cuts(self) -> Cuts:
        file, before_words = self._file, Cuts.between(rights=[Kind.WORD_MARKER])
        if self._is_random or file.algorithm is Algorithm.UNIGRAM:
            return Cuts.none()  # Unigram's ties depend on the score of all the text before them.
        if file.algorithm is Algorithm.WORD:
            # Without byte fallback, any two words may be part of one unknown token.
            return before_words if file.byte_fallback else Cuts.none()
        if file.algorithm is Algorithm.BPE:
            cuts = outside_of(file.pieces.filter(file.has_type(*_TOKEN_TYPES, PieceType.UNUSED)))
        else:  # Characters are not worth caching one by one.
            user_defined = file.pieces.filter(file.has_type(PieceType.USER_DEFINED))
            cuts = before_words & outside_of(user_defined)
        return cuts if file.byte_fallback else cuts - self._between_unknowns()

    def _between_unknowns(self) -> Cuts:
        """The boundaries that may lie between two unknown characters, which become one token."""
        tokens = self._file.pieces.filter(self._file.has_type(*_TOKEN_TYPES))
        characters = tokens.filter(pc.equal(pc.utf8_length(tokens), 1)).to_pylist()
        is_unknown = np.ones(CODE_POINTS, np.bool_)
        is_unknown[list(map(ord, characters))] = False
        return Cuts.among(is_unknown)

    def _trie_of(self, *types: PieceType) -> Positions:
        ids = np.flatnonzero(self._file.has_type(*types))
        data, starts, ends = text_buffers(self._file.pieces)
        return trie_of(data, starts[ids], ends[ids], ids.astype(np.int32))

    @cached_property
    def _trie(self) -> Positions:
        return self._trie_of(*_TOKEN_TYPES)

    @cached_property
    def _user_defined(self) -> Positions:
        return self._trie_of(PieceType.USER_DEFINED)

    @cached_property
    def _lexicon(self) -> Lexicon:
        return unigram.make_lexicon(self._file, self._trie, for_sampling=self._is_random)

    @cached_property
    def _merges(self) -> ScoredMerges:
        return ScoredMerges(self._file)

    @cached_property
    def _byte_ids(self) -> Ids:
        return byte_ids(self._vocabulary) if self._file.byte_fallback else np.empty(0, np.int32)


def file_of(model: SentencePiece) -> ModelFile:
    """The parsed content of a model's file."""
    return model._file


def drafter_of(model: SentencePiece) -> Drafter | None:
    """The drafter of a Unigram model that does not sample. Others have none."""
    file = model._file
    if file.algorithm is not Algorithm.UNIGRAM or model._is_random or not can_draft(file.scores):
        return None
    cuts = outside_of(file.pieces.filter(file.has_type(*_TOKEN_TYPES)))
    return Drafter(file.pieces, model._lexicon, cuts, model._byte_ids)


def merges_of(model: SentencePiece) -> ScoredMerges:
    """The merges that a BPE model's pieces imply."""
    return model._merges
