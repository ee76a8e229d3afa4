"""Which rows of a work unit are the first with their value, as `find_firsts` has recorded it."""

import numpy as np

from arrowtok.io.store.folder import OutputFolder
from arrowtok.jobs.tasks.base import Assignment
from arrowtok.jobs.tasks.sections import read_sections
from arrowtok.kernels.runtime.types import Flags, Positions


class FirstRows:
    """A bit for each row of a unit."""

    def __init__(self, folder: OutputFolder, task: Assignment) -> None:
        self._bits = np.zeros(0, np.uint8)
        for file in task.files:
            for rows in read_sections(folder, file, task.count, task.index, task.index + 1):
                self._reach(rows)
                np.bitwise_or.at(self._bits, rows >> 3, (1 << (rows & 7)).astype(np.uint8))

    def among(self, rows: Positions) -> Flags:
        self._reach(rows)
        return np.asarray(self._bits[rows >> 3] >> (rows & 7) & 1, np.bool_)

    def _reach(self, rows: Positions) -> None:
        """Make room for these rows, which are sorted."""
        if len(rows) and (missing := (rows[-1] >> 3) + 1 - len(self._bits)) > 0:
            self._bits = np.pad(self._bits, (0, missing))
