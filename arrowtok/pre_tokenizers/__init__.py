"""Pre-tokenizers split text into the words that a model takes.

Called on a list or Arrow array of strings, each gives an Arrow array of lists of strings.
"""

from arrowtok.core.component import Json, read_component
from arrowtok.core.roles import PreTokenizer
from arrowtok.pre_tokenizers.by_class import (
    BertPreTokenizer,
    CharDelimiterSplit,
    Digits,
    Punctuation,
    UnicodeScripts,
    Whitespace,
    WhitespaceSplit,
)
from arrowtok.pre_tokenizers.byte_level import ByteLevel
from arrowtok.pre_tokenizers.fixed_length import FixedLength
from arrowtok.pre_tokenizers.metaspace import Metaspace
from arrowtok.pre_tokenizers.sentencepiece import SentencePieceStretches
from arrowtok.pre_tokenizers.sequence import Sequence
from arrowtok.pre_tokenizers.split import Split

__all__ = [
    "BertPreTokenizer",
    "ByteLevel",
    "CharDelimiterSplit",
    "Digits",
    "FixedLength",
    "Metaspace",
    "Punctuation",
    "Sequence",
    "Split",
    "UnicodeScripts",
    "Whitespace",
    "WhitespaceSplit",
]

_CLASSES: list[type[PreTokenizer]] = [SentencePieceStretches, *(globals()[n] for n in __all__)]


def from_json(description: Json) -> PreTokenizer:
    """Build a pre-tokenizer from its description in tokenizer.json."""
    return read_component("pre-tokenizer", description, _CLASSES)


def __dir__() -> list[str]:
    return __all__
