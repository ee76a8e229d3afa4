"""The tokens of other rows end to end, cut to one length."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arrowtok.core.columns.buffers import allocate, list_array, number_array
from arrowtok.core.columns.list_arrays import IGNORED
from arrowtok.core.digests import digest_of
from arrowtok.errors import ArrowtokError
from arrowtok.io.finished import columns
from arrowtok.io.finished.columns import FIRST, IDS, LABELS, MASK, POSITIONS, SEQ_LENGTHS
from arrowtok.io.finished.rows import Ranges, Rows, Targets, spread
from arrowtok.kernels.batch.packing import count_within
from arrowtok.kernels.runtime.types import Positions
from arrowtok.streaming.indexed.view import View


class Windows(View):
    """Row `n` is the tokens of `base` from `n * length`. A shorter rest is left out."""

    width: int

    def __init__(self, base: View, length: int, boundaries: Collection[str]) -> None:
        _refuse_unfit(base, boundaries)
        self._base, self.width = base, length
        kept = [n for n in columns.token_columns(base.schema) if n not in (MASK, POSITIONS)]
        types = {name: base.schema.field(name).type.value_type for name in kept}
        types |= dict.fromkeys(boundaries, pa.int32())
        self.schema = pa.schema({name: pa.list_(kind) for name, kind in types.items()})
        self.count = base.tokens // length
        self.tokens = self.count * length
        self.size = self.tokens * sum(kind.bit_width for kind in types.values()) // 8
        self.name, self.digest = base.name, digest_of([base.digest, length, self.schema.names])
        self.tokenizers, self.paths, self.sources = base.tokenizers, base.paths, base.sources
        self.marks_documents, self.repeats = base.marks_documents, base.repeats
        self.is_mapped, self.together = base.is_mapped, base.together

    @property
    def block_tokens(self) -> int:
        return max(self._base.block_tokens, self.width)

    def take(self, rows: Positions, schema: pa.Schema) -> pa.RecordBatch:
        values, documents = cut(self._base, rows, self.width, schema.names)
        bounds = np.arange(len(rows) + 1) * self.width
        lists = [
            list_array(_as_arrow(values[f.name], f), documents if f.name == SEQ_LENGTHS else bounds)
            for f in schema
        ]
        return pa.record_batch(lists, schema=schema)

    def starts(self, rows: Positions) -> Positions:
        return rows * self.width

    def copy_tokens(self, ranges: Ranges, out: Targets) -> None:
        self._base.copy_tokens(ranges, out)
        if FIRST in out:  # As in a packed row, a document starts anew in each window.
            firsts = -(-ranges.starts // self.width)
            ends = -(-(ranges.starts + ranges.lengths) // self.width)
            owners, rows = spread(firsts, ends - firsts)
            out[FIRST][self.starts(rows) + (ranges.targets - ranges.starts)[owners]] = True


def cut(
    base: Rows, windows: Positions, length: int, names: Collection[str]
) -> tuple[dict[str, NDArray[Any]], Positions]:
    """The flat values of these columns for some windows, and each window's first document."""
    count = len(windows) * length
    stored = [IDS, *(name for name in names if name not in (IDS, POSITIONS, SEQ_LENGTHS))]
    values = {name: allocate(count, np.int64) for name in stored}
    targets = np.arange(0, count + 1, length)
    ranges = Ranges(windows * length, np.full(len(windows), length), targets[:-1])
    if LABELS not in names and POSITIONS not in names and SEQ_LENGTHS not in names:
        base.copy_tokens(ranges, values)
        return values, targets
    is_first = np.zeros(count + 1, np.bool_)
    base.copy_tokens(ranges, values | {FIRST: is_first})
    is_first[targets] = True
    bounds = np.flatnonzero(is_first)
    values[SEQ_LENGTHS] = np.diff(bounds)
    if LABELS in names:
        values[LABELS][bounds[:-1]] = IGNORED  # No token predicts a first one.
    if POSITIONS in names:
        values[POSITIONS] = allocate(count, np.int64)
        count_within(values[SEQ_LENGTHS], values[POSITIONS])
    return values, bounds.searchsorted(targets)


def _as_arrow(values: NDArray[Any], field: pa.Field) -> pa.Array:
    return number_array(values).cast(field.type.value_type)


def _refuse_unfit(base: View, boundaries: Collection[str]) -> None:
    ids = columns.id_columns(base.schema)
    if ids != [IDS] or IDS not in columns.token_columns(base.schema):
        raise ArrowtokError(
            f"Windows need lists of integers in {IDS!r}, and no other column of ids. The columns "
            f"of {base.name} are: {', '.join(base.schema.names)}."
        )
    if boundaries and not base.marks_documents:
        raise ArrowtokError(
            f"{base.name} cannot give {' or '.join(boundaries)}, since nanoGPT's files do not say "
            "where documents start. Write format='megatron', which does."
        )
