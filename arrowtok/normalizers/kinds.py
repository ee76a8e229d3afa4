"""Helpers for deriving cuts from sets of code points."""

from functools import cache

import numpy as np

from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.cuts import KINDS, Cuts, Kind, kind_table
from arrowtok.kernels.runtime.types import Flags, Positions
from arrowtok.normalizers.character_map import spell

# A code point that stands for all of the kind OTHER, which are too many to go through.
IRREGULAR = 0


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


def may_be_anything(becomes: Flags) -> Positions:
    """In the `lasts` or `firsts` of `edge_kinds`: the kinds with a member that may be deleted."""
    return np.flatnonzero(becomes.all(axis=1))


def before_any(rights: Positions) -> Cuts:
    return Cuts.between(rights=np.flatnonzero(kinds_of(rights)))
