"""From a pipeline and some text to the same pipeline with a new model."""

import warnings
from collections.abc import Mapping
from dataclasses import KW_ONLY, fields, replace
from typing import Any

from arrowtok.core.definition import Definition
from arrowtok.engine.counting import WordCounter, WordCounts
from arrowtok.errors import ArrowtokError, ArrowtokWarning
from arrowtok.io.inputs import ReadOptions
from arrowtok.models import BPE
from arrowtok.resources import release_memory
from arrowtok.settings import check_at_least, check_value, refuse_unknown, settings
from arrowtok.trainers.base import Trainer, WordTrainer
from arrowtok.trainers.bpe import BpeTrainer
from arrowtok.trainers.corpus import Corpus, open_corpus
from arrowtok.trainers.progress import stage
from arrowtok.trainers.renumbering import with_model
from arrowtok.trainers.retraining import tokens_to_keep, trainer_like
from arrowtok.trainers.sentencepiece import SentencePieceTrainer


@settings
class TrainOptions:
    """The options of `Tokenizer.train` that are not about reading."""

    _: KW_ONLY
    # These two override the trainer's.
    vocab_size: int | None = None
    show_progress: bool | None = None
    extend: bool = False
    max_word_bytes: int = 128 << 20

    def __post_init__(self) -> None:
        check_at_least("max_word_bytes", self.max_word_bytes, 1)


def train_on(
    definition: Definition,
    source: Any,
    trainer: Trainer | None,
    column: str,
    keywords: Mapping[str, Any],
) -> Definition:
    """`train`, from the arguments of `Tokenizer.train`."""
    own, reading = ([each.name for each in fields(kind)] for kind in (TrainOptions, ReadOptions))
    refuse_unknown("train", keywords, ["column", *own, *reading])
    check_value("column", column, str)
    options = TrainOptions(**{name: keywords[name] for name in own if name in keywords})
    read_options = ReadOptions(**{name: keywords[name] for name in reading if name in keywords})
    return train(definition, open_corpus(source, column, read_options), trainer, options)


def train(
    definition: Definition, corpus: Corpus, trainer: Trainer | None, options: TrainOptions
) -> Definition:
    """`definition` with a model learned from `corpus`.

    Without a trainer, the new model is of the same kind and size, and keeps the tokens in use.
    """
    chosen = _trainer_for(definition, trainer, options)
    if options.extend:
        return _extend(definition, corpus, chosen, options)
    if isinstance(chosen, SentencePieceTrainer):
        return chosen._train(corpus.texts)
    if not (isinstance(chosen, WordTrainer) and isinstance(definition.model, chosen._model_class)):
        raise ArrowtokError(
            f"A {type(chosen).__name__} cannot train a {type(definition.model).__name__} model. "
            "Give the tokenizer a model of the trainer's kind, or pass no trainer."
        )
    reserved = tokens_to_keep(definition) if trainer is None else _special_spellings(chosen)
    chosen._require_size(len(reserved), "the special tokens")
    model = chosen._learn(_count(definition, corpus, chosen, options), definition.model, reserved)
    release_memory()
    return with_model(definition, model, chosen.special_tokens)


def _trainer_for(definition: Definition, trainer: Trainer | None, options: TrainOptions) -> Trainer:
    """A copy of the trainer with the overrides. Copying also checks lists changed in place."""
    check_value("trainer", trainer, Trainer | None)
    if trainer is None and options.extend and options.vocab_size is None:
        raise ArrowtokError("extend=True needs vocab_size, the size to grow to.")
    chosen = trainer_like(definition) if trainer is None else replace(trainer)
    if options.vocab_size is not None:
        chosen.vocab_size = options.vocab_size
    if options.show_progress is not None:
        chosen.show_progress = options.show_progress
    return chosen


def _extend(
    definition: Definition, corpus: Corpus, trainer: Trainer, options: TrainOptions
) -> Definition:
    """`definition` with more merges in its BPE model. Every existing id stays."""
    if not (isinstance(trainer, BpeTrainer) and isinstance(definition.model, BPE)):
        raise ArrowtokError("extend=True needs a BPE model, and a BpeTrainer or no trainer.")
    # Added tokens go into the model too, or tokenizers would renumber them after its new last id.
    model = replace(definition.model, vocab=definition.vocabulary)
    trainer._require_extensible(model)
    reserved = [*map(str, definition.added_tokens.values()), *_special_spellings(trainer)]
    model = trainer._extend(_count(definition, corpus, trainer, options), model, reserved)
    extended = with_model(definition, model, trainer.special_tokens)
    return replace(extended, post_processor=definition.post_processor, padding=definition.padding)


def _special_spellings(trainer: Trainer) -> list[str]:
    return list(dict.fromkeys(map(str, trainer.special_tokens)))


def _count(
    definition: Definition, corpus: Corpus, trainer: Trainer, options: TrainOptions
) -> WordCounts:
    """Count the corpus's words, and warn if the memory cap left some out."""
    counter, rows = WordCounter(definition, max_bytes=options.max_word_bytes), 0
    with stage("Counting words", corpus.rows, shown=trainer.show_progress) as report:
        for texts in corpus.texts:
            counter.add(texts)
            report(rows := rows + len(texts))
    words, cap = counter.result(), f"max_word_bytes ({options.max_word_bytes:,})"
    forgotten = counter.forgotten
    del counter
    release_memory()
    if not len(words.counts):
        cause = f"none fits in {cap}" if forgotten else f"{rows:,} rows were read"
        raise ArrowtokError(f"There are no words to train on: {cause}.")
    if forgotten:
        warnings.warn(
            f"The distinct words passed {cap}, so the rarest were left out: "
            f"{forgotten:,} of {forgotten + words.counts.sum():,} occurrences.",
            ArrowtokWarning,
            stacklevel=6 if options.extend else 5,
        )
    return words
