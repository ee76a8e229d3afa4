"""The trainer that makes another model like the one a tokenizer has."""

from arrowtok.core.byte_alphabet import BYTE_ALPHABET
from arrowtok.core.definition import Definition
from arrowtok.core.roles import vocabulary_of
from arrowtok.core.sentencepiece.model_file import BYTE_TOKENS
from arrowtok.errors import ArrowtokError
from arrowtok.loaders.tokenizer_json import components_to_json, members
from arrowtok.models import BPE, Unigram, WordLevel, WordPiece
from arrowtok.trainers.base import WordTrainer
from arrowtok.trainers.bpe import BpeTrainer, WordPieceTrainer
from arrowtok.trainers.renumbering import tokens_in_use
from arrowtok.trainers.unigram import UnigramTrainer
from arrowtok.trainers.word_level import WordLevelTrainer


def trainer_like(definition: Definition) -> WordTrainer:
    """A trainer for a model of the same kind, options and size as `definition`'s."""
    trainer = _trainer_for(definition)
    if vocabulary_of(definition.model):
        trainer.vocab_size = len(definition.vocabulary)
    return trainer


def tokens_to_keep(definition: Definition) -> list[str]:
    """The tokens that the new vocabulary needs whatever the text, in their old order."""
    model = definition.model
    kept = tokens_in_use(definition)
    if (unknown := _unknown_token(definition)) is not None:
        kept.append(unknown)
    if isinstance(model, BPE | Unigram) and model.byte_fallback:
        kept += BYTE_TOKENS
    return sorted(dict.fromkeys(kept), key=lambda token: definition.vocabulary.get(token, -1))


def _trainer_for(definition: Definition) -> WordTrainer:
    stages = components_to_json(definition, ("normalizer", "pre_tokenizer")).values()
    is_byte_level = any(each["type"] == "ByteLevel" for stage in stages for each in members(stage))
    alphabet = list(BYTE_ALPHABET) if is_byte_level else []
    match model := definition.model:
        case BPE():
            return BpeTrainer(
                initial_alphabet=alphabet,
                continuing_subword_prefix=model.continuing_subword_prefix,
                end_of_word_suffix=model.end_of_word_suffix,
            )
        case WordPiece():
            return WordPieceTrainer(
                initial_alphabet=alphabet, continuing_subword_prefix=model.continuing_subword_prefix
            )
        case Unigram():
            return UnigramTrainer(initial_alphabet=alphabet, unk_token=_unknown_token(definition))
        case WordLevel():
            return WordLevelTrainer()
    raise ArrowtokError("To train a SentencePiece model, pass a trainers.SentencePieceTrainer.")


def _unknown_token(definition: Definition) -> str | None:
    model = definition.model
    if isinstance(model, Unigram):
        return None if model.unk_id is None else model.vocab[model.unk_id][0]
    return model.unk_token if isinstance(model, BPE | WordLevel | WordPiece) else None
