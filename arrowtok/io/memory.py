"""A Table, a RecordBatch or a `datasets.Dataset` as a source."""

import hashlib
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from arrowtok.core.columns.buffers import bounds_from
from arrowtok.core.columns.sizes import byte_size
from arrowtok.errors import ArrowtokError, RowError
from arrowtok.io.batching import BATCH_BYTES, join, row_bytes, split, to_ipc
from arrowtok.io.source import Source
from arrowtok.io.units import Fragment, Unit, grouped
from arrowtok.kernels.runtime.types import Positions

_MOST_ROWS_GATHERED = 16_384


def is_in_memory(inputs: object) -> bool:
    """Whether `inputs` is a Table, a RecordBatch or a Dataset. A DatasetDict is an error."""
    # `datasets` is slow to import, and it is already loaded if `inputs` is a Dataset.
    datasets = sys.modules.get("datasets")
    if datasets is not None and isinstance(inputs, datasets.DatasetDict):
        splits = ", ".join(map(repr, inputs))
        raise ArrowtokError(f"Pass one split of the DatasetDict. Its splits are: {splits}.")
    return isinstance(inputs, pa.Table | pa.RecordBatch) or (
        datasets is not None and isinstance(inputs, datasets.Dataset)
    )


class MemorySource(Source):
    """The source for a Table, a RecordBatch or a Dataset.

    A Dataset is read as it is stored, in the order of its indices, whatever its format.
    """

    names = ("",)

    def __init__(self, data: Any) -> None:
        if isinstance(data, pa.RecordBatch):
            data = pa.Table.from_batches([data])
        # Keep the Dataset, not its table: if memory-mapped, it pickles as just its file names.
        self._data = data
        if isinstance(data, pa.Table):
            self.schema, stored = data.schema, data
        else:
            self.schema, stored = data.features.arrow_schema, data.data.table
        row_size = max(byte_size(stored) // max(stored.num_rows, 1), 1)
        self._rows_per_batch = step = max(BATCH_BYTES // row_size, 1)
        counts = ((start, min(step, len(data) - start)) for start in range(0, len(data), step))
        fragments = [Fragment(at, at + rows, rows * row_size, rows) for at, rows in counts]
        self._divide(grouped(fragments))
        # Kept for the fingerprint, which an excerpt of this source shares with the whole.
        self._whole = [fragment for unit in self.units for fragment in unit.fragments]

    def _read(self, fragments: Sequence[Fragment], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        return join(
            (part.replace_schema_metadata(schema.metadata), size)
            for fragment in fragments
            for table in self._tables(fragment, schema.names)
            for batch in table.to_batches()
            for part, size in split(batch, row_bytes(batch))
        )

    def locate(self, unit: Unit, error: RowError) -> ArrowtokError:
        return error.relocated(row=(unit.first_row or 0) + error.row)

    def fingerprint(self, *, portable: bool = False) -> dict[str, str]:
        if not isinstance(self._data, pa.Table):
            return {"dataset": self._data._fingerprint}
        digest = hashlib.sha256(self.schema.to_string(show_schema_metadata=False).encode())
        for fragment in self._whole:
            for batch in self._read([fragment], self.schema):
                digest.update(to_ipc(batch))
        return {"table": digest.hexdigest()[:32]}

    def paths(self) -> list[str]:
        mapped = () if isinstance(self._data, pa.Table) else self._data.cache_files
        return [file["filename"] for file in mapped]

    def is_local(self, unit: Unit) -> bool:
        return True

    def _tables(self, fragment: Fragment, names: list[str]) -> Iterator[pa.Table]:
        """A fragment's rows, with only the columns `names`."""
        data = self._data
        if isinstance(data, pa.Table) or data._indices is None or not names:
            # With no columns only the number of rows matters, so a Dataset's indices stand in.
            table = data if isinstance(data, pa.Table) else (data._indices or data.data).table
            yield table.slice(fragment.start, fragment.stop - fragment.start).select(names)
            return
        # Not through `Dataset.__getitem__`, which makes a Python object of each row.
        batches, indices = data.data.table.select(names).to_batches(), data._indices.column(0)
        bounds = bounds_from(np.array([len(batch) for batch in batches]))
        step = min(self._rows_per_batch, _MOST_ROWS_GATHERED)
        for start in range(fragment.start, fragment.stop, step):
            yield _take(batches, bounds, indices.slice(start, min(step, fragment.stop - start)))


def _take(batches: list[pa.RecordBatch], bounds: Positions, indices: pa.ChunkedArray) -> pa.Table:
    """Take rows from batches that start at `bounds`. `Table.take` would first join them all."""
    rows = indices.to_numpy().astype(np.int64)
    order = np.argsort(rows, kind="stable")
    rows = rows[order]
    cuts = np.searchsorted(rows, bounds)
    taken = [
        batches[each].take(rows[cuts[each] : cuts[each + 1]] - bounds[each])
        for each in np.flatnonzero(np.diff(cuts))
    ]
    return pa.Table.from_batches(taken).take(np.argsort(order))
