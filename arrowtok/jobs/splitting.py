"""Reading a work unit, with each document sent to its split."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa

from arrowtok.errors import ArrowtokError, LaterRowError, RowError
from arrowtok.jobs.executors.base import Advance
from arrowtok.jobs.plan import Plan
from arrowtok.jobs.shuffling import Draw
from arrowtok.kernels.runtime.types import Flags


class UnitReader:
    """Splits are given by their position in `plan.splits`."""

    def __init__(self, plan: Plan, index: int, advance: Advance) -> None:
        self._plan, self._unit, self._advance = plan, plan.source.units[index], advance
        self.rows = self.bytes = 0

    def __iter__(self) -> Iterator[tuple[int, pa.RecordBatch]]:
        unit, random, told = self._unit, self._random(), 0
        self.rows = self.bytes = 0
        for batch in self._plan.source.read(unit, self._plan.chain.columns):
            self.rows, self.bytes = self.rows + len(batch), self.bytes + batch.nbytes
            if len(self._plan.splits) == 1:
                yield 0, batch
            else:
                held_out = self._held_out(random, len(batch))
                yield 0, _filtered(batch, ~held_out)
                yield 1, _filtered(batch, held_out)
            done = unit.size * self.rows // unit.rows if unit.rows else min(self.bytes, unit.size)
            self._advance(done - told)
            told = done
        self._advance(unit.size - told)

    @contextmanager
    def locating(self, split: int, first_row: int) -> Iterator[None]:
        """Give a faulty row's place in its file. The pass counts its rows from `first_row`."""
        try:
            yield
        except LaterRowError as error:
            raise ArrowtokError(f"work unit {self._unit.index}, {error}") from None
        except RowError as error:
            row = error.row - first_row
            if len(self._plan.splits) > 1:
                held_out = self._held_out(self._random(), self.rows)
                row = int(np.flatnonzero(held_out == bool(split))[row])
            raise self._plan.source.locate(self._unit, error.relocated(row=row)) from None

    def _random(self) -> np.random.Generator:
        return Draw.SPLIT.generator(self._plan.options.seed, 0, self._unit.index)

    def _held_out(self, random: np.random.Generator, rows: int) -> Flags:
        return random.random(rows) < self._plan.options.validation_share


def _filtered(batch: pa.RecordBatch, keep: Flags) -> pa.RecordBatch:
    try:
        return batch.filter(keep)
    except pa.ArrowNotImplementedError:  # Arrow cannot filter views.
        edges = np.flatnonzero(np.diff(keep, prepend=False, append=False)).reshape(-1, 2)
        runs = [batch.slice(start, end - start) for start, end in edges]
        return pa.concat_batches(runs or [batch.slice(0, 0)])
