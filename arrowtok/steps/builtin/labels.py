"""Columns that are worked out from the token columns."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from arrowtok.core.columns.buffers import bounds_from, list_array, number_array, valid_rows
from arrowtok.core.columns.list_arrays import IGNORED, numbers, row_lengths
from arrowtok.core.columns.nested import is_list_type
from arrowtok.core.columns.text import is_text_type, require_column
from arrowtok.errors import ArrowtokError, RowError
from arrowtok.kernels.batch.labels import overlap_spans
from arrowtok.kernels.runtime.types import Flags, Ids, Positions


def require_lists(schema: pa.Schema, name: str, of: str) -> None:
    """Raise unless column `name` holds lists of `of`, which is "words" or "integers"."""
    kind = require_column(schema, name)
    item = kind.value_type if is_list_type(kind) else kind if pa.types.is_null(kind) else None
    fits = is_text_type if of == "words" else pa.types.is_integer
    if item is None or not (pa.types.is_null(item) or fits(item)):
        raise ArrowtokError(f"Column {name!r} holds {kind}, not lists of {of}.")


def trained_where(ids: pa.ListArray, trained: Flags) -> pa.ListArray:
    """The `labels` column: the ids where `trained` is true, and -100 elsewhere."""
    labels = np.where(trained, numbers(ids.flatten()), np.int32(IGNORED))
    return _in_rows_of(ids, number_array(labels))


def flat_offsets(offset_mapping: pa.ListArray) -> Ids:
    """All tokens' offsets, as one array of (start, end)."""
    return numbers(offset_mapping.flatten().flatten()).reshape(-1, 2)


def in_spans(
    offset_mapping: pa.ListArray, spans: Positions, counts: Positions, *, trimmed: bool
) -> Flags:
    """Which flat tokens overlap a range of characters. Row `i` has `counts[i]` of the `spans`."""
    offsets = flat_offsets(offset_mapping)
    flags = np.empty(len(offsets), np.bool_)
    bounds = bounds_from(row_lengths(offset_mapping))
    # SentencePiece gives a character to the last of its tokens, and the others empty ranges.
    overlap_spans(offsets, bounds, spans, bounds_from(counts), not trimmed, flags)
    return flags


def unprefixed_offsets(columns: Mapping[str, pa.Array], prefix: int) -> pa.ListArray:
    """The offsets without a `text_prefix` of `prefix` characters. Its tokens get (0, 0)."""
    lists = columns["offset_mapping"]
    is_first = np.asarray(columns["sequence_ids"].flatten().fill_null(1)) == 0
    offsets = np.maximum(flat_offsets(lists) - (is_first * np.int32(prefix))[:, None], 0)
    pairs = pa.FixedSizeListArray.from_arrays(number_array(offsets.ravel()), 2)
    return _in_rows_of(lists, pairs)


def word_labels(
    word_ids: pa.ListArray, rows: Positions | None, words: pa.Array, labels: pa.Array
) -> pa.ListArray:
    """The `labels` column with each word's label at its first token in each output row.

    Other tokens, and words with a null label, get -100.
    """
    words, labels = (_as_lists(each) for each in (words, labels))
    given, wanted = row_lengths(labels), row_lengths(words)
    if len(uneven := np.flatnonzero((given != wanted) & np.asarray(words.is_valid()))):
        row = int(uneven[0])
        raise RowError(row, f"there are {given[row]} labels for {wanted[row]} words.")
    try:
        values = numbers(labels.flatten().cast(pa.int32()).fill_null(IGNORED))
    except pa.ArrowInvalid as error:
        raise ArrowtokError(f"Word labels must fit 32 bits: {error}") from None
    firsts = bounds_from(given)[:-1]
    lengths = row_lengths(word_ids)
    numbered = np.asarray(word_ids.flatten().fill_null(-1))
    starts_word = np.diff(numbered, prepend=-1) != 0
    starts_word[bounds_from(lengths)[:-1][lengths > 0]] = True
    starts_word &= numbered >= 0
    places = numbered + (firsts if rows is None else firsts[rows]).repeat(lengths)
    aligned = np.full(len(numbered), IGNORED, np.int32)
    aligned[starts_word] = values[places[starts_word]]
    return _in_rows_of(word_ids, number_array(aligned))


def _in_rows_of(lists: pa.ListArray, values: pa.Array) -> pa.ListArray:
    """Other flat values, divided into the same rows as `lists`."""
    return list_array(values, bounds_from(row_lengths(lists)), valid_rows(lists))


def _as_lists(column: pa.Array) -> pa.Array:
    return column.cast(pa.list_(pa.null())) if pa.types.is_null(column.type) else column
