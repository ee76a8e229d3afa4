"""Training WordLevel."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from arrowtok.engine.counting import WordCounts
from arrowtok.models import WordLevel
from arrowtok.trainers.base import WordTrainer


@dataclass(kw_only=True)
class WordLevelTrainer(WordTrainer):
    """Trains a WordLevel model: keeps the commonest words.

    Args:
        vocab_size: The most tokens in the vocabulary, special tokens included.
        show_progress: Show progress bars, on a terminal or in Jupyter.
        special_tokens: Strings or `AddedToken`s, which take the first ids.
        min_frequency: The least count of a word that is kept.

    Example:
        >>> untrained = Tokenizer(models.WordLevel(), pre_tokenizer=pre_tokenizers.Whitespace())
        >>> trainer = trainers.WordLevelTrainer(min_frequency=2, show_progress=False)
        >>> untrained.train(["to be or not to be"], trainer).get_vocab()
        {'be': 0, 'to': 1}
    """

    min_frequency: int = 0

    _model_class = WordLevel

    def _learn(self, words: WordCounts, like: WordLevel, reserved: Sequence[str]) -> WordLevel:
        commonest = np.argsort(-words.counts, kind="stable")[: self.vocab_size]
        kept = words.words.take(commonest[words.counts[commonest] >= self.min_frequency])
        tokens = islice(dict.fromkeys([*reserved, *kept.to_pylist()]), self.vocab_size)
        return replace(like, vocab={token: id for id, token in enumerate(tokens)})
