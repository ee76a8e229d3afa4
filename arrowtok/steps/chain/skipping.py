"""How many bad rows may be skipped."""

import math
import warnings

from arrowtok.errors import ArrowtokError, ArrowtokWarning
from arrowtok.io.bad_rows import BadRow
from arrowtok.io.inputs import ReadOptions

# The default share is taken of at least so many rows, so that a small file may have a few bad ones.
_LEAST_ROWS = 100


def too_many_bad_rows(bad: int, good: int, options: ReadOptions) -> str:
    """The cause for stopping, or "" if these are few enough."""
    is_default = "max_bad_share" not in options.changed()
    rows = max(bad + good, _LEAST_ROWS if is_default and good else 0)
    if bad <= math.floor(options.max_bad_share * rows + 1e-9):
        return ""
    return (
        f"{bad:,} of {bad + good:,} rows are bad, which is more than max_bad_share allows "
        f"({options.max_bad_share}). If that is expected, raise it."
    )


class SkippedRows:
    """The bad rows of one pass that has no folder to record them in."""

    def __init__(self, options: ReadOptions) -> None:
        self._options, self._first, self._bad, self._good = options, "", 0, 0

    def add(self, row: BadRow) -> None:
        self._bad += 1
        if not self._first:
            self._first = f"{row.file}, line {row.line}: {row.cause}"
            message = f"Bad rows are skipped. The first: {self._first}"
            warnings.warn(message, ArrowtokWarning, stacklevel=2)

    def count_good(self, rows: int, *, is_last: bool = False) -> None:
        """Raise if too many of the rows so far were bad. The first few do not decide that."""
        self._good += rows
        is_telling = self._bad and (is_last or self._bad + self._good >= 100 * _LEAST_ROWS)
        if is_telling and (cause := too_many_bad_rows(self._bad, self._good, self._options)):
            raise ArrowtokError(f"{cause} The first: {self._first}")
