"""The texts of one call, checked, with the `nulls` policy applied."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowtok.core.columns.buffers import bounds_from, valid_rows
from arrowtok.core.columns.text import is_text_type, text_array
from arrowtok.engine.layout.options import EncodeOptions
from arrowtok.errors import ArrowtokError, RowError
from arrowtok.kernels.runtime.types import Flags, Positions

# The place of a fault in the second text of a pair. Steps swap it for the column's name.
SECOND_TEXT = "text_pair"


class Text(NamedTuple):
    """One string for each row or, if rows come as words, `strings[words[i]:words[i + 1]]`."""

    strings: pa.LargeStringArray
    words: Positions | None = None

    def row_of(self, string: int) -> int:
        return string if self.words is None else int(self.words.searchsorted(string, "right")) - 1


class Inputs(NamedTuple):
    texts: list[Text]
    # The caller's number for each row, where some were dropped.
    kept: Positions | None
    # False for rows whose output is null.
    valid: Flags | None
    null_rows: int

    @contextmanager
    def numbering_faults(self) -> Iterator[None]:
        """Give a fault the row number that the caller knows."""
        try:
            yield
        except RowError as error:
            row = error.row if self.kept is None else int(self.kept[error.row])
            raise error.relocated(row=row) from None


def read_inputs(first: Any, second: Any, options: EncodeOptions) -> Inputs:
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
        return Inputs(list(map(_flatten, arrays)), None, None, 0)
    return _without_nulls(arrays, np.logical_and.reduce(masks), options)


def _without_nulls(arrays: list[pa.Array], valid: Flags, options: EncodeOptions) -> Inputs:
    count = int((~valid).sum())
    if options.nulls == "error":
        row = int(valid.argmin())
        cause = "the text is null. Pass nulls='keep', 'empty' or 'drop' to allow that."
        raise RowError(row, cause, SECOND_TEXT if arrays[0][row].is_valid else "")
    if options.nulls == "empty":
        return Inputs(list(map(_flatten, arrays)), None, None, count)
    if options.nulls == "drop":
        texts = [_flatten(array.filter(valid)) for array in arrays]
        return Inputs(texts, np.flatnonzero(valid), None, count)
    blanked = pa.array(np.arange(len(valid)), mask=~valid)
    return Inputs([_flatten(array.take(blanked)) for array in arrays], None, valid, count)


def _flatten(array: pa.Array) -> Text:
    if not pa.types.is_large_list(array.type):
        return Text(array)
    return Text(array.flatten(), bounds_from(pc.list_value_length(array).fill_null(0).to_numpy()))


def _word_lists(rows: Any) -> pa.LargeListArray:
    if isinstance(rows, pa.Array | pa.ChunkedArray):
        if not pa.types.is_null(rows.type) and not _is_list_of_text(rows.type):
            raise ArrowtokError(f"is_split_into_words needs lists of strings, not {rows.type}.")
        rows = rows.cast(pa.large_list(pa.large_string()))
        rows = rows.combine_chunks() if isinstance(rows, pa.ChunkedArray) else rows
        words, lengths = rows.flatten(), pc.list_value_length(rows).fill_null(0).to_numpy()
        nulls = rows.is_null()
    else:
        words, lengths = _python_words(rows)
        nulls = pa.array([row is None for row in rows], pa.bool_())
    text = Text(words, bounds_from(lengths))
    try:
        strings = text_array(words)
        if (valid := valid_rows(strings)) is not None:
            raise RowError(int(valid.argmin()), "a word is null.")
    except RowError as error:
        raise error.relocated(row=text.row_of(error.row)) from None
    return pa.LargeListArray.from_arrays(text.words, strings, mask=nulls)


def _is_list_of_text(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType) and is_text_type(
        kind.value_type
    )


def _python_words(rows: Any) -> tuple[list[Any], Positions]:
    for number, row in enumerate(rows):
        if row is not None and not isinstance(row, list | tuple | np.ndarray):
            raise RowError(number, f"is_split_into_words needs a list, not {type(row).__name__}.")
    lists = [() if row is None else row for row in rows]
    return [word for row in lists for word in row], np.array(list(map(len, lists)), np.int64)
