"""What jobs ask of their input: a schema, work units, and the batches of each unit."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
import pyarrow as pa

from arrowtok.core.columns.sizes import byte_size
from arrowtok.errors import ArrowtokError, RowError
from arrowtok.io.bad_rows import BadRow, OnBadRow, OnSkip
from arrowtok.io.batching import filtered, first_batches
from arrowtok.io.readers.base import LateField
from arrowtok.io.units import Fragment, Unit, total_rows, units_of
from arrowtok.kernels.runtime.types import Flags, Positions

# A file, folder, glob or fsspec address, or a list of them; or a Table, RecordBatch or Dataset.
Inputs: TypeAlias = Any


class Source(ABC):
    """An input, divided into work units. Picklable. There is always a unit, even for no rows."""

    schema: pa.Schema
    # Each file's name below the folder that all of them share.
    names: Sequence[str]
    units: tuple[Unit, ...]
    # Whether it is known to give some rows more than once.
    repeats_rows = False

    @abstractmethod
    def locate(self, unit: Unit, error: RowError) -> ArrowtokError:
        """`error`, whose row counts from the start of `unit`, with its file and row or line."""

    @abstractmethod
    def fingerprint(self, *, portable: bool = False) -> dict[str, str]:
        """For each file in order, its name and its version.

        A `portable` version leaves out the time of the last change, so that a copy has the same.
        """

    @abstractmethod
    def paths(self) -> list[str]:
        """The files that hold the rows, each by its path within its file system."""

    @abstractmethod
    def _read(self, fragments: Sequence[Fragment], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        """The rows of these fragments, with the columns of `schema`."""

    def _read_reporting(
        self, fragments: Sequence[Fragment], schema: pa.Schema, on_skip: OnSkip
    ) -> Iterator[pa.RecordBatch]:
        """`_read`, with a call for each row that it skips."""
        return self._read(fragments, schema)

    @property
    def tokenizers(self) -> Sequence[Any]:
        """The snapshots of those that made its ids, where that is known."""
        return ()

    @property
    def untyped(self) -> Collection[str]:
        """The columns wanted as written that are JSON text throughout, which fits any later row."""
        return ()

    def typed(self) -> Self:
        """This source, with JSON text in those only where no other type holds every row's value."""
        return self

    def rescanned(self, unit: Unit) -> Self:
        """This source, with a schema that also fits every row of `unit`."""
        return self

    def reading_ahead(self) -> Self:
        """This source, for reading whole units: it may decompress in a thread while it parses."""
        return self

    def is_local(self, unit: Unit) -> bool:
        """Whether a unit is known to be on this machine, so that no read of it can stall."""
        return False

    def would_list(self, path: str) -> bool:
        """Whether a new file at `path` would be found by naming the same input again."""
        return False

    @property
    def size(self) -> int:
        return sum(unit.size for unit in self.units)

    @property
    def rows(self) -> int | None:
        return total_rows(unit.rows for unit in self.units)

    def schema_of(self, columns: Sequence[str] | None) -> pa.Schema:
        """The schema of the batches that `read` gives for these columns."""
        if columns is None:
            return self.schema
        return pa.schema([self.schema.field(name) for name in columns], self.schema.metadata)

    def read(
        self, unit: Unit, columns: Sequence[str] | None = None, on_bad_row: OnBadRow = None
    ) -> Iterator[pa.RecordBatch]:
        """A unit's rows, with these columns in this order, in the same batches every time.

        A batch holds about 4 MB, or one larger row, and is never empty.
        """

        def on_skip(bad: BadRow, rows_before: int) -> None:
            if on_bad_row and (unit.limit is None or rows_before < unit.limit):
                on_bad_row(bad)

        schema = self.schema_of(columns)
        batches = self._read_reporting(unit.fragments, schema, on_skip if on_bad_row else None)
        return first_batches(batches, unit.limit)

    def batches(
        self,
        unit: Unit,
        columns: Sequence[str],
        *,
        by_file: bool = False,
        on_bad_row: OnBadRow = None,
    ) -> Iterator["InputBatch"]:
        """`read`, with each batch's place. `by_file` keeps files apart, and names them.

        `on_bad_row` is called once, in order, for each row that is skipped.
        """
        parts = [(each,) for each in unit.fragments] if by_file else [unit.fragments]
        row = 0
        for number, fragments in enumerate(parts):
            file, file_row, start = "", 0, row
            if by_file:
                file, known = self.names[fragments[0].file], None if number else unit.file_row
                file_row = self.file_row(fragments[0]) if known is None else known
            part = replace(unit, fragments=fragments, limit=unit.limit and unit.limit - row)
            for batch in self.read(part, columns, on_bad_row):
                rows = np.arange(row, row + len(batch))
                yield InputBatch(batch, self, unit, rows, file, file_row + row - start)
                row += len(batch)
            if by_file and unit.limit is None:
                self.row_counts[fragments[0]] = row - start

    def count(self, fragment: Fragment) -> int:
        """How many rows a fragment has. Where its format does not say, it is read once."""
        if fragment.rows is None and fragment not in self.row_counts:
            alone = Unit(0, fragment.size, None, None, (fragment,))
            self.row_counts[fragment] = self._measure(alone, [])[0]
        return self.row_counts[fragment] if fragment.rows is None else fragment.rows

    def file_row(self, fragment: Fragment) -> int:
        """The row of its file at which a fragment starts."""
        own = self._fragments_by_file[fragment.file]
        return sum(map(self.count, own[: own.index(fragment)]))

    def divided(self, groups: Iterable[Sequence[Fragment]]) -> Self:
        """This source, with a work unit for each group of fragments."""
        source = copy.copy(self)
        source._divide(groups)
        return source

    def excerpt(self, units: Iterable[Unit]) -> Self:
        """This source, with only these of its units, or their starts."""
        source = copy.copy(self)
        source.units = tuple(replace(unit, index=index) for index, unit in enumerate(units))
        return source

    def head(self, rows: int) -> Self:
        """This source, with only its first rows."""
        units: list[Unit] = []
        taken = 0
        for unit in self.units:
            start = unit.start(rows - taken)
            if start.rows is None:  # Only reading tells how many there are, and their size.
                found, size = self._measure(start, None)
                size = unit.size if taken + found < rows else min(unit.size, size)
                start = replace(start, rows=found, size=size)
            units.append(replace(start, first_row=taken))
            if (taken := taken + (start.rows or 0)) == rows:
                break
        return self.excerpt(units)

    def _measure(self, unit: Unit, columns: Sequence[str] | None) -> tuple[int, int]:
        """The rows and the bytes of a unit, even one that does not fit the schema."""
        try:
            sizes = [(len(each), byte_size(each)) for each in self.read(unit, columns)]
        except LateField:
            wider = self.rescanned(unit)
            sizes = [(len(each), byte_size(each)) for each in wider.read(unit, columns)]
        return sum(each[0] for each in sizes), sum(each[1] for each in sizes)

    def _divide(self, groups: Iterable[Sequence[Fragment]]) -> None:
        self.units = units_of(groups)
        # The rows of fragments that do not state them, as far as they have been counted.
        self.row_counts: dict[Fragment, int] = {}
        self._fragments_by_file: dict[int, list[Fragment]] = {}
        for fragment in (fragment for unit in self.units for fragment in unit.fragments):
            self._fragments_by_file.setdefault(fragment.file, []).append(fragment)


@dataclass(frozen=True)
class InputBatch:
    """Rows of a source, and where they come from."""

    batch: pa.RecordBatch
    source: Source
    unit: Unit
    # Each row's number in the unit.
    rows: Positions
    # The file of the first row, and that row's number in it.
    file: str
    file_row: int

    def slice(self, start: int, stop: int | None = None) -> "InputBatch":
        batch, rows = self.batch[start:stop], self.rows[start:stop]
        return replace(self, batch=batch, rows=rows, file_row=self.file_row + start)

    def filter(self, keep: Flags) -> "InputBatch":
        batch, file_row = filtered(self.batch, keep), self.file_row + int(keep.argmax())
        return replace(self, batch=batch, rows=self.rows[keep], file_row=file_row)

    def locate(self, error: RowError) -> ArrowtokError:
        """`error`, whose row counts from the start of the batch, with its file and row or line."""
        # A step of the user's may have raised it for rows that it made itself.
        row = self.rows[min(max(error.row, 0), len(self.rows) - 1)]
        return self.source.locate(self.unit, error.relocated(row=int(row)))
