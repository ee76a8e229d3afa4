"""What calling a tokenizer returns."""

from collections.abc import Mapping
from copy import copy
from typing import Any, NamedTuple, Self

import pyarrow as pa

from arrowtok.errors import ArrowtokError
from arrowtok.tokenizer.lazy_columns import LazyColumns

# The columns behind the methods that relate tokens to the text, each as a list of rows.
DETAILS = ("offset_mapping", "word_ids", "sequence_ids", "tokens")
Details = Mapping[str, list[list[Any]]]

# `datasets` stores lists of these in the narrow types that we make, and any others as int64.
_NARROW = ("input_ids", "attention_mask", "token_type_ids", "special_tokens_mask")


class TokenizerColumns(LazyColumns):
    """A tokenizer's columns, which `datasets` stores in the types it would give their lists."""

    def _as_stored(self, name: str, array: Any) -> Any:
        return array if name in _NARROW else array.cast(_widened(array.type))


def _widened(kind: pa.DataType) -> pa.DataType:
    return pa.list_(_widened(kind.value_type)) if pa.types.is_nested(kind) else pa.int64()


class TokenSpan(NamedTuple):
    """A range of tokens. `end` is the first that is not in it."""

    start: int
    end: int


class CharSpan(NamedTuple):
    """A range of characters in a text. `end` is exclusive."""

    start: int
    end: int


class BatchEncoding(TokenizerColumns):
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
        >>> encoding.char_to_token(4), encoding.char_to_word(4)
        (2, 1)
        >>> encoding.token_to_word(6), encoding.token_to_sequence(6)
        (0, 1)
        >>> encoding.word_to_tokens(0, sequence_index=1), encoding.word_to_chars(1)
        (TokenSpan(start=5, end=8), CharSpan(start=3, end=8))
        >>> encoding.copy().word_ids() == encoding.word_ids()
        True
    """

    is_fast = True

    def __init__(self, columns: Any = (), details: Details | None = None) -> None:
        super().__init__(columns)
        self._details = details

    def __reduce__(self) -> tuple[Any, ...]:
        # Making the details now is cheaper than sending the tokenizer along with every batch.
        details = self._details and {name: self._details[name] for name in DETAILS}
        return BatchEncoding, (dict(self), details)

    def __copy__(self) -> Self:
        return type(self)(dict(self), self._details)

    def copy(self) -> Self:
        """Return a new encoding with the same columns and methods. The lists are shared."""
        return copy(self)

    def to(self, device: Any, *, non_blocking: bool = False) -> Self:
        """Move the PyTorch tensors to a device, in place, and return this encoding.

        Args:
            device, non_blocking: As in `torch.Tensor.to`. A dtype applies only to floats.

        Example:
            >>> tok = Tokenizer.from_pretrained("fixtures/wordpiece")
            >>> tok("It works.", return_tensors="pt").to("cpu")["input_ids"].device
            device(type='cpu')
        """
        for name, column in self.items():
            if hasattr(column, "to"):
                moved = column.to(device, non_blocking=non_blocking)
                is_cast = moved.dtype != column.dtype and not column.is_floating_point()
                self[name] = column.to(moved.device) if is_cast else moved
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

    def token_to_sequence(
        self, batch_or_token_index: int, token_index: int | None = None
    ) -> int | None:
        """Return which text a token comes from, 0 or 1, or None if it comes from neither.

        Args:
            batch_or_token_index, token_index: As in `token_to_chars`.
        """
        return self._of_token("sequence_ids", batch_or_token_index, token_index)

    def token_to_word(
        self, batch_or_token_index: int, token_index: int | None = None
    ) -> int | None:
        """Return the number of a token's word, or None if it comes from no text.

        Args:
            batch_or_token_index, token_index: As in `token_to_chars`.
        """
        return self._of_token("word_ids", batch_or_token_index, token_index)

    def char_to_word(
        self, batch_or_char_index: int, char_index: int | None = None, sequence_index: int = 0
    ) -> int | None:
        """Return the number of the word that covers a character, or None if none does.

        Args:
            batch_or_char_index, char_index, sequence_index: As in `char_to_token`.
        """
        row, position = _row_and_index(batch_or_char_index, char_index)
        token = self.char_to_token(row, position, sequence_index)
        return None if token is None else self.token_to_word(row, token)

    def word_to_tokens(
        self, batch_or_word_index: int, word_index: int | None = None, sequence_index: int = 0
    ) -> TokenSpan | None:
        """Return the start and end of a word's tokens, or None if the row has none of them.

        Args:
            batch_or_word_index: The row, if `word_index` is given. Otherwise the word's number in
                the first row.
            word_index: The word's number in that row's text.
            sequence_index: Which text of a pair the word is in, 0 or 1.
        """
        row, word = _row_and_index(batch_or_word_index, word_index)
        owners = zip(self._row("word_ids", row), self._row("sequence_ids", row), strict=True)
        tokens = [token for token, owner in enumerate(owners) if owner == (word, sequence_index)]
        return TokenSpan(tokens[0], tokens[-1] + 1) if tokens else None

    def word_to_chars(
        self, batch_or_word_index: int, word_index: int | None = None, sequence_index: int = 0
    ) -> CharSpan | None:
        """Return a word's start and end in its text, or None if the row has no token of it.

        Args:
            batch_or_word_index, word_index, sequence_index: As in `word_to_tokens`.
        """
        row, word = _row_and_index(batch_or_word_index, word_index)
        if (tokens := self.word_to_tokens(row, word, sequence_index)) is None:
            return None
        offsets = self._row("offset_mapping", row)
        return CharSpan(offsets[tokens.start][0], offsets[tokens.end - 1][1])

    def _of_token(self, name: str, first: int, second: int | None) -> int | None:
        row, token = _row_and_index(first, second)
        values: list[int | None] = self._row(name, row)
        return values[token] if token < len(values) else None

    def _row(self, name: str, index: int) -> list[Any]:
        """One row of one of the details, such as "word_ids"."""
        if self._details is None:
            raise ArrowtokError(f"Only the result of calling a tokenizer on text has {name}.")
        return self._details[name][index]


def _row_and_index(first: int, second: int | None) -> tuple[int, int]:
    """Read transformers' two forms of arguments: an index in row 0, or a row and an index."""
    return (0, first) if second is None else (first, second)
