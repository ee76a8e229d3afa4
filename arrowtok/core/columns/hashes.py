"""A 128-bit hash of each value of a column. Job folders store them, so they may never change.

A hash follows the value and not its Arrow type: 7 has that of "7", whatever the integer's width.
"""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arrowtok.core.columns.buffers import bounds_from, valid_rows
from arrowtok.core.columns.list_arrays import row_lengths
from arrowtok.core.columns.nested import is_list_type
from arrowtok.core.columns.text import text_buffers
from arrowtok.errors import ArrowtokError
from arrowtok.kernels.batch.murmur import hash_ranges
from arrowtok.kernels.runtime.types import Positions

_BINARY = (pa.types.is_binary, pa.types.is_large_binary, pa.types.is_fixed_size_binary)


def value_hashes(array: pa.Array) -> Positions:
    """Two words for each value. Those of a null are -1."""
    hashes = _hashes(array)
    if (valid := valid_rows(array)) is not None:
        hashes[~valid] = -1
    return hashes


def hashes_of_rows(words: NDArray[Any]) -> Positions:
    """The hash of each row of a matrix."""
    return _of_runs(words, np.ones(len(words), np.int64))


def _hashes(array: pa.Array) -> Positions:
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        return _hashes(array.storage)
    if pa.types.is_dictionary(kind):
        return _hashes(array.dictionary_decode())
    if pa.types.is_struct(kind):
        return _of_fields(array)
    if is_list_type(kind):
        return _of_lists(array)
    try:
        wide = pa.large_binary() if any(test(kind) for test in _BINARY) else pa.large_string()
        return _of_ranges(*text_buffers(array.cast(wide).view(pa.large_string())))
    except pa.ArrowNotImplementedError:
        raise ArrowtokError(f"Values of the type {kind} cannot be compared.") from None


def _of_fields(structs: pa.StructArray) -> Positions:
    """Neither the order of the fields counts, nor a null one, since both vary from file to file."""
    total = np.zeros((len(structs), 2), np.int64)
    names = value_hashes(pa.array([field.name for field in structs.type], pa.string()))
    for name, values in zip(names, structs.flatten(), strict=True):
        total += hashes_of_rows(_hashes(values) ^ name) * np.array(values.is_valid())[:, None]
    return hashes_of_rows(total)


def _of_lists(lists: pa.Array) -> Positions:
    lengths = row_lengths(lists)
    items = lists.flatten() if lengths.any() else pa.nulls(0)
    if not pa.types.is_integer(items.type):
        return _of_runs(value_hashes(items), lengths)
    ids = items.cast(pa.int64(), safe=False).fill_null(np.iinfo(np.int64).min)
    return _of_runs(np.array(ids)[:, None], lengths)


def _of_runs(words: NDArray[Any], lengths: Positions) -> Positions:
    """The hash of each run of so many rows of a matrix."""
    bounds = bounds_from(lengths) * words.shape[1] * words.itemsize
    return _of_ranges(words.ravel().view(np.uint8), bounds[:-1], bounds[1:])


def _of_ranges(data: NDArray[np.uint8], starts: Positions, ends: Positions) -> Positions:
    out = np.empty((len(starts), 2), np.int64)
    hash_ranges(data, starts, ends, out)
    return out
