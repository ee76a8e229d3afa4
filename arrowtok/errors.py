"""What arrowtok raises and warns with."""

from collections.abc import Iterable
from difflib import get_close_matches


class ArrowtokError(Exception):
    """Any error that a user can cause. The message gives the cause and the place.

    Example:
        >>> try:
        ...     arrowtok.configure(num_threads=0)
        ... except ArrowtokError as error:
        ...     print(error)
        num_threads must be at least 1, not 0.
    """


class ArrowtokWarning(UserWarning):
    """A warning about a result that is valid but may not be what was meant.

    Example:
        >>> import warnings
        >>> tok = Tokenizer.from_pretrained("fixtures/bpe")
        >>> with warnings.catch_warnings(record=True) as caught:
        ...     warnings.simplefilter("always", ArrowtokWarning)
        ...     text = tok.decode([300], clean_up_tokenization_spaces=True)
        >>> print(caught[0].message)
        As in transformers, clean_up_tokenization_spaces does nothing for a BPE model, ...
    """


class RowError(ArrowtokError):
    """An error in one row. Callers that know more of where the row is re-raise it `relocated`."""

    def __init__(self, row: int, cause: str, place: str = "") -> None:
        super().__init__(row, cause, place)
        self.row, self.cause, self.place = row, cause, place

    def __str__(self) -> str:
        return f"{self.place + ', ' if self.place else ''}row {self.row}: {self.cause}"

    def relocated(self, *, row: int | None = None, within: str = "") -> "RowError":
        """The same error under another row number, or inside a wider place such as a file."""
        place = ", ".join(part for part in (within, self.place) if part)
        return RowError(self.row if row is None else row, self.cause, place)


class LaterRowError(ArrowtokError):
    """An error in a row that an earlier step made. Its number is not a row of the job's input."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence to end a message with: the nearest spelling, or else all the choices."""
    choices = sorted(known)
    if nearest := get_close_matches(name, choices, n=1):
        return f"Did you mean {nearest[0]!r}?"
    return f"The choices are: {', '.join(choices)}." if choices else "There are no choices."
