"""What calling a tokenizer returns."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self

from arrowtok.errors import ArrowtokError

Details = Mapping[str, list[list[Any]]]


class CharSpan(NamedTuple):
    start: int
    end: int


class BatchEncoding(dict[str, Any]):
    """A dict of columns, which are also attributes.

    The methods that relate tokens to the text encode it again on first use, with the offsets and
    word ids that most callers never need.
    """

    is_fast = True

    def __init__(
        self, columns: Any = (), details: Details | Callable[[], Details] | None = None
    ) -> None:
        super().__init__(columns)
        self._details = details

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"The encoding has no {name!r}. It has: {', '.join(self)}.")
        return self[name]

    def __reduce__(self) -> tuple[Any, ...]:
        # Making the details now is cheaper than sending the tokenizer along with every batch.
        return BatchEncoding, (dict(self), self._resolved_details())

    @property
    def data(self) -> dict[str, Any]:
        return dict(self)

    def to(self, device: Any, *, non_blocking: bool = False) -> Self:
        """Move the tensors, in place."""
        for name, column in self.items():
            if hasattr(column, "to"):
                self[name] = column.to(device, non_blocking=non_blocking)
        return self

    def tokens(self, batch_index: int = 0) -> list[str]:
        """Each id's spelling in the vocabulary."""
        return list(self._row("tokens", batch_index))

    def word_ids(self, batch_index: int = 0) -> list[int | None]:
        """Each token's word. None for padding and for what the template inserts."""
        return list(self._row("word_ids", batch_index))

    def sequence_ids(self, batch_index: int = 0) -> list[int | None]:
        """Each token's text, 0 or 1. None for padding and for what the template inserts."""
        return list(self._row("sequence_ids", batch_index))

    def token_to_chars(
        self, batch_or_token_index: int, token_index: int | None = None
    ) -> CharSpan | None:
        row, token = _row_and_index(batch_or_token_index, token_index)
        texts = self._row("sequence_ids", row)
        if token >= len(texts) or texts[token] is None:
            return None
        return CharSpan(*self._row("offset_mapping", row)[token])

    def char_to_token(
        self, batch_or_char_index: int, char_index: int | None = None, sequence_index: int = 0
    ) -> int | None:
        row, position = _row_and_index(batch_or_char_index, char_index)
        texts = self._row("sequence_ids", row)
        for token, (start, end) in enumerate(self._row("offset_mapping", row)):
            if texts[token] == sequence_index and start <= position < end:
                return token
        return None

    def _resolved_details(self) -> Details | None:
        if callable(self._details):
            self._details = self._details()
        return self._details

    def _row(self, name: str, index: int) -> list[Any]:
        if (details := self._resolved_details()) is None:
            raise ArrowtokError(f"Only the result of calling a tokenizer on text has {name}.")
        return details[name][index]


def _row_and_index(first: int, second: int | None) -> tuple[int, int]:
    return (0, first) if second is None else (first, second)
