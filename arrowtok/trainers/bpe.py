"""Training BPE, and WordPiece, whose vocabulary is learned the same way."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.roles import tokenize
from arrowtok.core.sentencepiece.model_file import BYTE_TOKENS
from arrowtok.engine.counting import WordCounts
from arrowtok.errors import ArrowtokError
from arrowtok.kernels.bpe.symbols import FORMS, PREFIXED, SUFFIXED
from arrowtok.kernels.runtime.types import Positions
from arrowtok.models import BPE, WordPiece
from arrowtok.resources import release_memory
from arrowtok.trainers.base import WordTrainer
from arrowtok.trainers.characters import characters_of
from arrowtok.trainers.pair_counts import PairCounts
from arrowtok.trainers.progress import stage

# A symbol of this length is too long to be part of any pair.
_TOO_LONG = 1 << 40


@dataclass(kw_only=True)
class _MergeTrainer(WordTrainer):
    """The options and the merge loop that BPE and WordPiece training share."""

    min_frequency: int = 0
    limit_alphabet: int | None = None
    initial_alphabet: Sequence[str] = field(default_factory=list)
    continuing_subword_prefix: str | None = None
    end_of_word_suffix: str | None = None

    @property
    def _affixes(self) -> dict[str, Any]:
        """The options that the trainer shares with a BPE model."""
        names = ("continuing_subword_prefix", "end_of_word_suffix")
        return {name: getattr(self, name) for name in names}

    def _grow(
        self,
        words: WordCounts,
        start: BPE,
        reserved: Sequence[str],
        *,
        max_length: int | None = None,
        banned: Collection[str | None] = (),
    ) -> tuple[dict[str, int], list[tuple[str, str]]]:
        """Learn merges on top of `start`, and return the whole vocabulary and the new merges.

        No merge uses or makes a `banned` token, or makes one of over `max_length` characters.
        """
        vocab = dict(start.vocab)
        _append_tokens(vocab, reserved)
        _append_tokens(vocab, self._alphabet(characters_of(words), start, vocab))
        held = "the existing tokens" if start.vocab else "the special tokens"
        self._require_size(len(vocab), f"{held} and the alphabet", ", or set limit_alphabet")
        start = replace(start, vocab=vocab, dropout=None)
        merges = self._merge(words, start, vocab, min(max_length or _TOO_LONG, _TOO_LONG), banned)
        old = set(start.merges)  # A pair comes up twice if one of its tokens is made in two ways.
        return vocab, [merge for merge in dict.fromkeys(merges) if merge not in old]

    def _alphabet(
        self, counts: Mapping[str, Positions], model: BPE, known: Collection[str]
    ) -> list[str]:
        """The new characters to keep, and then their forms with a prefix or suffix."""
        commonest = sorted(counts, key=lambda character: -counts[character].sum())
        ranked = dict.fromkeys([*self.initial_alphabet, *commonest])
        kept = sorted([each for each in ranked if each not in model.vocab][: self.limit_alphabet])
        spelled = set(kept).union(known)
        prefix, suffix = model.continuing_subword_prefix or "", model.end_of_word_suffix or ""
        return kept + sorted(
            (prefix if form & PREFIXED else "") + character + (suffix if form & SUFFIXED else "")
            for form in range(FORMS)
            for character, by_form in counts.items()
            if by_form[form] and character in spelled
        )

    def _merge(
        self,
        words: WordCounts,
        start: BPE,
        vocab: dict[str, int],
        max_length: int,
        banned: Collection[str | None],
    ) -> list[tuple[str, str]]:
        """Add to `vocab` until it is full, and return the merges that did it."""
        spellings = {id: token for token, id in vocab.items()}
        symbols = tokenize(start, Pieces.of(words.words))
        next_id, first_size = max(spellings) + 1, len(vocab)
        most_new = min(self.vocab_size - first_size, len(symbols.ids))
        lengths = _symbol_lengths(start, banned, next_id + most_new)
        pairs = PairCounts(symbols, words.counts, lengths, max_length)
        del symbols
        release_memory()
        prefix, merges = start.continuing_subword_prefix or "", []
        with stage("Merging pairs", most_new, shown=self.show_progress) as report:
            while len(vocab) < self.vocab_size:
                if (pair := pairs.best()).occurrences < max(self.min_frequency, 1):
                    break
                left, right = spellings[pair.left], spellings[pair.right]
                if (token := left + right[len(prefix) :]) in banned:
                    pairs.discard(pair)
                    continue
                if token not in vocab:
                    vocab[token], spellings[next_id] = next_id, token
                    next_id += 1
                pairs.merge(pair, vocab[token])
                merges.append((left, right))
                report(len(vocab) - first_size)
        return merges


@dataclass(kw_only=True)
class BpeTrainer(_MergeTrainer):
    """Trains a BPE model: starts from the characters, and keeps merging the commonest pair.

    Args:
        vocab_size: The most tokens in the vocabulary, special tokens included.
        show_progress: Show progress bars, on a terminal or in Jupyter.
        special_tokens: Strings or `AddedToken`s, which take the first ids.
        min_frequency: The least count of a pair that is merged.
        limit_alphabet: The most characters to keep. The rarest are deleted from the words.
        initial_alphabet: Characters to include even if unseen.
        continuing_subword_prefix: Marks tokens that do not start a word, such as "##".
        end_of_word_suffix: Marks tokens that end a word, such as "</w>".
        max_token_length: The most characters in a merged token, less prefix and suffix.

    Example:
        >>> untrained = Tokenizer(models.BPE(), pre_tokenizer=pre_tokenizers.Whitespace())
        >>> trainer = trainers.BpeTrainer(vocab_size=9, show_progress=False)
        >>> untrained.train(["low lower lowest"], trainer).tokenize("slower")
        ['s', 'low', 'e', 'r']
    """

    max_token_length: int | None = None

    _model_class = BPE

    def _learn(self, words: WordCounts, like: BPE, reserved: Sequence[str]) -> BPE:
        # Text that reads "<0x41>" must not become the token of a byte.
        banned = set(reserved) & set(BYTE_TOKENS) if like.byte_fallback else ()
        vocab, merges = self._grow(
            words, BPE(**self._affixes), reserved, max_length=self.max_token_length, banned=banned
        )
        return replace(like, vocab=vocab, merges=merges, **self._affixes)

    def _require_extensible(self, model: BPE) -> None:
        """Raise if this trainer's options do not fit `model`, before any text is read."""
        for name, affix in self._affixes.items():
            if affix not in (None, own := getattr(model, name) or ""):
                raise ArrowtokError(f"extend=True cannot change the model's {name}, {own!r}.")
        self._require_size(len(model.vocab), "the existing tokens")

    def _extend(self, words: WordCounts, model: BPE, reserved: Sequence[str]) -> BPE:
        """`model` with new merges after its own, and new tokens after its largest id."""
        banned = {model.unk_token, *reserved, *(BYTE_TOKENS if model.byte_fallback else ())}
        vocab, merges = self._grow(
            words, model, reserved, max_length=self.max_token_length, banned=banned
        )
        return replace(model, vocab=vocab, merges=[*model.merges, *merges])


