"""What calling a tokenizer returns."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self

from arrowtok.errors import ArrowtokError

# The columns that relate tokens to the text: "tokens", "offset_mapping" and so on.
Details = Mapping[str, list[list[Any]]]


class CharSpan(NamedTuple):
    """A range of characters in a text. `end` is exclusive."""

    start: int
    end: int


class BatchEncoding(dict[str, Any]):
    """What calling a tokenizer returns: a dict of columns, which are also attributes.

    The methods that relate tokens to the text encode it again on first use, so callers who want
    only ids do not pay for offsets. `is_fast` is always true, for code written for transformers.

    Example:
        >>> tok = Tokenizer.from_pretrained("fixtures/wordpiece")
        >>> encoding = tok("It works.", "Yes")
        >>> encoding.input_ids == encoding["input_ids"]
        True
        >>> encoding.tokens()
        ['[CLS]', 'it', 'works', '.', '[SEP]', 'y', '##e', '##s', '[SEP]']
        >>> encoding.word_ids()
        [None, 0, 1, 2, None, 0, 0, 0, None]
        >>> encoding.sequence_ids()
        [None, 0, 0, 0, None, 1, 1, 1, None]
        >>> encoding.token_to_chars(2)
        CharSpan(start=3, end=8)
        >>> encoding.char_to_token(4)
        2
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
        """The columns, as a new plain dict."""
        return dict(self)

    def to(self, device: Any, *, non_blocking: bool = False) -> Self:
        """Move the PyTorch tensors to a device, in place, and return this encoding.

        Args:
            device, non_blocking: As in `torch.Tensor.to`.

        Example:
            >>> tok = Tokenizer.from_pretrained("fixtures/wordpiece")
            >>> tok("It works.", return_tensors="pt").to("cpu")["input_ids"].device
            device(type='cpu')
        """
        for name, column in self.items():
            if hasattr(column, "to"):
                self[name] = column.to(device, non_blocking=non_blocking)
        return self

    def tokens(self, batch_index: int = 0) -> list[str]:
        """Return a row's tokens, as the vocabulary spells them.

        Args:
            batch_index: The row.
        """
        return list(self._row("tokens", batch_index))

    def word_ids(self, batch_index: int = 0) -> list[int | None]:
        """Return the number of each token's word, or None for padding and the template's tokens.

        Args:
            batch_index: The row.
        """
        return list(self._row("word_ids", batch_index))

    def sequence_ids(self, batch_index: int = 0) -> list[int | None]:
        """Return each token's text, 0 or 1, or None for padding and the template's tokens.

        Args:
            batch_index: The row.
        """
        return list(self._row("sequence_ids", batch_index))

    def token_to_chars(
        self, batch_or_token_index: int, token_index: int | None = None
    ) -> CharSpan | None:
        """Return a token's start and end in its text, or None if it comes from no text.

        Args:
            batch_or_token_index: The row, if `token_index` is given. Otherwise the token's position
                in the first row.
            token_index: The token's position in that row.
        """
        row, token = _row_and_index(batch_or_token_index, token_index)
        texts = self._row("sequence_ids", row)
        if token >= len(texts) or texts[token] is None:
            return None
        return CharSpan(*self._row("offset_mapping", row)[token])

    def char_to_token(
        self, batch_or_char_index: int, char_index: int | None = None, sequence_index: int = 0
    ) -> int | None:
        """Return the position of the token that covers a character, or None if none does.

        Args:
            batch_or_char_index: The row, if `char_index` is given. Otherwise the character's
                position in the first row.
            char_index: The character's position in that row's text.
            sequence_index: Which text of a pair the character is in, 0 or 1.
        """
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
        """One row of one of the details, such as "word_ids"."""
        if (details := self._resolved_details()) is None:
            raise ArrowtokError(f"Only the result of calling a tokenizer on text has {name}.")
        return details[name][index]


def _row_and_index(first: int, second: int | None) -> tuple[int, int]:
    """Read transformers' two forms of arguments: an index in row 0, or a row and an index."""
    return (0, first) if second is None else (first, second)
