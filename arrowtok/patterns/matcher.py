"""What finds a pattern's matches."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from arrowtok.columns.pieces import Pieces
from arrowtok.components.cuts import Cuts
from arrowtok.kernels.types import Flags, Positions


class Matches(NamedTuple):
    """Ordered, disjoint ranges of `Pieces.data`, and the piece that each is in."""

    starts: Positions
    ends: Positions
    parents: Positions


class Matcher(ABC):
    @abstractmethod
    def find(self, pieces: Pieces) -> Matches:
        """Search each piece as a text of its own, from left to right.

        A match may be empty, though not right after another, nor in an empty piece.
        """

    @property
    def tiles(self) -> bool:
        """Whether it is known that matches are never empty and leave no gaps."""
        return False

    def cuts(self, joins: Flags) -> tuple[Cuts, Cuts]:
        """Where both sides may be searched on their own: `(apart, divisible)`.

        At the cuts in `apart` the matches are the same, and the two stretches that meet are never
        ones that the caller joins: `joins[left, right]`, where 0 is a gap and 1 a match. At those
        in `divisible` any stretches may meet, and a match may be found as two halves.
        """
        return Cuts.none(), Cuts.none()
