"""ERNIE-M's model: SentencePiece segments, and another vocabulary gives the ids."""

from collections.abc import Mapping
from dataclasses import field
from functools import cache

import numpy as np

from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.component import as_component
from arrowtok.core.cuts import Cuts
from arrowtok.core.roles import Model, Tokens
from arrowtok.core.unicode.classes import CodeSet, char_set
from arrowtok.errors import ArrowtokError
from arrowtok.kernels.runtime.types import Bytes
from arrowtok.kernels.sentencepiece.fragments import DIGIT, ISOLATED, split_fragments
from arrowtok.models.sentencepiece import SentencePiece
from arrowtok.models.token_buffers import new_buffer, tokens_in
from arrowtok.models.word_level import WordLevel
from arrowtok.settings import settings

_PUNCTUATION = ",;:.?!~，；：。？！《》【】"
_IDEOGRAPHS = slice(0x4E00, 0xA000)
# What Python's `isdigit` takes besides decimal digits: raised, circled and the like.
_OTHER_DIGITS = (
    *((0xB2, 0xB3), (0xB9, 0xB9), (0x1369, 0x1371), (0x19DA, 0x19DA), (0x2070, 0x2070)),
    *((0x2074, 0x2079), (0x2080, 0x2089), (0x2460, 0x2468), (0x2474, 0x247C), (0x2488, 0x2490)),
    *((0x24EA, 0x24EA), (0x24F5, 0x24FD), (0x24FF, 0x24FF), (0x2776, 0x277E), (0x2780, 0x2788)),
    *((0x278A, 0x2792), (0x10A40, 0x10A43), (0x10E60, 0x10E68), (0x11052, 0x1105A)),
    (0x1F100, 0x1F10A),
)


@settings
class ErnieM(Model):
    """Tokenizes as PaddleNLP's ERNIE-M tokenizer does.

    Each piece of `segmenter` is split again, around numbers, Chinese characters and some
    punctuation. What is only U+2581 is dropped, and the rest is looked up in `words`.
    """

    segmenter: SentencePiece = field(metadata=as_component("model", SentencePiece))
    words: WordLevel = field(metadata=as_component("model", WordLevel))

    _spells_unknown_as_text = True

    def __post_init__(self) -> None:
        if self.segmenter._file.byte_fallback:
            raise ArrowtokError(
                "ERNIE-M does not support a SentencePiece model with byte fallback."
            )
        if self.words._unknown_id is None:
            token = self.words.unk_token
            raise ArrowtokError(f"The vocabulary has no {token!r}. Pass its own as unk_token.")

    @property
    def _vocabulary(self) -> Mapping[str, int]:
        return self.words.vocab

    @property
    def _unknown_id(self) -> int | None:
        return self.words._unknown_id

    @property
    def _is_random(self) -> bool:
        return self.segmenter._is_random

    def _cuts(self) -> Cuts:
        return self.segmenter._cuts()

    def _tokenize(self, pieces: Pieces) -> Tokens:
        ranges = pieces.origins is not None
        _, bounds, edges = self.segmenter._tokens(pieces, ranges=True)
        buffer = new_buffer(len(pieces), pieces.byte_count(), ranges=ranges)
        lookup = self.words._trie, self.words.vocab[self.words.unk_token]
        split_fragments(pieces.data, bounds, edges, _classes(), *lookup, buffer)  # type: ignore[arg-type]
        return tokens_in(buffer, ranges=ranges)


@cache
def _classes() -> Bytes:
    """For each code point: DIGIT, ISOLATED if it always stands alone, or else 0."""
    others = CodeSet.from_ranges((first, last + 1) for first, last in _OTHER_DIGITS)
    classes = (char_set("onig:nd") | others.flags()) * np.uint8(DIGIT)
    classes[_IDEOGRAPHS] = classes[list(map(ord, _PUNCTUATION))] = ISOLATED
    return classes
