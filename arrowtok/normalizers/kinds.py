"""Helpers for deriving cuts from sets of code points."""

from functools import cache

import numpy as np

from arrowtok.columns.pieces import Pieces
from arrowtok.components.cuts import KINDS, Cuts, Kind, kind_table
from arrowtok.kernels.types import Flags, Positions
from arrowtok.normalizers.character_map import spell

# Keeps the text left of a cut from being empty, since a deleted character counts as OTHER.
AFTER_A_CHARACTER = Cuts.between(lefts=set(Kind) - {Kind.OTHER})


@cache
def regular_characters() -> tuple[Positions, Pieces]:
    """Every character of a kind other than OTHER."""
    codes = np.flatnonzero(kind_table() != Kind.OTHER)
    return codes, spell(codes)


def kinds_of(codes: Positions) -> Flags:
    found = np.zeros(KINDS, np.bool_)
    found[kind_table()[codes]] = True
    return found


def meetings(lefts: Positions, rights: Positions) -> Cuts:
    """The boundaries at which one of `lefts` may meet one of `rights`."""
    return Cuts(np.outer(kinds_of(lefts), kinds_of(rights)))


def before_any(rights: Positions) -> Cuts:
    return Cuts.between(rights=np.flatnonzero(kinds_of(rights)))
