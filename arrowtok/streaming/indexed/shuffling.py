"""Random orders of rows, in which any place is found without going through those before."""

import numpy as np

from arrowtok.core.columns.buffers import bounds_from
from arrowtok.core.digests import digest_of
from arrowtok.io.finished.rows import groups
from arrowtok.kernels.batch.sampling import permute
from arrowtok.kernels.runtime.types import Positions
from arrowtok.streaming.indexed.view import even_bounds

_EPOCHS_KEPT = 4


def permuted(
    places: Positions, sizes: Positions | int, key: int, streams: Positions | int
) -> Positions:
    """The items at `places` in a random order of `range(size)`. Each stream is another order."""
    given = np.empty((3, len(places)), np.int64)
    given[0], given[1] = sizes, streams
    permute(places, given[0], key, given[1], given[2])
    return given[2]  # type: ignore[no-any-return]


class Shuffle:
    """Rows, epoch after epoch, each time in a new order.

    The blocks between `bounds` are shuffled. Then they are taken in groups of about `together`,
    and the rows of each group are shuffled. So one block alone is a full shuffle, in no memory.
    """

    def __init__(self, bounds: Positions, together: int, seed: object) -> None:
        self.bounds, self.count = bounds, int(bounds[-1])
        blocks = len(bounds) - 1
        # The block at which each group starts, in an epoch's order.
        self._groups = even_bounds(blocks, -(-blocks // together))
        digest = digest_of(seed)
        self._row_key, self._block_key = int(digest[:15], 16), int(digest[15:30], 16)
        self._epochs: dict[int, tuple[Positions, Positions]] = {}

    def rows_at(self, places: Positions) -> Positions:
        """The row at each of these places, which count on through the epochs."""
        epochs, places = np.divmod(places, self.count)
        if len(self._groups) == 2:
            return permuted(places, self.count, self._row_key, epochs)
        rows = np.empty_like(places)
        for epoch, chosen in groups(epochs):
            blocks, bounds = self._epoch(epoch)
            edges = bounds[self._groups]
            group = edges.searchsorted(places[chosen], "right") - 1
            first, size = edges[group], edges[group + 1] - edges[group]
            streams = epoch * len(edges) + group
            moved = first + permuted(places[chosen] - first, size, self._row_key, streams)
            block = bounds.searchsorted(moved, "right") - 1
            rows[chosen] = self.bounds[blocks[block]] + moved - bounds[block]
        return rows

    def group_bounds(self, epoch: int, sizes: Positions) -> Positions:
        """Where an epoch's groups start and end, if the blocks have these sizes."""
        return bounds_from(sizes[self._epoch(epoch)[0]])[self._groups]

    def _epoch(self, epoch: int) -> tuple[Positions, Positions]:
        """The blocks in this epoch's order, and the place at which each then starts."""
        if (known := self._epochs.get(epoch)) is None:
            sizes = np.diff(self.bounds)
            blocks = permuted(np.arange(len(sizes)), len(sizes), self._block_key, epoch)
            known = blocks, bounds_from(sizes[blocks])
            self._epochs = dict([*self._epochs.items()][1 - _EPOCHS_KEPT :]) | {epoch: known}
        return known
