"""What a mix draws from one source: its rows, epoch after epoch, each time in a new order."""

from typing import NamedTuple

import numpy as np

from arrowtok.core.columns.buffers import bounds_from
from arrowtok.streaming.indexed.shuffling import Shuffle
from arrowtok.streaming.indexed.view import View, even_bounds

# Mapped rows are divided into at least so many blocks, since small reads cost them nothing.
_MAPPED_BLOCKS = 1 << 16


class Cut(NamedTuple):
    """A place between two rows of a draw or a mix, as the rows and the tokens before it."""

    rows: int
    tokens: int


class Draw:
    """An endless order of a source's rows, in which about `group_tokens` are shuffled together.

    Only each block's tokens are kept. They lead to a group, and its rows' lengths to a row.
    """

    def __init__(self, source: View, group_tokens: float, seed: object) -> None:
        bounds = source.block_bounds()
        if source.together is None and len(bounds) < _MAPPED_BLOCKS:
            bounds = even_bounds(source.count, _MAPPED_BLOCKS)
        self._source = source
        self._block_rows, self._block_tokens = np.diff(bounds), np.diff(source.starts(bounds))
        together = round(group_tokens / source.tokens * len(self._block_rows))
        self.order = Shuffle(bounds, max(together, 1), seed)

    def cut(self, tokens: int) -> Cut:
        """The first place between rows that has at least so many tokens before it."""
        epoch, rest = divmod(tokens, self._source.tokens)
        before = Cut(epoch * self._source.count, epoch * self._source.tokens)
        if not rest:
            return before
        row_bounds = before.rows + self.order.group_bounds(epoch, self._block_rows)
        token_bounds = before.tokens + self.order.group_bounds(epoch, self._block_tokens)
        group = token_bounds.searchsorted(tokens) - 1
        rows = self.order.rows_at(np.arange(row_bounds[group], row_bounds[group + 1]))
        starts = token_bounds[group] + bounds_from(self._source.lengths(rows))
        taken = starts.searchsorted(tokens)
        return Cut(int(row_bounds[group] + taken), int(starts[taken]))
