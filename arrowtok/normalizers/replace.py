"""Replacing the matches of a pattern."""

from dataclasses import field
from itertools import product

import numpy as np

from arrowtok.core.checks import refuse_surrogates
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.cuts import KINDS, Cuts, kind_table
from arrowtok.core.regex import AS_PATTERN, Regex, matcher_for
from arrowtok.core.rewriting import replace
from arrowtok.core.roles import Normalizer
from arrowtok.kernels.runtime.types import Flags
from arrowtok.settings import settings


@settings
class Replace(Normalizer):
    """Replaces each match of a pattern.

    Args:
        pattern: A literal string, or an `arrowtok.Regex`.
        content: The replacement, taken literally.

    Example:
        >>> normalizers.Replace(Regex(" +"), " ")(["a   b"]).to_pylist()
        ['a b']
    """

    pattern: str | Regex = field(metadata=AS_PATTERN)
    content: str

    def __post_init__(self) -> None:
        refuse_surrogates(self)

    def _normalize(self, pieces: Pieces) -> Pieces:
        starts, ends, parents = matcher_for(self.pattern).find(pieces)
        result = replace(pieces, starts, ends, parents, self.content)
        if result.origins is not None:
            # Content that an empty match inserts at the start of a text gets the offsets (0, 0).
            prefixed = result.starts[parents[ends == pieces.starts[parents]]]
            inserted = prefixed[:, None] + np.arange(len(self.content.encode()))
            result.origins[inserted] = 0
        return result

    def _cuts(self, after: Cuts) -> Cuts:
        # Each side of a boundary is in a gap, and stays (0), or in a match, and is replaced (1).
        stays = np.eye(KINDS, dtype=np.bool_)
        lasts, firsts = (stays, _becomes(self.content[-1:])), (stays, _becomes(self.content[:1]))
        cuts = Cuts.between()
        for left, right in product((0, 1), repeat=2):
            case = np.zeros((2, 2), np.bool_)
            case[left, right] = True
            impossible, sealed = matcher_for(self.pattern).cuts(case)
            cuts &= impossible | (sealed & after.before_change(lasts[left], firsts[right]))
        return cuts


def _becomes(character: str) -> Flags:
    """The table for `Cuts.before_change` in which every kind turns into that of `character`.

    With no character the match is deleted, so any kind may end up at the boundary.
    """
    if not character:
        return np.ones((KINDS, KINDS), np.bool_)
    return np.tile(np.arange(KINDS) == kind_table()[ord(character)], (KINDS, 1))
