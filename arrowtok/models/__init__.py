"""Models turn words into ids. Called alone, one takes strings, each a word, to lists of ids."""

from arrowtok.core.component import Json, read_component
from arrowtok.core.roles import Model
from arrowtok.models.bpe import BPE
from arrowtok.models.ernie_m import ErnieM
from arrowtok.models.sentencepiece import SentencePiece
from arrowtok.models.unigram import Unigram
from arrowtok.models.word_level import WordLevel
from arrowtok.models.word_piece import WordPiece

__all__ = ["BPE", "SentencePiece", "Unigram", "WordLevel", "WordPiece"]

_CLASSES: list[type[Model]] = [ErnieM, *(globals()[name] for name in __all__)]


def from_json(description: Json) -> Model:
    """Build a model from its description in tokenizer.json."""
    if isinstance(description, dict) and "type" not in description and "vocab" in description:
        description = {"type": _implied_type(description), **description}
    return read_component("model", description, _CLASSES)


def _implied_type(description: Json) -> str:
    """Older files do not name their model."""
    if "merges" in description:
        return "BPE"
    if isinstance(description["vocab"], list):
        return "Unigram"
    return "WordPiece" if "max_input_chars_per_word" in description else "WordLevel"


def __dir__() -> list[str]:
    return __all__
