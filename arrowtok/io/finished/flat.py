"""Reading a flat file of ids, with its index if it has one."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arrowtok.core.columns.buffers import allocate, bounds_from, list_array, number_array, view
from arrowtok.errors import ArrowtokError
from arrowtok.io.finished.cache import cache
from arrowtok.io.finished.columns import FIRST, IDS
from arrowtok.io.finished.job import StoredFile
from arrowtok.io.finished.rows import Ranges, Rows, Targets, groups, spread
from arrowtok.kernels.batch.sampling import copy_ranges
from arrowtok.kernels.runtime.types import Positions

# How many ids, and how many entries of an index, one request to a remote file fetches.
PAGE_IDS, _PAGE_ENTRIES = 1 << 20, 1 << 16
_MEGATRON_HEADER_BYTES = 34


class Numbers:
    """An array in a file. A local one is mapped whole, and a remote one is fetched by pages."""

    def __init__(self, file: StoredFile, dtype: str, offset: int, count: int, page: int) -> None:
        self.file, self.dtype, self.count = file, np.dtype(dtype), count
        self._offset, self._is_mapped = offset, bool(file.folder.local)
        self._page_size = max(count, 1) if self._is_mapped else page

    def take(self, places: Positions) -> Positions:
        if self._is_mapped and len(places):
            return self._page(0)[places].astype(np.int64)
        values = np.empty(len(places), np.int64)
        for page, chosen in groups(places // self._page_size):
            values[chosen] = self._page(page)[places[chosen] % self._page_size]
        return values

    def copy(self, ranges: Ranges, out: NDArray[Any]) -> None:
        if self._is_mapped:
            copy_ranges(self._page(0), *ranges, out)
            return
        bounds = np.arange(0, self.count + self._page_size, self._page_size)
        for page, pieces in ranges.by_part(bounds):
            copy_ranges(self._page(page), *pieces, out)

    def _page(self, number: int) -> NDArray[Any]:
        def read() -> NDArray[Any]:
            first, width = number * self._page_size, self.dtype.itemsize
            count = min(self._page_size, self.count - first)
            return view(self.file.read(self._offset + first * width, count * width), self.dtype)

        return cache.get((self.file.key, number), read, mapped=self._is_mapped)


class FlatFile(Rows):
    """A file of ids. Entry `n` of its `index` is `scale` times the tokens before row `n + 1`."""

    def __init__(self, ids: Numbers, index: Numbers | None = None, scale: int = 1) -> None:
        self._ids, self._index, self._scale = ids, index, scale
        self.count, self.tokens = ids.file.record.rows, ids.count

    def take(self, rows: Positions, schema: pa.Schema) -> pa.RecordBatch:
        starts = self.starts(rows)
        if (lengths := self.starts(rows + 1) - starts).min() < 0:
            raise self._damaged()
        bounds, filled = bounds_from(lengths), np.flatnonzero(lengths)
        ids = allocate(bounds[-1], schema.field(IDS).type.value_type.to_pandas_dtype())
        if len(filled):
            self._ids.copy(Ranges(starts, lengths, bounds[:-1]).select(filled), ids)
        return pa.record_batch([list_array(number_array(ids), bounds)], schema=schema)

    def starts(self, rows: Positions) -> Positions:
        assert self._index is not None
        starts, inner = np.where(rows > 0, self.tokens, 0), (rows > 0) & (rows < self.count)
        starts[inner] = self._index.take(rows[inner] - 1) // self._scale
        if len(starts) and not 0 <= starts.min() <= starts.max() <= self.tokens:
            raise self._damaged()
        return starts

    def copy_tokens(self, ranges: Ranges, out: Targets) -> None:
        self._ids.copy(ranges, out[IDS])
        if FIRST in out:
            edges = np.concatenate([ranges.starts, ranges.starts + ranges.lengths])
            firsts, ends = self._rows_before(edges).reshape(2, -1)
            owners, rows = spread(firsts, ends - firsts)
            out[FIRST][self.starts(rows) + (ranges.targets - ranges.starts)[owners]] = True

    def _rows_before(self, tokens: Positions) -> Positions:
        """How many rows start before each token. `searchsorted` would copy an unaligned index."""
        low, high = np.zeros_like(tokens), np.full_like(tokens, self.count)
        for _ in range(self.count.bit_length()):
            middle = (low + high) // 2
            is_before = self.starts(middle) < tokens
            low, high = np.where(is_before, middle + 1, low), np.where(is_before, high, middle)
        return low

    def _damaged(self) -> ArrowtokError:
        return ArrowtokError(f"The index of {self._ids.file} is damaged. Write the folder anew.")


def _ids(file: StoredFile, dtype: str) -> Numbers:
    return Numbers(file, dtype, 0, file.record.size // np.dtype(dtype).itemsize, PAGE_IDS)


def _megatron(file: StoredFile, files: Mapping[str, StoredFile], dtype: str) -> FlatFile:
    index, rows = files[file.record.name.removesuffix(".bin") + ".idx"], file.record.rows
    # After the rows' lengths come their offsets in bytes, of which the first is 0.
    offsets = Numbers(index, "<i8", _MEGATRON_HEADER_BYTES + 4 * rows + 8, rows - 1, _PAGE_ENTRIES)
    return FlatFile(_ids(file, dtype), offsets, np.dtype(dtype).itemsize)


def _datatrove(file: StoredFile, files: Mapping[str, StoredFile], dtype: str) -> FlatFile:
    index = files[f"{file.record.name}.index"]
    return FlatFile(_ids(file, dtype), Numbers(index, "<i8", 0, file.record.rows, _PAGE_ENTRIES))


def _nanogpt(file: StoredFile, files: Mapping[str, StoredFile], dtype: str) -> FlatFile:
    return FlatFile(_ids(file, dtype))


# By format: what opens a file of ids, given all the files of its split and the type of the ids.
FLAT_FILES: dict[str, Callable[[StoredFile, Mapping[str, StoredFile], str], FlatFile]] = {
    "megatron": _megatron,
    "datatrove": _datatrove,
    "nanogpt": _nanogpt,
}
