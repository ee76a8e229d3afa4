"""Decoders turn tokens back into text.

Called on a list or Arrow array of lists of token strings, each gives an Arrow array of strings.
"""

from arrowtok.core.component import Json, read_component
from arrowtok.core.roles import Decoder
from arrowtok.decoders.editing import Fuse, Replace, Sequence, Strip
from arrowtok.decoders.ernie_m import ErnieM
from arrowtok.decoders.raw_bytes import ByteFallback, ByteLevel
from arrowtok.decoders.sentencepiece import SentencePiece
from arrowtok.decoders.words import CTC, BPEDecoder, Metaspace, WordPiece

__all__ = [
    "CTC",
    "BPEDecoder",
    "ByteFallback",
    "ByteLevel",
    "Fuse",
    "Metaspace",
    "Replace",
    "SentencePiece",
    "Sequence",
    "Strip",
    "WordPiece",
]

_CLASSES: list[type[Decoder]] = [ErnieM, *(globals()[name] for name in __all__)]

_TYPE_BY_KEY = {
    "suffix": "BPEDecoder",
    "prefix": "WordPiece",
    "pad_token": "CTC",
    "pattern": "Replace",
    "start": "Strip",
}


def from_json(description: Json) -> Decoder:
    """Build a decoder from its description in tokenizer.json."""
    return read_component("decoder", description, _CLASSES, _TYPE_BY_KEY)


def __dir__() -> list[str]:
    return __all__
