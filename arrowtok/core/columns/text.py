"""Reading a user's text, in any form, into one validated `large_string` array."""

import sys
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from arrowtok.core.columns.buffers import bounds_from, view
from arrowtok.errors import ArrowtokError, RowError
from arrowtok.kernels.runtime.types import Bytes, Positions
from arrowtok.kernels.text.validation import TAIL_BYTES, is_valid_utf8

Texts: TypeAlias = pa.Array | pa.ChunkedArray | Sequence[str | None]

_TEXT_TYPES = {kind.id for kind in (pa.string(), pa.large_string(), pa.string_view(), pa.null())}
# Up to so many characters are joined in Python far sooner than pandas is imported.
_FEW_CHARACTERS = 1 << 16


def is_text_type(kind: pa.DataType) -> bool:
    """Whether a column of this type can be read as text. One of all nulls can."""
    if pa.types.is_dictionary(kind):
        return is_text_type(kind.value_type)
    return kind.id in _TEXT_TYPES


def require_column(schema: pa.Schema, name: str) -> pa.DataType:
    """The type of column `name`. It is an error unless exactly one column has that name."""
    if name not in schema.names:
        raise ArrowtokError(f"There is no column {name!r}. {_list_columns(schema)}")
    if schema.names.count(name) > 1:
        raise ArrowtokError(f"More than one column is called {name!r}. {_list_columns(schema)}")
    return schema.field(name).type


def require_text_column(schema: pa.Schema, name: str) -> None:
    if not is_text_type(kind := require_column(schema, name)):
        raise ArrowtokError(f"Column {name!r} holds {kind}, not text. {_list_columns(schema)}")


def text_array(texts: Texts) -> pa.LargeStringArray:
    """`texts` as one array. Nulls stay; anything else that is not valid text is an error."""
    if not isinstance(texts, pa.Array | pa.ChunkedArray):
        return _from_python(texts)
    if not is_text_type(texts.type):
        raise ArrowtokError(f"Expected text, not {texts.type}.")
    if pa.types.is_dictionary(texts.type):
        # Widen the values first: spelled out, they may pass what 32-bit offsets can hold.
        texts = texts.cast(pa.dictionary(texts.type.index_type, pa.large_string()))
    array = texts if texts.type == pa.large_string() else texts.cast(pa.large_string())
    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    _require_utf8(array)
    return array


def text_buffers(array: pa.LargeStringArray) -> tuple[Bytes, Positions, Positions]:
    """The bytes of `array`, and where each row starts and ends in them. Null rows are empty."""
    if not len(array):
        return np.empty(0, np.uint8), np.empty(0, np.int64), np.empty(0, np.int64)
    if array.null_count:
        array = array.fill_null("")  # Arrow allows a null row to cover bytes.
    _, offsets, data = array.buffers()
    bounds = view(offsets, np.int64)[array.offset : array.offset + len(array) + 1]
    first = bounds.item(0)
    if first:
        bounds = bounds - first
    return view(data, np.uint8)[first : first + bounds.item(-1)], bounds[:-1], bounds[1:]


def end_to_end(texts: Collection[str]) -> tuple[Bytes, Positions]:
    """The UTF-8 of `texts` in one buffer, and their bounds in it."""
    data = np.frombuffer(bytearray("".join(texts), "utf-8"), np.uint8)
    bounds = bounds_from(np.fromiter(map(len, texts), np.int64, len(texts)))
    if len(data) > bounds[-1]:  # From characters to bytes.
        bounds = np.append(np.flatnonzero(data & 0xC0 != 0x80), len(data))[bounds]
    return data, bounds


def large_strings(data: Bytes, bounds: Positions) -> pa.LargeStringArray:
    """An array of ranges that are valid UTF-8. Unlike `pa.array`, it does not import pandas."""
    buffers = [None, pa.py_buffer(bounds), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_string(), len(bounds) - 1, buffers)


def _list_columns(schema: pa.Schema) -> str:
    columns = ", ".join(f"{field.name!r} ({field.type})" for field in schema)
    return f"The columns are: {columns or 'none'}."


def _from_python(texts: Any) -> pa.LargeStringArray:
    if isinstance(texts, str | bytes | dict) or not hasattr(texts, "__len__"):
        raise ArrowtokError(
            f"Expected a list or Arrow array of strings, not {type(texts).__name__}."
        )
    rows = texts if isinstance(texts, list) else list(texts)
    for row, text in enumerate(rows):
        if text is not None and not isinstance(text, str):
            raise RowError(row, f"expected a string, not {type(text).__name__}.")
    if "pandas" not in sys.modules and None not in rows and sum(map(len, rows)) <= _FEW_CHARACTERS:
        with suppress(UnicodeEncodeError):  # The row is found below.
            return large_strings(*end_to_end(rows))
    try:
        return pa.array(rows, pa.large_string())
    except UnicodeEncodeError as error:
        cause = f"character {error.start} is a lone surrogate, which UTF-8 cannot hold."
        raise RowError(rows.index(error.object), cause) from None


def _require_utf8(array: pa.LargeStringArray) -> None:
    """Check `array` with the fast kernel, and only if that fails look for the row to blame."""
    try:
        array.validate()  # Checks that the buffers are large enough for the kernel.
        tail = np.zeros(TAIL_BYTES, np.uint8)
        if not array.null_count and is_valid_utf8(*text_buffers(array), tail):
            return
        rows = array.view(pa.large_binary())
        rows.validate(full=True)
    except pa.ArrowInvalid as invalid:
        raise ArrowtokError(f"The Arrow array is damaged: {invalid}") from None
    if array.null_count:
        _require_utf8(array.fill_null(""))
        return
    for row, raw in enumerate(rows):
        try:
            raw.as_py().decode()
        except UnicodeDecodeError as error:
            raise RowError(row, f"byte {error.start} is not valid UTF-8.") from None
