"""Reading and verifying what a job wrote."""

import os
from collections.abc import Iterator
from hashlib import sha256
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from arrowtok.core.columns.nested import is_list_type
from arrowtok.errors import ArrowtokError
from arrowtok.io.store.drafts import File
from arrowtok.io.store.folder import BOOKKEEPING, OutputFolder
from arrowtok.io.writers.base import TableWriter
from arrowtok.io.writers.flat import IDS, FlatWriter
from arrowtok.jobs.executors.base import Advance
from arrowtok.jobs.manifest import Manifest, tokenizer_file
from arrowtok.jobs.records import all_records
from arrowtok.jobs.report import Report, totals

if TYPE_CHECKING:
    from arrowtok.tokenizer import Tokenizer


class Inspection:
    """A job's folder. If it is unfinished, `report` covers the `units_done` so far."""

    def __init__(self, address: str | os.PathLike[str]) -> None:
        self._folder = OutputFolder(address)
        self.manifest = Manifest.read(self._folder)
        self._sizes = self._folder.sizes()
        self._writer = self.manifest.writer()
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
            with self._folder.system():
                definition = from_bytes(self._folder.read(tokenizer_file(digest)))
            return tokenizer_from(definition)
        return None

    def head(self, rows: int) -> pa.RecordBatch | None:
        """Up to `rows` rows from the start. nanoGPT's file has no rows, so it gives some ids."""
        file = next((file for file in self.manifest.files if file.rows), None)
        if file is None or rows < 1:
            return None
        return self._writer.head(self._folder, file, rows)

    def row(self, number: int) -> dict[str, Any]:
        """One row's lists, by column. Rows count from 0 through the files, validation last."""
        if not self.report.finished:
            raise ArrowtokError("The job has not finished, so its rows have no numbers yet.")
        if self.manifest.settings["format"] == "nanogpt":
            raise ArrowtokError("nanoGPT's files do not record where their rows end.")
        left = number
        for file in self.manifest.files:
            if left < file.rows:
                try:
                    return self._row_of(file, left)
                except (OSError, ValueError, pa.ArrowException) as error:
                    raise ArrowtokError(f"{file.name} cannot be read: {error}") from None
            left -= file.rows
        raise ArrowtokError(
            f"There is no row {number}: {self._folder} has {self.report.rows:,}, counted from 0."
        )

    def problems(self, advance: Advance = lambda _: None) -> list[str]:
        """Read every file, and say what differs from the manifest. `advance` hears of bytes."""
        if not self.report.finished:
            return ["The job has not finished. Run it again."]
        found: list[str] = []
        for file in (*self.manifest.files, *self.manifest.ledger):
            found += self._file_problems(file)
            advance(file.size)
        for digest in self.manifest.tokenizers:
            name = tokenizer_file(digest)
            if name not in self._sizes or sha256(self._folder.read(name)).hexdigest() != digest:
                found.append(f"{name} is missing or damaged. Run the job again to mend it.")
        if (rows := sum(file.rows for file in self.manifest.files)) != self.report.rows:
            found.append(f"The files have {rows:,} rows, but the job counted {self.report.rows:,}.")
        # Readers would take these for parts. `datasets` keeps its cache beside an Arrow dataset.
        for name in sorted(self._sizes.keys() - set(self.report.files)):
            is_cache = name.rpartition("/")[2].startswith("cache-")
            if (
                name.endswith(self._writer.suffix)
                and not is_cache
                and not name.startswith(BOOKKEEPING)
            ):
                found.append(f"{name} is not part of the job's output.")
        return found

    def _row_of(self, file: File, row: int) -> dict[str, Any]:
        with self._folder.open(file.name) as opened:
            if isinstance(self._writer, FlatWriter):
                ends = self._writer.first_ends(self._folder, file, row + 1)
                kind = self._writer.id_type
                start = int(ends[row - 1]) if row else 0
                opened.seek(start * kind.itemsize)
                data = opened.read((int(ends[row]) - start) * kind.itemsize)
                return {IDS: np.frombuffer(data, kind).tolist()}
            assert isinstance(self._writer, TableWriter)
            for batch in self._writer.read(opened):
                if row < len(batch):
                    lists = [field.name for field in batch.schema if is_list_type(field.type)]
                    return {name: batch[name][row].as_py() for name in lists}
                row -= len(batch)
        raise ValueError("it has fewer rows than the job wrote.")

    def _so_far(self) -> tuple[Report, int]:
        records = all_records(self._folder, self._sizes).items()
        written = [record for (task, _), record in records if task.startswith("write-")]
        files = [file for record in written for file in record.files]
        return totals(written, files, self.manifest.step_names, finished=False), len(written)

    def _file_problems(self, file: File) -> Iterator[str]:
        if file.name not in self._sizes:
            yield f"{file.name} is missing."
        elif (size := self._sizes[file.name]) != file.size:
            yield f"{file.name} has {size:,} bytes, not {file.size:,}."
        elif self._folder.checksum(file.name) != file.checksum:
            yield f"{file.name} has changed: its checksum differs."
        elif (
            file.name.endswith(self._writer.suffix)
            and (rows := self._writer.count(self._folder, file)) != file.rows
        ):
            yield f"{file.name} has {rows:,} rows, not {file.rows:,}."
