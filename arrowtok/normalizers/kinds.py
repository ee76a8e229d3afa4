"""Helpers for deriving cuts from sets of code points."""

import numpy as np

from arrowtok.core.cuts import KINDS, Cuts, kind_table
from arrowtok.kernels.runtime.types import Flags, Positions

# A code point that stands for all of the kind OTHER, which are too many to go through.
IRREGULAR = 0


def kinds_of(codes: Positions) -> Flags:
    """For each `Kind`, whether any of `codes` is of it."""
    found = np.zeros(KINDS, np.bool_)
    found[kind_table()[codes]] = True
    return found


def meetings(lefts: Positions, rights: Positions) -> Cuts:
    """The boundaries at which one of `lefts` may meet one of `rights`."""
    return Cuts(np.outer(kinds_of(lefts), kinds_of(rights)))


def may_be_anything(becomes: Flags) -> Positions:
    """The kinds that may turn into any kind, given the `lasts` or `firsts` of `edge_kinds`.

    Those are the kinds with a member that may be deleted.
    """
    return np.flatnonzero(becomes.all(axis=1))


def before_any(rights: Positions) -> Cuts:
    """The boundaries that one of `rights` may follow."""
    return Cuts.between(rights=np.flatnonzero(kinds_of(rights)))
