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
    """Keeps the commonest words that occur at least `min_frequency` times."""

    min_frequency: int = 0

    _model_class = WordLevel

    def _learn(self, words: WordCounts, like: WordLevel, reserved: Sequence[str]) -> WordLevel:
        commonest = np.argsort(-words.counts, kind="stable")[: self.vocab_size]
        kept = words.words.take(commonest[words.counts[commonest] >= self.min_frequency])
        tokens = islice(dict.fromkeys([*reserved, *kept.to_pylist()]), self.vocab_size)
        return replace(like, vocab={token: id for id, token in enumerate(tokens)})
