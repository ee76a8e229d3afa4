"""What arrowtok raises and warns with."""

from collections.abc import Iterable
from difflib import get_close_matches


class ArrowtokError(Exception):
    """Any error that a user can cause. The message gives the cause and the place."""


class ArrowtokWarning(UserWarning):
    """A result that is valid but may not be what was meant."""


class RowError(ArrowtokError):
    """A fault in one row. Callers that know more of the row's place re-raise it `relocated`."""

    def __init__(self, row: int, cause: str, place: str = "") -> None:
        super().__init__(row, cause, place)
        self.row, self.cause, self.place = row, cause, place

    def __str__(self) -> str:
        return f"{self.place + ', ' if self.place else ''}row {self.row}: {self.cause}"

    def relocated(self, *, row: int | None = None, within: str = "") -> "RowError":
        """The same fault under another row number, or inside a wider place such as a file."""
        place = ", ".join(part for part in (within, self.place) if part)
        return RowError(self.row if row is None else row, self.cause, place)


class LaterRowError(ArrowtokError):
    """A fault in a row that an earlier step made, whose number is no row of the job's input."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence to end a message with: the nearest spelling, or else all the choices."""
    choices = sorted(known)
    if nearest := get_close_matches(name, choices, n=1):
        return f"Did you mean {nearest[0]!r}?"
    return f"The choices are: {', '.join(choices)}." if choices else "There are no choices."
