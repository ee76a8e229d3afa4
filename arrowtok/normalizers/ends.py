"""Normalizers that change the ends of a text."""

from dataclasses import KW_ONLY, field

import numpy as np

from arrowtok.core.checks import refuse_surrogates
from arrowtok.core.columns.pieces import Pieces, PlaceInRow
from arrowtok.core.component import JsonForm
from arrowtok.core.cuts import Cuts, Kind
from arrowtok.core.rewriting import prepend, strip
from arrowtok.core.roles import Normalizer
from arrowtok.core.unicode.classes import char_set, code_set
from arrowtok.kernels.runtime.types import Flags
from arrowtok.normalizers.kinds import kinds_of
from arrowtok.settings import settings


@settings
class Prepend(Normalizer):
    """Puts a string before every text that is not empty.

    Args:
        prepend: The string.

    Example:
        >>> normalizers.Prepend("▁")(["hi", ""]).to_pylist()
        ['▁hi', '']
    """

    prepend: str

    _reads_places = True

    def __post_init__(self) -> None:
        refuse_surrogates(self)

    def _normalize(self, pieces: Pieces) -> Pieces:
        return prepend(pieces, _starts_text(pieces) & (pieces.starts < pieces.ends), self.prepend)

    def _cuts(self, after: Cuts) -> Cuts:
        # An empty text gets no prefix, so the left of a cut must not be empty. Earlier stages
        # report what they may delete as OTHER.
        return after - Cuts.between(lefts=[Kind.OTHER])


@settings
class Strip(Normalizer):
    """Removes whitespace from the ends of a text.

    Args:
        left, right: Whether to strip that end.

    Example:
        >>> normalizers.Strip(right=False)(["  hi "]).to_pylist()
        ['hi ']
    """

    _: KW_ONLY
    left: bool = field(default=True, metadata=JsonForm(key="strip_left"))
    right: bool = field(default=True, metadata=JsonForm(key="strip_right"))

    def _normalize(self, pieces: Pieces) -> Pieces:
        no_limit = len(pieces.data)
        # Each factor is a flag, which turns the limit to 0 where nothing may be stripped.
        left_limits = _starts_text(pieces) * np.int64(no_limit * self.left)
        return strip(pieces, char_set("whitespace"), left_limits, no_limit * self.right)

    def _cuts(self, after: Cuts) -> Cuts:
        whitespace = kinds_of(np.array(code_set("whitespace").codes()))
        return after - Cuts.between(lefts=np.flatnonzero(whitespace))

    @property
    def _reads_places(self) -> bool:
        return self.left


def _starts_text(pieces: Pieces) -> Flags:
    """Which pieces really start a text, and do not just follow a cut that the engine made."""
    starts: Flags = pieces.places[pieces.owners] != PlaceInRow.CONTINUATION
    return starts
