"""The batches of a training run. Each follows from the data, the seed and its step alone."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from arrowtok.core.caching import cached_property
from arrowtok.errors import ArrowtokError
from arrowtok.kernels.runtime.types import Positions
from arrowtok.settings import check_at_least, settings
from arrowtok.streaming.indexed.arrays import Padding, row_batch, window_batch
from arrowtok.streaming.indexed.indices import checked_index
from arrowtok.streaming.indexed.shuffling import Shuffle
from arrowtok.streaming.indexed.view import View
from arrowtok.streaming.ranks import own_rank

_MOST_SAMPLES = 2**62
# Shuffling so many rows takes little longer than shuffling one.
_ROWS_PLANNED = 256


@settings
class BatchOptions:
    """The options of `TokenDataset.batches`."""

    batch_size: int
    seed: int | None
    start: int
    epochs: int
    rank: int | None
    world_size: int | None
    padding: bool
    pad_token_id: int | None

    def __post_init__(self) -> None:
        for name in ("batch_size", "epochs"):
            check_at_least(name, getattr(self, name), 1)
        for name in ("seed", "start", "pad_token_id"):
            check_at_least(name, getattr(self, name), 0)


class Batches:
    """What `batches` returns: this rank's batch of each step that is left, as a sequence.

    Give it to a `DataLoader` with `batch_size=None`, and the workers take its steps in turn.

    Example:
        >>> step = Tokenize(Tokenizer.from_pretrained("fixtures/bpe"))
        >>> report = run("fixtures/reviews.parquet", "out", step)
        >>> whole, resumed = load("out").batches(100), load("out").batches(100, start=3)
        >>> len(whole), len(resumed), whole[3]["text"] == resumed[0]["text"]
        (5, 2, True)
    """

    def __init__(self, view: View, options: BatchOptions) -> None:
        self._view, self._seed = view, options.seed
        self._batch_size, self._start = int(options.batch_size), int(options.start)
        rank, ranks = own_rank(options.rank, options.world_size)
        self._epoch_steps = view.count // self._batch_size
        self._steps = self._epoch_steps * int(options.epochs)
        self._refuse_unfit(ranks, int(options.epochs))
        self._share = self._batch_size // ranks
        self._first = rank * self._share
        is_padded = options.padding and not view.width
        self._padding = _padding(view, options.pad_token_id) if is_padded else None
        # A step, and the rows of it and of the next few.
        self._planned: tuple[int, Positions] = 0, np.empty(0, np.int64)

    def __len__(self) -> int:
        return self._steps - self._start

    def __getitem__(self, index: int) -> dict[str, Any]:
        step = self._start + checked_index(index, len(self), "batches")
        first, planned = self._planned
        if not 0 <= step - first < len(planned):
            first, planned = self._planned = step, self._rows_from(step)
        rows = planned[step - first]
        if self._view.width:
            return window_batch(self._view, rows)
        return row_batch(self._view, rows, self._padding)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return map(self.__getitem__, range(len(self)))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_order"}

    def __repr__(self) -> str:
        return f"<Batches: steps {self._start:,} up to {self._steps:,} of {self._view.name}>"

    @cached_property
    def _order(self) -> Shuffle | None:
        if self._seed is None:
            return None
        view = self._view
        bounds = np.array([0, view.count]) if view.together is None else view.block_bounds()
        return Shuffle(bounds, view.together or 1, ["batches", int(self._seed)])

    def _rows_from(self, step: int) -> Positions:
        """This rank's rows at `step` and some later steps of its epoch, as a matrix."""
        epoch, step = divmod(step, self._epoch_steps)
        steps = np.arange(step, min(step + _ROWS_PLANNED // self._share + 1, self._epoch_steps))
        rows = steps[:, None] * self._batch_size + np.arange(self._first, self._first + self._share)
        if self._order is None:
            return rows
        return self._order.rows_at(rows.ravel() + epoch * self._view.count).reshape(rows.shape)

    def _refuse_unfit(self, ranks: int, epochs: int) -> None:
        if self._batch_size % ranks:
            raise ArrowtokError(
                f"batch_size counts the rows of all ranks together, so it must be a multiple of "
                f"world_size: {self._batch_size} is not one of {ranks}."
            )
        if not self._epoch_steps:
            raise ArrowtokError(
                f"{self._view.name} gives {self._view.count:,} rows, which is too few for one "
                f"batch of {self._batch_size:,}."
            )
        if epochs * self._view.count > _MOST_SAMPLES:
            raise ArrowtokError(f"epochs must be at most {_MOST_SAMPLES // self._view.count:,}.")
        if self._start > self._steps:
            raise ArrowtokError(
                f"start={self._start} is past the end: {epochs:,} epoch(s) have {self._steps:,} "
                "steps. Pass more epochs."
            )


def _padding(view: View, pad_token_id: int | None) -> Padding:
    """On the tokenizer's side, and by default with its pad token, or else its EOS."""
    if not view.tokenizers:
        return Padding(pad_token_id, left=False)
    definition = view.tokenizers[0].snapshot.definition
    stored = None if definition.padding is None else definition.padding.id
    ids = (pad_token_id, definition.special_id("pad_token"), stored)
    id = next((id for id in ids if id is not None), definition.special_id("eos_token"))
    return Padding(id, left=definition.padding_side == "left")
