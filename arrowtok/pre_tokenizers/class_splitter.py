"""Splitting that is decided one character at a time, and the cuts that follow from its table."""

from functools import lru_cache

import numpy as np

from arrowtok.core.columns.buffers import allocate
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.cuts import Cuts
from arrowtok.core.regex.automaton import states_after
from arrowtok.core.unicode.classes import CodeSet
from arrowtok.kernels.runtime.types import Bytes, Flags, Positions
from arrowtok.kernels.text.splitting import ACTION_BITS, DROP, EXTEND, OPEN, split_by_class
from arrowtok.pre_tokenizers.behaviors import Behavior, keeps_and_joins


class ClassSplitter:
    """A state machine that splits text by the class of each character, `classes[code point]`.

    Every piece starts in state 0. In state `s`, a character of class `c` leads to `targets[s, c]`,
    and `actions[s, c]` says whether it opens a word, extends one or is dropped.
    """

    def __init__(self, classes: Bytes, actions: Positions, targets: Positions) -> None:
        self._classes, self._actions, self._targets = classes, actions, targets
        rows = targets * targets.shape[1]
        self._steps = (rows << ACTION_BITS | actions).astype(np.int32).ravel()

    @classmethod
    def by_neighbours(cls, classes: Bytes, keeps: Flags, joins: Flags) -> "ClassSplitter":
        """Keep the classes in `keeps`, and split between two unless `joins[left, right]`."""
        extends = np.vstack([np.zeros_like(keeps), joins & keeps[:, None]])
        actions = np.where(keeps, np.where(extends, EXTEND, OPEN), DROP)
        return cls(classes, actions, np.broadcast_to(np.arange(len(keeps)) + 1, actions.shape))

    def split(self, pieces: Pieces) -> Pieces:
        found = split_buffer(pieces)
        count = split_by_class(
            pieces.data, pieces.starts, pieces.ends, self._classes, self._steps, found
        )
        return pieces.narrowed(*found[:, :count])

    def cuts(self, after: Cuts) -> Cuts:
        actions, targets = self._actions, self._targets
        follows = states_after(targets)
        # A cut puts the right side in state 0. That must change nothing, or only open a piece.
        same_target = targets == targets[0]
        same = same_target & (actions == actions[0])
        opens = same_target & (actions == EXTEND) & (actions[0] == OPEN)
        apart = Cuts.by_class(self._classes, ~(follows @ ~same))
        return apart | (Cuts.by_class(self._classes, ~(follows @ ~(same | opens))) & after)


@lru_cache(maxsize=32)
def delimiter_splitter(delimiters: CodeSet, behavior: Behavior) -> ClassSplitter:
    """The splitter at any single character of `delimiters`."""
    keeps, joins = keeps_and_joins(behavior)
    joins[0, 0] = True
    return ClassSplitter.by_neighbours(delimiters.flags().view(np.uint8), keeps, joins)


def split_buffer(pieces: Pieces) -> Positions:
    """A buffer for the starts, ends and parents of any split of `pieces`, with a spare column."""
    return allocate(3 * (pieces.byte_count() + 1), np.int64).reshape(3, -1)
