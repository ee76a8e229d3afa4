"""The classes of characters that a pattern cannot tell apart."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrowtok.core.unicode.classes import CODE_POINTS, CodeSet


class CharacterClasses:
    """Groups the code points into as few classes as let each given set be a union of classes."""

    def __init__(self, sets: Iterable[CodeSet]) -> None:
        distinct = list(dict.fromkeys(sets))
        starts = np.array(sorted({0}.union(*(each.edges for each in distinct)) - {CODE_POINTS}))
        memberships = [np.zeros(len(starts), np.bool_), *(each.holds(starts) for each in distinct)]
        signatures = np.packbits(np.stack(memberships, axis=1), axis=1)
        rows = signatures.view(f"V{signatures.shape[1]}").ravel()
        _, examples, numbers = np.unique(rows, return_index=True, return_inverse=True)

        self.size = len(examples)
        # The class of every code point, in the narrowest type that holds them.
        self.classes: NDArray[Any] = np.repeat(
            numbers.astype(np.min_scalar_type(self.size - 1)), np.diff(starts, append=CODE_POINTS)
        )
        # The classes that make up each given set.
        self.members = {
            each: frozenset(np.flatnonzero(held[examples]).tolist())
            for each, held in zip(distinct, memberships[1:], strict=True)
        }
