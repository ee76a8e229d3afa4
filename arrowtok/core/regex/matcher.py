"""The interface of the two regex engines, `Automaton` and `Backtracker`."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.cuts import Cuts
from arrowtok.kernels.runtime.types import Flags, Positions


class Matches(NamedTuple):
    """Ordered, disjoint ranges of `Pieces.data`, and the piece that each is in."""

    starts: Positions
    ends: Positions
    parents: Positions


class Matcher(ABC):
    """Finds one pattern's matches. The defaults below claim nothing, which is always safe."""

    @abstractmethod
    def find(self, pieces: Pieces) -> Matches:
        """Search each piece as a text of its own, from left to right.

        A match may be empty, though not right after another, nor in an empty piece.
        """

    @property
    def tiles(self) -> bool:
        """Whether it is known that matches are never empty and leave no gaps."""
        return False

    @property
    def ends_before_last_space(self) -> bool:
        """Whether matches tile, and are the same if text is cut at `Cuts.before_last_space`."""
        return False

    def cuts(self, joins: Flags) -> tuple[Cuts, Cuts]:
        """Where text may be cut without changing the matches: `(apart, sealed)`.

        `sealed` is all such cuts. `apart` leaves out those that may fall between two segments which
        the caller joins: `joins[left, right]`, where 0 is a gap and 1 a match.
        """
        return Cuts.none(), Cuts.none()

    def halving_cuts(self) -> Cuts:
        """The `sealed` cuts, and also those that at worst split one match into two."""
        return Cuts.none()
