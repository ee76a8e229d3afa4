"""One split of a finished job: its files, one after another."""

import warnings

import numpy as np
import pyarrow as pa

from arrowtok.core.caching import cached_property
from arrowtok.core.columns.buffers import bounds_from
from arrowtok.core.digests import digest_of
from arrowtok.errors import ArrowtokError, ArrowtokWarning
from arrowtok.io.finished.columns import IDS, id_columns, padding_column
from arrowtok.io.finished.flat import FLAT_FILES, FlatFile
from arrowtok.io.finished.job import FinishedJob
from arrowtok.io.finished.rows import Joined, Rows
from arrowtok.io.finished.tables import TABLE_FILES, ArrowFile, ParquetFile, TableFile
from arrowtok.io.writers import writer_class
from arrowtok.io.writers.base import TRAIN
from arrowtok.kernels.runtime.types import Positions
from arrowtok.streaming.indexed.view import BLOCK_TOKENS, BLOCKS_TOGETHER, View

_ID_BYTES = 4


class Stored(Joined, View):
    def __init__(self, job: FinishedJob, split: str) -> None:
        if job.format not in FLAT_FILES | TABLE_FILES:
            raise ArrowtokError(
                f"{job.folder} has the format {job.format!r:.40}, which this arrowtok cannot "
                "read. Upgrade arrowtok."
            )
        files, writer = job.stored_files(_recorded(job, split)), writer_class(job.format)
        holders = [file for name, file in files.items() if name.endswith(writer.suffix)]
        self._parts: list[FlatFile] | list[TableFile]
        if writer.is_flat:
            self._parts = [FLAT_FILES[job.format](file, files, str(job.dtype)) for file in holders]
            fits = job.dtype != "uint32" or job.tokenizers
            self.schema = pa.schema({IDS: pa.list_(pa.int32() if fits else pa.int64())})
        else:
            self._parts = tables = [TABLE_FILES[job.format](file) for file in holders]
            self.schema = tables[0].schema

        self.name, self.tokenizers = str(job.folder), job.tokenizers
        self.paths = tuple(file.path for file in files.values())
        self.count, self.tokens = int(self.row_bounds[-1]), int(self.token_bounds[-1])
        self.size = max(sum(file.record.size for file in holders), _ID_BYTES * self.tokens)
        self.marks_rows = self.marks_documents = writer.marks_rows
        checksums = [file.record.checksum for file in files.values()]
        self.digest = digest_of([job.dtype, checksums, [each.digest for each in job.tokenizers]])
        self.is_mapped = bool(job.folder.local) and not isinstance(self._parts[0], ParquetFile)
        self.together = None if self.is_mapped else 1 if self._by_file else BLOCKS_TOGETHER
        _warn_of_hidden_padding(job, self.schema)

    @cached_property
    def row_bounds(self) -> Positions:
        return bounds_from(np.array([part.count for part in self._parts]))

    @cached_property
    def token_bounds(self) -> Positions:
        return bounds_from(np.array([part.tokens for part in self._parts]))

    def part(self, number: int) -> Rows:
        return self._parts[number]

    @cached_property
    def block_tokens(self) -> int:
        if self.is_mapped or isinstance(self._parts[0], FlatFile):
            return BLOCK_TOKENS
        return max(self.tokens // max(len(self.block_bounds()) - 1, 1), 1)

    def block_bounds(self) -> Positions:
        if self._by_file:
            return np.unique(self.row_bounds)
        groups = [
            first + part.row_bounds
            for first, part in zip(self.row_bounds, self._parts, strict=False)
            if isinstance(part, ParquetFile)
        ]
        return np.unique(np.concatenate(groups)) if groups else super().block_bounds()

    @property
    def _by_file(self) -> bool:
        return isinstance(self._parts[0], ArrowFile) and not self.is_mapped


def _recorded(job: FinishedJob, split: str) -> str:
    """What the manifest calls a split. The only one of a job without a validation share is ""."""
    suffix = writer_class(job.format).suffix
    splits = {file.split or TRAIN: file.split for file in job.files if file.name.endswith(suffix)}
    if split not in splits:
        known = ", ".join(map(repr, splits)) or "none"
        raise ArrowtokError(f"{job.folder} has no split {split!r:.80}. Its splits are: {known}.")
    return splits[split]


def _warn_of_hidden_padding(job: FinishedJob, schema: pa.Schema) -> None:
    ids = id_columns(schema)
    if job.padding and ids and not any(padding_column(schema, name) for name in ids):
        warnings.warn(
            f"{job.folder} holds {job.padding:,} ids of padding and no mask to show them, so they "
            "are read and counted as tokens. Write it without padding.",
            ArrowtokWarning,
            stacklevel=5,
        )
