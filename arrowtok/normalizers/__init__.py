"""Normalizers rewrite text before it is split, and keep track of where each character came from.

Called on a list or Arrow array of strings, each gives an Arrow array of strings.
"""

from arrowtok.core.component import Json, read_component
from arrowtok.core.roles import Normalizer
from arrowtok.normalizers.bert import BertNormalizer
from arrowtok.normalizers.characters import ByteLevel, Lowercase, Nmt, StripAccents
from arrowtok.normalizers.ends import Prepend, Strip
from arrowtok.normalizers.english_numbers import EnglishNumbers
from arrowtok.normalizers.forms import NFC, NFD, NFKC, NFKD
from arrowtok.normalizers.precompiled import Precompiled
from arrowtok.normalizers.replace import Replace
from arrowtok.normalizers.sentencepiece import SentencePiece
from arrowtok.normalizers.sequence import Sequence

__all__ = [
    "NFC",
    "NFD",
    "NFKC",
    "NFKD",
    "BertNormalizer",
    "ByteLevel",
    "EnglishNumbers",
    "Lowercase",
    "Nmt",
    "Precompiled",
    "Prepend",
    "Replace",
    "SentencePiece",
    "Sequence",
    "Strip",
    "StripAccents",
]

_CLASSES: list[type[Normalizer]] = [globals()[name] for name in __all__]

_TYPE_BY_KEY = {
    "clean_text": "BertNormalizer",
    "strip_left": "Strip",
    "normalizers": "Sequence",
    "precompiled_charsmap": "Precompiled",
    "pattern": "Replace",
    "prepend": "Prepend",
}


def from_json(description: Json) -> Normalizer:
    """Build a normalizer from its description in tokenizer.json."""
    return read_component("normalizer", description, _CLASSES, _TYPE_BY_KEY)


def __dir__() -> list[str]:
    return __all__
