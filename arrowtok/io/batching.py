"""Cutting and joining record batches, above all to about one size in bytes."""

import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowtok.core.columns.buffers import bounds_from
from arrowtok.core.columns.sizes import byte_size
from arrowtok.kernels.runtime.types import Flags, Positions

# The size of the batches that steps are given, and of the row groups that are written.
BATCH_BYTES = 4 << 20

_OFFSET_BYTES = 4
_BYTE_STRINGS = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())
_VIEWS = (pa.string_view(), pa.binary_view())


def split(batch: pa.RecordBatch, sizes: Positions) -> Iterator[tuple[pa.RecordBatch, int]]:
    """Slices of at most `BATCH_BYTES`, or of one larger row, each with its size."""
    for start, stop in runs_within(sizes, BATCH_BYTES):
        yield batch.slice(start, stop - start), int(sizes[start:stop].sum())


def runs_within(sizes: Positions, budget: int) -> Iterator[tuple[int, int]]:
    """Ranges of rows whose sizes add up to no more than the budget, or else single rows."""
    bounds, start = bounds_from(sizes), 0
    while start < len(sizes):
        stop = max(int(bounds.searchsorted(bounds[start] + budget, "right")) - 1, start + 1)
        yield start, stop
        start = stop


def join(slices: Iterable[tuple[pa.RecordBatch, int]]) -> Iterator[pa.RecordBatch]:
    """Join neighbours while together they come to little more than `BATCH_BYTES`."""
    held: list[pa.RecordBatch] = []
    total = 0
    for batch, size in slices:
        if held and total + size > BATCH_BYTES * 5 // 4:
            yield concatenate(held)
            held, total = [], 0
        held.append(batch)
        total += size
    if held:
        yield concatenate(held)


def concatenate(batches: list[pa.RecordBatch]) -> pa.RecordBatch:
    return batches[0] if len(batches) == 1 else pa.concat_batches(batches)


class Gatherer:
    """Stands before an Arrow `writer`, and gives `write` a table once it has `size` bytes."""

    def __init__(self, writer: Any, size: int, write: Callable[[pa.Table], None]) -> None:
        self._writer, self._size, self._write = writer, size, write
        self._held: list[pa.RecordBatch] = []
        self._held_bytes = 0

    def write(self, batch: pa.RecordBatch) -> None:
        self._held.append(batch)
        self._held_bytes += byte_size(batch)
        if self._held_bytes >= self._size:
            self._release()

    def close(self) -> None:
        with self._writer:
            self._release()

    def _release(self) -> None:
        if self._held:
            self._held_bytes = 0
            self._write(pa.Table.from_batches(drained(self._held)))


def drained(held: list[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """The batches of a list, each of which leaves it, so that its memory can go."""
    held.reverse()
    while held:
        yield held.pop()


def first_batches(batches: Iterator[pa.RecordBatch], rows: int | None) -> Iterator[pa.RecordBatch]:
    """No more than so many rows, if that is a number. No batch is read in vain."""
    left = sys.maxsize if rows is None else rows
    while left > 0 and (batch := next(batches, None)) is not None:
        yield batch if len(batch) <= left else batch.slice(0, left)
        left -= len(batch)


def filtered(batch: pa.RecordBatch, keep: Flags) -> pa.RecordBatch:
    try:
        return batch.filter(keep)
    except pa.ArrowNotImplementedError:  # Arrow cannot filter views.
        edges = np.flatnonzero(np.diff(keep, prepend=False, append=False)).reshape(-1, 2)
        runs = [batch.slice(start, end - start) for start, end in edges]
        return pa.concat_batches(runs or [batch.slice(0, 0)])


def to_ipc(batch: pa.RecordBatch) -> bytes:
    """A batch as a whole Arrow stream, which has its schema and its dictionaries too."""
    with pa.ipc.new_stream(sink := pa.BufferOutputStream(), batch.schema) as writer:
        writer.write_batch(batch)
    return bytes(sink.getvalue())


def row_bytes(batch: pa.RecordBatch) -> Positions:
    """The size of each row with its dictionaries spelled out, however it is laid out in memory."""
    sizes = np.ones(batch.num_rows, np.int64)
    for column in batch.columns:
        sizes += _value_bytes(column)
    return sizes


def _value_bytes(array: pa.Array) -> Positions | int:
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        return _value_bytes(array.storage)
    if kind in _VIEWS:
        # Each view is four 32-bit words, of which the first is its length.
        words = np.frombuffer(array.buffers()[1], np.int32, 4 * (array.offset + len(array)))
        return _lengths(pc.if_else(array.is_valid(), words[4 * array.offset :: 4], 0))
    if kind in _BYTE_STRINGS:
        return _lengths(pc.binary_length(array))
    if pa.types.is_dictionary(kind):
        entries = _each_value_bytes(array.dictionary)
        return _lengths(pa.array(entries).take(array.indices))
    if pa.types.is_struct(kind):
        return sum(_value_bytes(child) for child in array.flatten())
    if pa.types.is_map(kind):
        return _value_bytes(array.cast(pa.list_(kind.field(0))))
    if isinstance(array, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray):
        return _list_bytes(array)
    return max(kind.bit_width // 8, 1) if pa.types.is_primitive(kind) else 16


def _each_value_bytes(array: pa.Array) -> Positions:
    return np.zeros(len(array), np.int64) + _value_bytes(array)


def _list_bytes(array: pa.Array) -> Positions:
    counts = _lengths(pc.list_value_length(array)) - _OFFSET_BYTES
    # Arrow cannot flatten lists without items if their type holds an extension, such as JSON text.
    items = _value_bytes(array.flatten()) if counts.any() else 0
    if isinstance(items, int):
        return counts * items + _OFFSET_BYTES
    return np.diff(bounds_from(items)[bounds_from(counts)]) + _OFFSET_BYTES


def _lengths(lengths: pa.Array) -> Positions:
    filled = lengths.fill_null(0) if lengths.null_count else lengths
    return np.add(filled.to_numpy(), _OFFSET_BYTES, dtype=np.int64)  # type: ignore[no-any-return]
