"""Trainers for `Tokenizer.train`. Their options are also attributes, and are checked when set."""

from arrowtok.trainers.bpe import BpeTrainer, WordPieceTrainer
from arrowtok.trainers.sentencepiece import SentencePieceTrainer
from arrowtok.trainers.unigram import UnigramTrainer
from arrowtok.trainers.word_level import WordLevelTrainer

__all__ = [
    "BpeTrainer",
    "SentencePieceTrainer",
    "UnigramTrainer",
    "WordLevelTrainer",
    "WordPieceTrainer",
]


def __dir__() -> list[str]:
    return __all__
