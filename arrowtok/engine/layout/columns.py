"""The output columns, one function each."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from arrowtok.core.columns.buffers import number_array
from arrowtok.core.columns.tokens import TokenColumns
from arrowtok.core.template import Slot, Special
from arrowtok.engine.layout.rows import OutputRows
from arrowtok.kernels.batch.rows import trim_offsets
from arrowtok.kernels.runtime.types import Flags, Ids

_NONE = -1


def _input_ids(rows: OutputRows, tokens: TokenColumns) -> pa.Array:
    pad = rows.layout.padding.id if rows.layout.padding else 0
    return rows.as_lists(number_array(rows.copied(tokens.ids, lambda item: item.id, pad)))


def _token_type_ids(rows: OutputRows, tokens: TokenColumns) -> pa.Array:
    pad = rows.layout.padding.type_id if rows.layout.padding else 0
    return rows.as_lists(number_array(rows.constant(np.int8, lambda item: item.type_id, pad)))


def _attention_mask(rows: OutputRows, tokens: TokenColumns) -> pa.Array:
    return rows.as_lists(number_array(rows.constant(np.int8, lambda item: 1, 0)))


def _special_tokens_mask(rows: OutputRows, tokens: TokenColumns) -> pa.Array:
    mask = rows.constant(np.int8, lambda item: isinstance(item, Special), 1)
    return rows.as_lists(number_array(mask))


def _offset_mapping(rows: OutputRows, tokens: TokenColumns) -> pa.Array:
    offsets = _pairs(rows, tokens.offsets)
    if rows.layout.trims:
        spaces = _pairs(rows, tokens.spaces)
        is_first = _first_of_each_text(rows)
        for trim in rows.layout.trims:
            trim_offsets(offsets, spaces, is_first, trim.add_prefix_space)
    return rows.as_lists(pa.FixedSizeListArray.from_arrays(number_array(offsets.ravel()), 2))


def _pairs(rows: OutputRows, pairs: Ids | None) -> Ids:
    """Lay out a column that has two numbers for each token, with (0, 0) for the rest."""
    assert pairs is not None
    # A pair of int32 moves as one int64.
    moved = rows.copied(pairs.ravel().view(np.int64), lambda item: 0, 0)
    return moved.view(np.int32).reshape(-1, 2)


def _first_of_each_text(rows: OutputRows) -> Flags:
    """Which output positions start a text or a row. There is a spare entry at the end."""
    texts = _sequence_numbers(rows)
    is_first = np.ones(len(texts) + 1, np.bool_)
    np.not_equal(texts[1:], texts[:-1], out=is_first[1:-1])
    is_first[rows.bounds] = True
    return is_first


def _word_ids(rows: OutputRows, tokens: TokenColumns) -> pa.Array:
    assert tokens.word_ids is not None
    words = rows.copied(tokens.word_ids, lambda item: _NONE, _NONE)
    return rows.as_lists(number_array(words, words != _NONE))


def _sequence_numbers(rows: OutputRows) -> Ids:
    """For each output position, the text that it is from (0 or 1), or `_NONE`."""
    return rows.constant(
        np.int8, lambda item: item.sequence if isinstance(item, Slot) else _NONE, _NONE
    )


def _sequence_ids(rows: OutputRows, tokens: TokenColumns) -> pa.Array:
    texts = _sequence_numbers(rows)
    return rows.as_lists(number_array(texts, texts != _NONE))


def _position_ids(rows: OutputRows, tokens: TokenColumns) -> pa.Array:
    return rows.as_lists(number_array(rows.positions()))


def _length(rows: OutputRows, tokens: TokenColumns) -> pa.Array:
    return number_array((rows.lengths + rows.pads).astype(np.int32), rows.valid)


# "overflow_to_sample_mapping" is not here: it also counts rows that layout never sees.
COLUMN_MAKERS: dict[str, Callable[[OutputRows, TokenColumns], pa.Array]] = {
    "input_ids": _input_ids,
    "token_type_ids": _token_type_ids,
    "attention_mask": _attention_mask,
    "special_tokens_mask": _special_tokens_mask,
    "offset_mapping": _offset_mapping,
    "word_ids": _word_ids,
    "sequence_ids": _sequence_ids,
    "position_ids": _position_ids,
    "length": _length,
}
