"""Files of one format as a source."""

import copy
import json
import operator
import posixpath
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Self, TypeVar

import numpy as np
import pyarrow as pa

from arrowtok.core.columns.nested import overlaps
from arrowtok.errors import ArrowtokError, ArrowtokWarning, RowError
from arrowtok.io.bad_rows import OnSkip
from arrowtok.io.batching import join, row_bytes, split
from arrowtok.io.columns import Columns
from arrowtok.io.listing import covers, find_files, format_of
from arrowtok.io.names import respelled
from arrowtok.io.readers import reader_class
from arrowtok.io.readers.base import Reader, Survey, Written
from arrowtok.io.readers.blocks import SKIP_ADVICE
from arrowtok.io.readers.lines import LineReader
from arrowtok.io.readers.options import ReadOptions
from arrowtok.io.schemas import without_clashes
from arrowtok.io.source import Inputs, Source
from arrowtok.io.store.addresses import public
from arrowtok.io.store.input_file import InputFile, reading
from arrowtok.io.units import Fragment, Unit, grouped
from arrowtok.kernels.runtime.types import Positions

Result = TypeVar("Result")

_COMMON_OPTIONS = (
    *("input_format", "input_columns", "max_row_bytes", "on_bad_rows", "max_bad_share"),
    *("partitioning", "file_column"),
)

# How much is read to find the schema of a format that states none: in all, and at least per file.
SAMPLE_BYTES = 32 << 20
LEAST_SAMPLE_BYTES = 1 << 20
_FILES_AT_ONCE = 8