@dataclass(kw_only=True)
class WordPieceTrainer(_MergeTrainer):
    """Trains a WordPiece model: learns merges as `BpeTrainer` does, and keeps only their tokens.

    Args:
        vocab_size: The most tokens in the vocabulary, special tokens included.
        show_progress: Show progress bars, on a terminal or in Jupyter.
        special_tokens: Strings or `AddedToken`s, which take the first ids.
        min_frequency: The least count of a pair that is merged.
        limit_alphabet: The most characters to keep. The rarest are deleted from the words.
        initial_alphabet: Characters to include even if unseen.
        continuing_subword_prefix: Marks tokens that do not start a word, such as "##".
        end_of_word_suffix: Marks tokens that end a word, such as "</w>".

    Example:
        >>> untrained = Tokenizer(models.WordPiece(), pre_tokenizer=pre_tokenizers.Whitespace())
        >>> trainer = trainers.WordPieceTrainer(vocab_size=16, special_tokens=["[UNK]"])
        >>> untrained.train(["low lower lowest"], trainer, show_progress=False).tokenize("lows")
        ['low', '##s']
    """

    continuing_subword_prefix: str | None = "##"

    _model_class = WordPiece

    def _learn(self, words: WordCounts, like: WordPiece, reserved: Sequence[str]) -> WordPiece:
        vocab, _ = self._grow(words, BPE(**self._affixes), reserved)
        prefix = self.continuing_subword_prefix or ""
        return replace(like, vocab=vocab, continuing_subword_prefix=prefix)


def _append_tokens(vocab: dict[str, int], tokens: Iterable[str]) -> None:
    """Give the tokens that `vocab` lacks the ids after its largest, in place."""
    new = dict.fromkeys(token for token in tokens if token not in vocab)
    first = max(vocab.values(), default=-1) + 1
    vocab.update(zip(new, range(first, first + len(new)), strict=True))


def _symbol_lengths(model: BPE, banned: Collection[str | None], count: int) -> Positions:
    """How many characters of a word each id stands for. Banned tokens count as too long."""
    prefix, suffix = model.continuing_subword_prefix or "", model.end_of_word_suffix or ""
    lengths = np.zeros(count, np.int64)
    for token, id in model.vocab.items():
        bare = token.removeprefix(prefix).removesuffix(suffix)
        lengths[id] = _TOO_LONG if token in banned else max(len(bare), 1)
    return lengths
