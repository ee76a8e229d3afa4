"""Rows that cannot be read, which `on_bad_rows="skip"` leaves out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias


@dataclass(frozen=True)
class BadRow:
    """A row that was skipped: its file, the line on which it starts, and what is wrong with it."""

    file: str
    line: int
    cause: str


OnBadRow: TypeAlias = Callable[[BadRow], None] | None
# The same inside a source, with the number of good rows that were read before it.
OnSkip: TypeAlias = Callable[[BadRow, int], None] | None
