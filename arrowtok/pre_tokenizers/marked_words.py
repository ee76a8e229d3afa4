"""Metaspace for text that the engine has cut inside its words."""

from dataclasses import replace

import numpy as np

from arrowtok.core.columns.pieces import Pieces, PlaceInRow
from arrowtok.core.cuts import Cuts, Kind, edges, kind_table
from arrowtok.core.roles import PreTokenizer
from arrowtok.core.sentencepiece.model_file import WORD_MARKER
from arrowtok.pre_tokenizers.by_class import WhitespaceSplit
from arrowtok.pre_tokenizers.metaspace import Metaspace
from arrowtok.pre_tokenizers.sequence import Sequence
from arrowtok.settings import settings

_MAY_START_WORDS = [Kind.SPACE, Kind.NEWLINE, Kind.TAB, Kind.WORD_MARKER]
_INSIDE_WORDS = sorted(set(Kind) - {*_MAY_START_WORDS, Kind.OTHER})
_IS_INSIDE_WORDS = np.isin(list(Kind), _INSIDE_WORDS)


@settings
class MarkedWords(PreTokenizer):
    """A pre-tokenizer that `marks_words`, changed so that the rest of a cut word gets no marker.

    Only the engine makes one, and gives it one piece for each string.
    """

    inner: PreTokenizer

    def _split(self, pieces: Pieces) -> Pieces:
        words = self.inner._split(pieces)
        goes_on = pieces.places[pieces.owners] == PlaceInRow.CONTINUATION
        goes_on &= _IS_INSIDE_WORDS[kind_table()[edges(pieces)[0]]]
        starts = words.starts.copy()
        starts[words.string_bounds()[pieces.owners[goes_on]]] += len(WORD_MARKER.encode())
        return replace(words, starts=starts)

    def _cuts(self, after: Cuts) -> Cuts:
        # The character after a cut must tell whether a word goes on.
        between_words = self.inner._cuts(Cuts.none()) & Cuts.between(rights=_MAY_START_WORDS)
        return between_words | after & Cuts.between(_INSIDE_WORDS, _INSIDE_WORDS)

    @property
    def _reads_places(self) -> bool:
        return True


def marks_words(pre_tokenizer: PreTokenizer) -> bool:
    """Whether it is Metaspace as SentencePiece's converted models have it: each word is marked."""
    if isinstance(pre_tokenizer, Sequence):
        return list(pre_tokenizer.pretokenizers) in (
            [Metaspace()],
            [WhitespaceSplit(), Metaspace()],
        )
    return pre_tokenizer == Metaspace()
