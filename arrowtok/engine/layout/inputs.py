"""The texts of one call, checked, with the `nulls` policy applied."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowtok.core.columns.buffers import bounds_from, valid_rows
from arrowtok.core.columns.given_lists import read_rows
from arrowtok.core.columns.text import is_text_type, text_array
from arrowtok.engine.layout.options import EncodeOptions
from arrowtok.errors import ArrowtokError, RowError
from arrowtok.kernels.runtime.types import Flags, Positions

# How an error names the second text of a pair. Steps swap it for the column's name.
SECOND_TEXT = "text_pair"


class FlatTexts(NamedTuple):
    """The first or the second texts of a batch, as one array with a string for each row.

    If rows come as lists of words, row `i` is `strings[words[i]:words[i + 1]]`.
    """

    strings: pa.LargeStringArray
    words: Positions | None = None

    def row_of(self, string: int) -> int:
        return string if self.words is None else int(self.words.searchsorted(string, "right")) - 1


class CheckedTexts(NamedTuple):
    """A batch's first texts, and for pairs its second ones, with what became of null rows."""

    texts: list[FlatTexts]
    # The caller's number for each row, where some were dropped.
    kept: Positions | None
    # False for rows whose output is null.
    valid: Flags | None
    null_rows: int

    @contextmanager
    def original_row_numbers(self) -> Iterator[None]:
        """Make a `RowError` name the row as the caller numbers it, before nulls were dropped."""
        try:
            yield
        except RowError as error:
            row = error.row if self.kept is None else int(self.kept[error.row])
            raise error.relocated(row=row) from None


def read_inputs(first: Any, second: Any, options: EncodeOptions) -> CheckedTexts:
    """Check the texts of a call, and apply its `nulls` option. `second` is None but for pairs."""
    read = _word_lists if options.is_split_into_words else text_array
    arrays = [read(first)]
    if second is not None:
        try:
            arrays.append(read(second))
        except RowError as error:
            raise error.relocated(within=SECOND_TEXT) from None
        if len(arrays[0]) != len(arrays[1]):
            raise ArrowtokError(
                f"text has {len(arrays[0])} rows, but text_pair has {len(arrays[1])}."
            )
    masks = [mask for mask in map(valid_rows, arrays) if mask is not None]
    if not masks:
        return CheckedTexts(list(map(_flatten, arrays)), None, None, 0)
    return _without_nulls(arrays, np.logical_and.reduce(masks), options)


def _without_nulls(arrays: list[pa.Array], valid: Flags, options: EncodeOptions) -> CheckedTexts:
    count = int((~valid).sum())
    if options.nulls == "error":
        row = int(valid.argmin())
        cause = "the text is null. Pass nulls='keep', 'empty' or 'drop' to allow that."
        raise RowError(row, cause, SECOND_TEXT if arrays[0][row].is_valid else "")
    if options.nulls == "empty":
        return CheckedTexts(list(map(_flatten, arrays)), None, None, count)
    if options.nulls == "drop":
        texts = [_flatten(array.filter(valid)) for array in arrays]
        return CheckedTexts(texts, np.flatnonzero(valid), None, count)
    blanked = pa.array(np.arange(len(valid)), mask=~valid)
    return CheckedTexts([_flatten(array.take(blanked)) for array in arrays], None, valid, count)


def _flatten(array: pa.Array) -> FlatTexts:
    if not pa.types.is_large_list(array.type):
        return FlatTexts(array)
    lengths = pc.list_value_length(array).fill_null(0).to_numpy()
    return FlatTexts(array.flatten(), bounds_from(lengths))


def _word_lists(given: Any) -> pa.LargeListArray:
    """The rows of a call with `is_split_into_words`, as lists of valid text."""
    rows = read_rows(given, "words for is_split_into_words", is_text_type)
    try:
        words = text_array(rows.values)
        if (valid := valid_rows(words)) is not None:  # A dictionary's nulls only show now.
            raise RowError(int(valid.argmin()), "a word is null.")
    except RowError as error:
        raise error.relocated(row=rows.row_of(error.row)) from None
    nulls = None if rows.valid is None else pa.array(~rows.valid)
    return pa.LargeListArray.from_arrays(rows.bounds, words, mask=nulls)
