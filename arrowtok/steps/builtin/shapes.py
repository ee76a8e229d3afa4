"""Sorting a column of conversations by shape: by everything in them but their messages' texts."""

from collections.abc import Sequence
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowtok.core.columns.buffers import bounds_from
from arrowtok.core.columns.list_arrays import row_lengths, sums_by_row
from arrowtok.core.columns.text import text_array
from arrowtok.kernels.runtime.types import Flags, Positions
from arrowtok.steps.adapters.python_values import stored_objects

_STRINGS = (pa.string(), pa.large_string())
_LAST_SPACE = 0x3000
# The kind of a message that has no text, or more than names and numbers beside it.
_IRREGULAR = -1


class Shapes(NamedTuple):
    """Conversations as flat texts. Row `i` has those from `bounds[i]` to `bounds[i + 1]`."""

    # Without the whitespace at their ends, which is part of the shape.
    texts: pa.LargeStringArray
    bounds: Positions
    # The rows of each shape. Those with an irregular message are in none.
    groups: list[Positions]


def shapes_of(column: pa.Array, text_keys: Sequence[str], wanted: Flags) -> Shapes | None:
    """The shapes of the `wanted` rows. A text is under the first of `text_keys` that is there."""
    is_list = pa.types.is_list(column.type) or pa.types.is_large_list(column.type)
    if is_list and pa.types.is_struct(column.type.value_type):
        lengths, found = row_lengths(column), _from_structs(column.flatten(), text_keys)
    elif isinstance(column.type.value_type if is_list else column.type, pa.JsonType):
        rows = [row if isinstance(row, list) else [] for row in stored_objects(column)]
        lengths = np.fromiter(map(len, rows), np.int64, len(rows))
        found = _from_objects([*chain.from_iterable(rows)], text_keys)
    else:
        return None
    if found is None:
        return None
    whole, kinds = found
    texts, bounds = pc.utf8_trim(whole, _whitespace()), bounds_from(lengths)
    sizes = np.asarray(pc.binary_length(texts))
    is_regular = sums_by_row((kinds == _IRREGULAR) | (sizes == 0), lengths) == 0
    codes = np.column_stack([kinds, _blank_kinds(whole, sizes)]).astype(np.int32)
    # With each row's codes as one string of bytes, Arrow can number the distinct rows.
    buffers = [None, pa.py_buffer(bounds * 2 * codes.itemsize), pa.py_buffer(codes.ravel())]
    numbers = _numbered(pa.Array.from_buffers(pa.large_binary(), len(column), buffers))
    chosen = np.flatnonzero(wanted & is_regular & (lengths > 0))
    chosen = chosen[numbers[chosen].argsort(kind="stable")]
    groups = np.split(chosen, np.flatnonzero(np.diff(numbers[chosen])) + 1) if len(chosen) else []
    return Shapes(texts, bounds, groups)


def text_key(message: Any, text_keys: Sequence[str]) -> str | None:
    """The first of `text_keys` that `message` has."""
    return next((key for key in text_keys if key in message), None)


def _from_structs(
    messages: pa.StructArray, text_keys: Sequence[str]
) -> tuple[pa.Array, Positions] | None:
    """Each message's text, and a number for all the rest of it."""
    fields = dict(zip(messages.type.names, messages.flatten(), strict=True))
    key = text_key(fields, text_keys)
    if key is None or fields[key].type not in _STRINGS or len(fields) < messages.type.num_fields:
        return None
    texts = text_array(fields.pop(key))
    kinds, is_irregular = np.zeros(len(texts), np.int64), np.zeros(len(texts), np.bool_)
    for values in (each for each in fields.values() if each.null_count < len(each)):
        if values.type in _STRINGS or pa.types.is_integer(values.type):
            kinds = _numbered(pa.array(kinds * len(kinds) + _numbered(values)))
        else:
            is_irregular |= np.asarray(values.is_valid())
    kinds = np.where(is_irregular, _IRREGULAR, kinds)
    return texts.fill_null("") if texts.null_count else texts, kinds


def _from_objects(messages: list[Any], text_keys: Sequence[str]) -> tuple[pa.Array, Positions]:
    """The same, for messages that were JSON."""
    texts, kinds, numbers = [], [], dict[Any, int]()
    simple = {str, int, type(None)}
    for message in messages:
        key = text_key(message, text_keys) if type(message) is dict else None
        if key and type(message[key]) is str and simple.issuperset(map(type, message.values())):
            texts.append(message[key])
            kinds.append(numbers.setdefault((*(message | {key: ""}).items(),), len(numbers)))
        else:
            texts.append("")
            kinds.append(_IRREGULAR)
    return text_array(texts), np.array(kinds, np.int64)


def _blank_kinds(whole: pa.Array, trimmed_sizes: Positions) -> Positions:
    """A number for the whitespace at the ends of each text: 0 for none."""
    kinds, numbers = np.zeros(len(whole), np.int64), {("", ""): 0}
    chosen = np.flatnonzero(np.asarray(pc.binary_length(whole)) != trimmed_sizes)
    for at, text in zip(chosen, whole.take(chosen).to_pylist(), strict=True):
        ends = text[: len(text) - len(text.lstrip())], text[len(text.rstrip()) :]
        kinds[at] = numbers.setdefault(ends, len(numbers))
    return kinds


def _numbered(values: pa.Array) -> Positions:
    """A number for each distinct value, null included."""
    return np.asarray(values.dictionary_encode(null_encoding="encode").indices, np.int64)


@cache
def _whitespace() -> str:
    """What Python strips, and so templates do."""
    return "".join(filter(str.isspace, map(chr, range(_LAST_SPACE + 1))))
