"""A dataset as the input of `run` and `stream`."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa

from arrowtok.errors import ArrowtokError, RowError
from arrowtok.io import batching, units
from arrowtok.io.source import Source
from arrowtok.io.units import Fragment, Unit
from arrowtok.loaders.snapshot import Snapshot
from arrowtok.streaming.indexed.view import View, even_bounds

_ID_BYTES = 4


class DatasetSource(Source):
    """The source for a loaded or mixed dataset. Its work units are ranges of rows."""

    names = ("",)

    def __init__(self, view: View) -> None:
        view.require_rows()
        self._view, self.schema, self.repeats_rows = view, view.schema, view.repeats
        self._row_bytes = max(view.size // max(view.count, 1), 1)
        bounds = even_bounds(view.count, -(-view.size // units.unit_bytes(view.size))).tolist()
        self._divide(
            [Fragment(start, stop, (stop - start) * self._row_bytes, stop - start)]
            for start, stop in pairwise(bounds)
        )

    @property
    def tokenizers(self) -> Sequence[Snapshot]:
        # Read on use, so that a pickle need not hold them.
        return [each.snapshot for each in self._view.tokenizers]

    def locate(self, unit: Unit, error: RowError) -> ArrowtokError:
        return error.relocated(row=(unit.first_row or 0) + error.row, within=self._view.name)

    def fingerprint(self, *, portable: bool = False) -> dict[str, str]:
        return {"dataset": self._view.digest}

    def paths(self) -> list[str]:
        return list(self._view.paths)

    def _read(self, fragments: Sequence[Fragment], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        return batching.join(
            piece
            for fragment in fragments
            for batch in self._batches(fragment, schema)
            for piece in batching.split(batch, batching.row_bytes(batch))
        )

    def _batches(self, fragment: Fragment, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        step = max(batching.BATCH_BYTES // self._row_bytes, 1)
        for start in range(fragment.start, fragment.stop, step):
            rows = np.arange(start, min(start + step, fragment.stop))
            if not len(schema):
                yield pa.record_batch({"row": rows}).select([])
                continue
            # Rows may be far longer here than on average.
            sizes = self._view.lengths(rows) * _ID_BYTES
            for first, end in batching.runs_within(sizes, 2 * batching.BATCH_BYTES):
                yield self._view.take(rows[first:end], schema)
