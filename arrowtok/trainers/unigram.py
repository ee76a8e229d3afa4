"""Training Unigram."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowtok.engine.counting import WordCounts
from arrowtok.errors import ArrowtokError
from arrowtok.models import Unigram
from arrowtok.trainers.base import WordTrainer
from arrowtok.trainers.characters import characters_of
from arrowtok.trainers.progress import stage
from arrowtok.trainers.unigram_fitting import Candidates, shards_of
from arrowtok.trainers.unigram_seeds import best_repeats

# Pruning stops this far above the size asked for, and the scores decide the rest.
_MARGIN = 1.1


@dataclass(kw_only=True)
class UnigramTrainer(WordTrainer):
    """Trains a Unigram model: starts from many substrings, and prunes the least used in rounds.

    Args:
        vocab_size: The most tokens in the vocabulary, special tokens included.
        show_progress: Show progress bars, on a terminal or in Jupyter.
        special_tokens: Strings or `AddedToken`s, which take the first ids.
        initial_alphabet: Characters to include even if unseen. Every character seen is kept.
        shrinking_factor: The share of the pieces that a round keeps.
        unk_token: The token for unknown characters. It gets id 0, unless it is among
            `special_tokens`.
        max_piece_length: The most characters in a piece.
        n_sub_iterations: How many times the scores are fitted in each round.
        seed_size: How many pieces to start from.

    Example:
        >>> untrained = Tokenizer(models.Unigram(), pre_tokenizer=pre_tokenizers.Whitespace())
        >>> trainer = trainers.UnigramTrainer(vocab_size=9, unk_token="<unk>", show_progress=False)
        >>> untrained.train(["low lower lowest"], trainer).tokenize("slow")
        ['s', 'l', 'o', 'w']
    """

    vocab_size: int = 8000
    initial_alphabet: Sequence[str] = field(default_factory=list)
    shrinking_factor: float = 0.75
    unk_token: str | None = None
    max_piece_length: int = 16
    n_sub_iterations: int = 2
    seed_size: int = 1_000_000

    _model_class = Unigram

    def _checked(self, name: str, value: Any) -> Any:
        if name == "shrinking_factor" and not 0 < value < 1:
            raise ArrowtokError(f"shrinking_factor must be between 0 and 1, not {value}.")
        if name == "unk_token" and value == "":
            raise ArrowtokError("unk_token cannot be empty.")
        return super()._checked(name, value)

    def _learn(self, words: WordCounts, like: Unigram, reserved: Sequence[str]) -> Unigram:
        if self.unk_token is not None and self.unk_token not in reserved:
            reserved = [self.unk_token, *reserved]
        counts = {character: int(each.sum()) for character, each in characters_of(words).items()}
        alphabet = sorted({*counts, *self.initial_alphabet}.difference(reserved))
        needed = len(reserved) + len(alphabet)
        self._require_size(needed, "the special tokens and the characters")
        fitted = self._fit(words, self._seeds(words, counts, reserved))
        learned = self._choose(fitted, alphabet, self.vocab_size - needed)
        return replace(
            like,
            vocab=[(token, 0.0) for token in reserved] + learned,
            unk_id=None if self.unk_token is None else reserved.index(self.unk_token),
        )

    def _seeds(
        self, words: WordCounts, counts: dict[str, int], reserved: Sequence[str]
    ) -> Candidates:
        """The first candidates: every character, and the best repeated substrings."""
        with stage("Finding substrings", None, shown=self.show_progress):
            most = max(self.seed_size - len(counts), 0)
            repeats, coverage = best_repeats(words, self.max_piece_length, most)
        is_free = pc.invert(pc.is_in(repeats, pa.array(reserved, pa.string())))
        spellings = pa.concat_arrays([pa.array(list(counts)), repeats.filter(is_free)])
        weights = np.append(list(counts.values()), coverage[is_free.to_numpy(zero_copy_only=False)])
        scores = np.log(weights / weights.sum())
        return Candidates(spellings.cast(pa.large_string()), scores, len(counts))

    def _fit(self, words: WordCounts, pieces: Candidates) -> Candidates:
        """Refit and prune in turn, until few more than `vocab_size` pieces are left."""
        shards, first_size = shards_of(words), len(pieces)
        goal = int(min(self.vocab_size, first_size) * _MARGIN)
        with stage("Pruning pieces", math.log(first_size / goal), shown=self.show_progress) as done:
            while True:
                for _ in range(self.n_sub_iterations):
                    pieces = pieces.refitted(shards, self.max_piece_length)
                if len(pieces) <= goal:
                    return pieces
                pieces = pieces.pruned(shards, max(goal, int(len(pieces) * self.shrinking_factor)))
                done(math.log(first_size / len(pieces)))

    @staticmethod
    def _choose(fitted: Candidates, alphabet: list[str], count: int) -> list[tuple[str, float]]:
        """The alphabet and the best `count` other pieces, by falling score."""
        # Rounded, so that JSON carries them unchanged and a machine's `log` leaves no trace.
        scores = fitted.scores.round(9).tolist()
        entries = list(zip(fitted.spellings.to_pylist(), scores, strict=True))
        seen, lowest = dict(entries[: fitted.characters]), min(scores)
        characters = [(character, seen.get(character, lowest)) for character in alphabet]
        longer = sorted(entries[fitted.characters :], key=_by_falling_score)[:count]
        return sorted(characters + longer, key=_by_falling_score)


def _by_falling_score(entry: tuple[str, float]) -> tuple[float, str]:
    return -entry[1], entry[0]
