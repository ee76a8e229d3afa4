"""Reading and verifying what a job wrote."""

import os
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from arrowtok.errors import ArrowtokError
from arrowtok.io.store.folder import OutputFolder
from arrowtok.io.writers.flat import IDS, MEGATRON_HEADER
from arrowtok.jobs.executors.base import Advance
from arrowtok.jobs.manifest import Manifest, tokenizer_file
from arrowtok.jobs.records import File, all_records
from arrowtok.jobs.report import Report, totals

if TYPE_CHECKING:
    from arrowtok.tokenizer import Tokenizer

_DATA_SUFFIXES = {"parquet": ".parquet", "arrow": ".arrow", "datatrove": ".ds"}
_UNINDEXED_TOKENS = 256


class Inspection:
    """A job's folder. If it is unfinished, `report` covers the `units_done` so far."""

    def __init__(self, address: str | os.PathLike[str]) -> None:
        self._folder = OutputFolder(address)
        self.manifest = Manifest.read(self._folder)
        self._sizes = self._folder.sizes()
        self._format: str = self.manifest.settings["format"]
        self._suffix = _DATA_SUFFIXES.get(self._format, ".bin")
        marked = any(name in self._sizes for name in self.manifest.markers)
        if self.manifest.report is not None and not marked:
            self.report, self.units_done = self.manifest.report, self.manifest.units
        else:
            self.report, self.units_done = self._so_far()

    def tokenizer(self) -> "Tokenizer | None":
        """The first tokenizer among the steps, as it was when the job ran."""
        from arrowtok.loaders.snapshot import from_bytes
        from arrowtok.tokenizer import tokenizer_from

        for digest in self.manifest.tokenizers:
            with self._folder.blamed():
                definition = from_bytes(self._folder.read(tokenizer_file(digest)))
            return tokenizer_from(definition)
        return None

    def head(self, rows: int) -> pa.RecordBatch | None:
        """Up to `rows` rows from the start. nanoGPT's file has no rows, so it gives some ids."""
        file = next((file for file in self.manifest.files if file.rows), None)
        if file is None or rows < 1:
            return None
        if self._format not in ("parquet", "arrow"):
            return self._flat_head(file, min(rows, file.rows))
        with self._folder.open(file.name) as opened:
            if self._format == "arrow":
                return pa.ipc.open_stream(opened).read_next_batch().slice(0, rows)
            return next(pq.ParquetFile(opened).iter_batches(rows, [0], use_threads=False))

    def problems(self, advance: Advance = lambda _: None) -> list[str]:
        """Read every file, and say what differs from the manifest. `advance` hears of bytes."""
        if not self.report.finished:
            return ["The job has not finished. Run it again."]
        found: list[str] = []
        for file in self.manifest.files:
            found += self._file_problems(file)
            advance(file.size)
        if (rows := sum(file.rows for file in self.manifest.files)) != self.report.rows:
            found.append(f"The files have {rows:,} rows, but the job counted {self.report.rows:,}.")
        # Readers would take these for parts. `datasets` keeps its cache beside an Arrow dataset.
        for name in sorted(self._sizes.keys() - set(self.report.files)):
            if name.endswith(self._suffix) and not name.rpartition("/")[2].startswith("cache-"):
                found.append(f"{name} is not part of the job's output.")
        return found

    def _so_far(self) -> tuple[Report, int]:
        records = all_records(self._folder, self._sizes).items()
        written = [record for (task, _), record in records if task.startswith("write-")]
        files = [file for record in written for file in record.files]
        return totals(written, files, finished=False), len(written)

    def _file_problems(self, file: File) -> Iterator[str]:
        if file.name not in self._sizes:
            yield f"{file.name} is missing."
        elif (size := self._sizes[file.name]) != file.size:
            yield f"{file.name} has {size:,} bytes, not {file.size:,}."
        elif self._folder.checksum(file.name) != file.checksum:
            yield f"{file.name} has changed: its checksum differs."
        elif file.name.endswith(self._suffix) and (rows := self._count(file)) != file.rows:
            yield f"{file.name} has {rows:,} rows, not {file.rows:,}."

    def _count(self, file: File) -> int:
        if self._format not in ("parquet", "arrow"):
            return file.rows  # Its index has a checksum of its own.
        with self._folder.open(file.name) as opened:
            if self._format == "arrow":
                return sum(len(batch) for batch in pa.ipc.open_stream(opened))
            return int(pq.read_metadata(opened).num_rows)

    def _flat_head(self, file: File, rows: int) -> pa.RecordBatch:
        kind = np.dtype(self.manifest.settings["dtype"]).newbyteorder("<")
        if self._format == "megatron":
            index = self._start_of(file.name[:-3] + "idx", MEGATRON_HEADER.size + 4 * rows)
            ends = np.frombuffer(index, "<i4", offset=MEGATRON_HEADER.size).cumsum().tolist()
        elif self._format == "datatrove":
            ends = np.frombuffer(self._start_of(f"{file.name}.index", 8 * rows), "<u8").tolist()
        else:
            ends = [min(file.tokens, _UNINDEXED_TOKENS)]
        ids = np.frombuffer(self._start_of(file.name, ends[-1] * kind.itemsize), kind)
        lists = [ids[start:end].tolist() for start, end in pairwise([0, *ends])]
        return pa.record_batch({IDS: pa.array(lists, pa.list_(pa.int64()))})

    def _start_of(self, name: str, size: int) -> bytes:
        with self._folder.open(name) as opened:
            data = opened.read(size)
        if len(data) < size:
            raise ArrowtokError(f"{name} in {self._folder} is cut short.")
        return data
