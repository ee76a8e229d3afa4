"""Files of one format as a source."""

import copy
import posixpath
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Self, TypeVar

import numpy as np
import pyarrow as pa

from arrowtok.errors import ArrowtokError, RowError
from arrowtok.io.batching import join, row_bytes, split
from arrowtok.io.listing import covers, find_files, format_of
from arrowtok.io.readers import reader_class
from arrowtok.io.readers.base import Survey
from arrowtok.io.readers.options import ReadOptions
from arrowtok.io.schemas import conform
from arrowtok.io.source import Inputs, Source
from arrowtok.io.store.input_file import InputFile, reading
from arrowtok.io.units import Fragment, Unit, grouped

Result = TypeVar("Result")

_COMMON_OPTIONS = ("input_format", "input_columns", "max_row_bytes", "on_bad_rows", "max_bad_share")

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
        written: Callable[[str], bool] | None = None,
    ) -> None:
        self.files = find_files(inputs, options.input_format)
        name = options.input_format or format_of(self.files)
        kind = reader_class(name).for_options(options)
        options.refuse_all_but(_COMMON_OPTIONS + kind.own_options, f"{name} files")
        self._reader = kind(replace(options, input_format=name), frozenset(text_columns))
        self._sample_bytes = max(SAMPLE_BYTES // len(self.files), LEAST_SAMPLE_BYTES)
        if as_written:
            self._reader = self._reader.keeping(as_written, self.files, self._sample_bytes)

        surveys = self._for_each_file(self._survey)
        self.schema = self._reader.common_schema(
            {file.name: survey.schema for file, survey in zip(self.files, surveys, strict=True)}
        )
        for column in options.input_columns or ():
            if column not in self.schema.names:
                raise ArrowtokError(f"input_columns names {column!r}, which no file has.")
        folder = posixpath.commonprefix([file.name for file in self.files]).rfind("/") + 1
        self.names = [file.name[folder:] for file in self.files]
        found = enumerate(survey.fragments for survey in surveys)
        self._divide(grouped([replace(each, file=file) for file, own in found for each in own]))

    @property
    def untyped(self) -> Collection[str]:
        return self._reader.untyped

    def typed(self) -> Self:
        source = copy.copy(self)
        source._reader = self._reader.typed(self.files)
        source.schema = source._reader.common_schema({"the input": self.schema})
        return source

    def rescanned(self, unit: Unit) -> Self:
        source = copy.copy(self)
        source._reader, source.schema = self._reader.rescanned(
            self.files, unit.fragments, self.schema
        )
        return source

    def _read(self, fragments: Sequence[Fragment], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        return join(part for each in fragments for part in self._slices(each, schema))

    def locate(self, unit: Unit, error: RowError) -> ArrowtokError:
        row = error.row
        for fragment in unit.fragments:
            if fragment is unit.fragments[-1] or row < (rows := self._count(fragment, row)):
                return self._locate(fragment, error.relocated(row=row))
            row -= rows
        return error

    def fingerprint(self, *, portable: bool = False) -> dict[str, str]:
        versions = self._for_each_file(lambda file: file.version(portable=portable))
        return dict(zip(self.names, versions, strict=True))

    def paths(self) -> list[str]:
        return [file.path for file in self.files]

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

    def _survey(self, file: InputFile) -> Survey:
        with reading(file.name):
            return self._reader.survey(file, self._sample_bytes)

    def _slices(
        self, fragment: Fragment, schema: pa.Schema
    ) -> Iterator[tuple[pa.RecordBatch, int]]:
        """A fragment's rows in `schema`, as batches of a bounded size, each with its bytes."""
        file, options = self.files[fragment.file], self._reader.options
        rows = 0
        with reading(file.name):
            for batch in self._reader.read(file, fragment, self.schema, schema.names):
                sizes = row_bytes(batch)
                if (oversize := np.flatnonzero(sizes > options.max_row_bytes)).size:
                    row = rows + int(oversize[0])
                    raise self._locate(fragment, RowError(row, options.oversize_cause()))
                # Split first, because the cast spells dictionaries out.
                yield from ((conform(part, schema), size) for part, size in split(batch, sizes))
                rows += batch.num_rows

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
            return self._reader.locate(file, fragment, self.schema, error)