class FileSource(Source):
    """The source that lists files, finds their common schema, and divides them into work units."""

    def __init__(
        self,
        inputs: Inputs,
        options: ReadOptions,
        text_columns: Collection[str],
        as_written: Collection[str],
        written: Written | None = None,
    ) -> None:
        self.files = find_files(inputs, options.input_format)
        name = options.input_format or format_of(self.files)
        kind = reader_class(name).for_options(options)
        options.refuse_all_but(_COMMON_OPTIONS + kind.own_options, f"{name} files")
        options = replace(options, input_format=name)
        folder = posixpath.commonprefix([file.name for file in self.files]).rfind("/") + 1
        self.names = [file.name[folder:] for file in self.files]

        surveys = self._survey(kind(options, frozenset(text_columns)), as_written, written)
        found = [survey.schema.names for survey in surveys]
        paths = [public(path) for path in self.paths()]
        self._columns = Columns(options, text_columns, found, paths, self.names)
        if self._columns.as_spelled(text_columns) != set(text_columns):
            reader = kind(options, frozenset(self._columns.as_spelled(text_columns)))
            surveys = self._survey(reader, self._columns.as_spelled(as_written), written)

        schemas = [survey.schema for survey in surveys]
        if not isinstance(self._reader, LineReader):  # That kind would miss a field left out.
            schemas = [self._columns.selected(each, file) for file, each in enumerate(schemas)]
        # The columns that the job has no use for, and that so make no row or file a bad one.
        self._unused = {
            name
            for name in {name for each in schemas for name in each.names}
            if written and not written(name) and not overlaps(name, self._reader.text_columns)
        }
        by_name = {file.name: each for file, each in zip(self.files, schemas, strict=True)}
        if not isinstance(self._reader, LineReader):
            by_name = without_clashes(by_name, self._unused)
        stored = self._reader.common_schema(by_name)
        if options.skips and not stored.names and options.input_columns is None:
            self._refuse_only_bad_rows()
        self._adopt(self._reader, stored)
        parts = enumerate(survey.fragments for survey in surveys)
        self._divide(grouped([replace(each, file=file) for file, own in parts for each in own]))
        _warn_of_empty(self.files)

    @property
    def untyped(self) -> Collection[str]:
        names, pairs = self._reader.untyped, {(old, new) for new, old in self._columns.spellings}
        return [*names, *respelled(names, pairs)]

    def typed(self) -> Self:
        source, reader = copy.copy(self), self._reader.typed(self.files)
        source._adopt(reader, reader.common_schema({"the input": self._stored}))
        return source

    def rescanned(self, unit: Unit) -> Self:
        source = copy.copy(self)
        source._adopt(*self._reader.rescanned(self.files, unit.fragments, self._stored))
        return source

    def reading_ahead(self) -> Self:
        source = copy.copy(self)
        if isinstance(self._reader, LineReader):
            source._reader = replace(self._reader, reads_ahead=True)
        return source

    def _read(self, fragments: Sequence[Fragment], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        return self._read_reporting(fragments, schema, None)

    def _read_reporting(
        self, fragments: Sequence[Fragment], schema: pa.Schema, on_skip: OnSkip
    ) -> Iterator[pa.RecordBatch]:
        def slices() -> Iterator[tuple[pa.RecordBatch, int]]:
            rows = 0
            for fragment in fragments:
                for part, size in self._slices(fragment, schema, _after(rows, on_skip)):
                    rows += len(part)
                    yield part, size

        return join(slices())

    def locate(self, unit: Unit, error: RowError) -> ArrowtokError:
        row = error.row
        for fragment in unit.fragments:
            if fragment is unit.fragments[-1] or row < (rows := self._count(fragment, row)):
                return self._locate(fragment, error.relocated(row=row))
            row -= rows
        return error

    def fingerprint(self, *, portable: bool = False) -> dict[str, str]:
        versions = self._for_each_file(lambda file: file.version(portable=portable))
        # The names of folders and files count where they become values.
        added = (self._columns.added(file) for file in range(len(self.files)))
        marks = (f" {json.dumps(each)}" if each else "" for each in added)
        return dict(zip(self.names, map(operator.add, versions, marks), strict=True))

    def paths(self) -> list[str]:
        return [file.path for file in self.files]

    def is_local(self, unit: Unit) -> bool:
        return all(self.files[fragment.file].is_local for fragment in unit.fragments)

    def would_list(self, path: str) -> bool:
        return any(covers(address, path) for address in {file.address for file in self.files})

    def _for_each_file(self, function: Callable[[InputFile], Result]) -> list[Result]:
        if len(self.files) == 1:
            return [function(self.files[0])]
        pool = ThreadPoolExecutor(_FILES_AT_ONCE)  # The time goes in waiting for the store.
        try:
            return list(pool.map(function, self.files))
        finally:
            pool.shutdown(cancel_futures=True)

    def _survey(
        self, reader: Reader, as_written: Collection[str], written: Written | None
    ) -> list[Survey]:
        """Prepare `reader` as this source's, and look at each file with it."""
        sample_bytes = max(SAMPLE_BYTES // len(self.files), LEAST_SAMPLE_BYTES)
        self._reader = reader.for_job(self.files, sample_bytes, written)
        if as_written:
            self._reader = self._reader.keeping(as_written, self.files, sample_bytes)

        def survey(file: InputFile) -> Survey:
            with reading(file.name):
                return self._reader.survey(file, sample_bytes)

        return self._for_each_file(survey)

    def _refuse_only_bad_rows(self) -> None:
        """Raise if skipping is why no column was found, with the first row's cause."""
        strict = replace(self._reader, options=replace(self._reader.options, on_bad_rows="error"))
        try:
            for file in self.files:
                with reading(file.name):
                    strict.survey(file, LEAST_SAMPLE_BYTES)
        except ArrowtokError as error:
            cause = str(error).removesuffix(f" {SKIP_ADVICE}")
            raise ArrowtokError(f"None of the first rows can be read. {cause}") from None

    def _adopt(self, reader: Reader, stored: pa.Schema) -> None:
        """Read with `reader`, whose schema is `stored`: with the names that the files use."""
        if isinstance(reader, LineReader) and reader.options.skips:
            used = [name for name in stored.names if name not in self._unused]
            reader = replace(reader, checked_columns=used)
        self._reader, self._stored, self.schema = reader, stored, self._columns.schema_of(stored)

    def _slices(
        self, fragment: Fragment, schema: pa.Schema, on_skip: OnSkip = None
    ) -> Iterator[tuple[pa.RecordBatch, int]]:
        """A fragment's rows in `schema`, as batches of a bounded size, each with its bytes."""
        file, reader, rows = self.files[fragment.file], self._reader, 0
        if on_skip and isinstance(reader, LineReader):
            reader = replace(reader, on_skip=on_skip)
        names = self._columns.stored_names(fragment.file, schema.names, self._stored)
        added = self._columns.added(fragment.file)
        added_bytes = sum(len(added.get(name) or "") for name in schema.names)
        with reading(file.name):
            for read in reader.read(file, fragment, self._stored, names):
                present = set(read.schema.names)
                batch = read.select([name for name in names if name in present])
                self._refuse_oversize(fragment, rows, sizes := row_bytes(batch))
                # Split first, because the cast spells dictionaries out.
                for part, size in split(batch, sizes + added_bytes):
                    yield self._columns.shaped(fragment.file, part, schema), size
                rows += batch.num_rows

    def _refuse_oversize(self, fragment: Fragment, first_row: int, sizes: Positions) -> None:
        options, has_lines = self._reader.options, isinstance(self._reader, LineReader)
        if has_lines and options.skips:  # The reader has judged the rows by their text.
            return
        for row in np.flatnonzero(sizes > options.max_row_bytes)[:1]:
            cause = options.oversize_cause() + f" {SKIP_ADVICE}" * has_lines
            raise self._locate(fragment, RowError(first_row + int(row), cause))

    def _count(self, fragment: Fragment, enough: int) -> int:
        """Count the rows of a fragment, stopping early once there are more than `enough`."""
        if fragment.rows is not None:
            return fragment.rows
        rows = 0
        for batch, _ in self._slices(fragment, self.schema_of([])):
            if (rows := rows + batch.num_rows) > enough:
                break
        return rows

    def _locate(self, fragment: Fragment, error: RowError) -> ArrowtokError:
        file = self.files[fragment.file]
        with reading(file.name):
            return self._reader.locate(file, fragment, self._stored, error)


def _after(rows: int, on_skip: OnSkip) -> OnSkip:
    """`on_skip`, for a fragment that comes after so many rows."""
    return on_skip and (lambda bad, before: on_skip(bad, rows + before))


def _warn_of_empty(files: Sequence[InputFile]) -> None:
    if empty := [file.name for file in files if not file.size]:
        others = f", and so are {len(empty) - 1} more" if empty[1:] else ""
        message = f"{empty[0]} is empty{others}. A copy or a download may have failed."
        warnings.warn(message, ArrowtokWarning, stacklevel=2)
