"""Allocating flat memory, and sharing it between NumPy and Arrow without a copy."""

import mmap
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

from arrowtok.errors import ArrowtokError
from arrowtok.kernels.runtime.types import Bytes, Flags, Positions

MAX_OFFSET = 2**31 - 1
_POOLED_FROM_ITEMS = 1 << 14

# Cached, because building a type is a noticeable part of a call on a few short rows.
_arrow_type = cache(pa.from_numpy_dtype)


class _WritableView:
    """Presents read-only memory as writable, or Numba would compile each kernel twice."""

    def __init__(self, buffer: pa.Buffer, dtype: np.dtype[Any]) -> None:
        self.keep_alive = buffer
        self.__array_interface__ = {
            "data": (buffer.address, False),
            "shape": (buffer.size // dtype.itemsize,),
            "typestr": dtype.str,
            "version": 3,
        }


def view(buffer: pa.Buffer | None, dtype: DTypeLike) -> NDArray[Any]:
    """A whole Arrow buffer as a NumPy array. It claims to be writable, but must only be read."""
    if buffer is None or buffer.size == 0:
        return np.empty(0, dtype)
    if buffer.is_mutable:
        return np.frombuffer(buffer, dtype, buffer.size // np.dtype(dtype).itemsize)
    return np.asarray(_WritableView(buffer, np.dtype(dtype)))


def integers_in(array: pa.Array) -> NDArray[Any]:
    """A `view` of integers without nulls. Unlike `to_numpy`, it does not import pandas."""
    return view(array.buffers()[1], str(array.type))[array.offset : array.offset + len(array)]


def allocate(count: int, dtype: DTypeLike) -> NDArray[Any]:
    """Like `np.empty`, but large arrays come from Arrow's pool, which reuses its pages."""
    if count < _POOLED_FROM_ITEMS:
        return np.empty(count, dtype)
    return np.frombuffer(pa.allocate_buffer(int(count) * np.dtype(dtype).itemsize), dtype)


def zeroed_pages(count: int, dtype: DTypeLike) -> NDArray[Any]:
    """Like `np.zeros`, for large tables: page-aligned, lazily backed, and returned to the OS."""
    pages = mmap.mmap(-1, max(int(count), 1) * np.dtype(dtype).itemsize, access=mmap.ACCESS_COPY)
    with suppress(AttributeError, OSError):  # Only Linux has huge pages, and not every build.
        pages.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(pages, dtype, count)


def bounds_from(lengths: NDArray[Any]) -> Positions:
    """Where runs of these lengths start when laid end to end, and where the last one ends."""
    bounds = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, dtype=np.int64, out=bounds[1:])
    return bounds


def narrow_offsets(bounds: Positions, unit: str) -> pa.Buffer:
    """`bounds` as Arrow's 32-bit offsets. If they do not fit, an error that counts in `unit`."""
    if bounds[-1] > MAX_OFFSET:
        raise ArrowtokError(
            f"One Arrow array holds at most {MAX_OFFSET:,} {unit}, and this batch needs "
            f"{bounds[-1]:,}. Pass fewer rows at a time, or use arrowtok.stream."
        )
    return pa.py_buffer(bounds.astype(np.int32))


def validity_bitmap(valid: Flags | None) -> pa.Buffer | None:
    return None if valid is None else pa.py_buffer(np.packbits(valid, bitorder="little"))


def number_array(values: NDArray[Any], valid: Flags | None = None) -> pa.Array:
    buffers = [validity_bitmap(valid), pa.py_buffer(values)]
    return pa.Array.from_buffers(_arrow_type(values.dtype), len(values), buffers)


def string_array(data: Bytes, bounds: Positions, valid: Flags | None = None) -> pa.StringArray:
    buffers = [validity_bitmap(valid), narrow_offsets(bounds, "bytes"), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.string(), len(bounds) - 1, buffers)


def list_array(values: pa.Array, bounds: Positions, valid: Flags | None = None) -> pa.ListArray:
    """Row `i` is `values[bounds[i]:bounds[i + 1]]`, or null where `valid` is false."""
    buffers = [validity_bitmap(valid), narrow_offsets(bounds, "list items")]
    return pa.Array.from_buffers(pa.list_(values.type), len(bounds) - 1, buffers, children=[values])


def valid_rows(array: pa.Array) -> Flags | None:
    """Which rows are not null, or None when all are."""
    if not array.null_count:
        return None
    valid: Flags = array.is_valid().to_numpy(zero_copy_only=False)
    return valid
