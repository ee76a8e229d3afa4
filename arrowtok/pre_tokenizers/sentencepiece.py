"""SentencePiece's normalization, run on the segments of text between added tokens."""

from dataclasses import KW_ONLY, field, replace
from typing import Literal

from arrowtok.core.columns.pieces import Pieces, PlaceInRow
from arrowtok.core.component import as_component
from arrowtok.core.cuts import Cuts
from arrowtok.core.roles import PreTokenizer, cuts_before, reads_places
from arrowtok.normalizers.sentencepiece import SentencePiece, apply_rules
from arrowtok.settings import settings


@settings
class SentencePieceStretches(PreTokenizer):
    """Normalizes each segment of text between added tokens, and splits nothing.

    As a tokenizer's normalizer, `normalizer` would also put a space before the added tokens' own
    spellings, which would then be found only at the start of a word. Saved files name this class.

    Args:
        normalizer: What to apply.
        prefix: Whether "each" segment is a text of its own, or only a row's "first", so that the
            others go on from the token before them.
        offsets: With "tiled", each character belongs to one token, as in the library. With
            "covering", each token has all the characters that it came from.
    """

    normalizer: SentencePiece = field(metadata=as_component("normalizer", SentencePiece))
    _: KW_ONLY
    prefix: Literal["each", "first"] = "each"
    offsets: Literal["tiled", "covering"] = "tiled"

    def _split(self, pieces: Pieces) -> Pieces:
        if self.prefix == "first":
            places = pieces.places.copy()
            places[places != PlaceInRow.ROW_START] = PlaceInRow.CONTINUATION
            pieces = replace(pieces, places=places)
        return apply_rules(self.normalizer, pieces, tiled=self.offsets == "tiled").without_empty()

    def _cuts(self, after: Cuts) -> Cuts:
        return cuts_before(self.normalizer, after)

    @property
    def _reads_places(self) -> bool:
        return reads_places(self.normalizer)
