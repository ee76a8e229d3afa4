"""JSON: an object on each line, or one array of objects, which is read as such lines."""

import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NoReturn, Self

import pyarrow as pa

from arrowtok.errors import ArrowtokError, RowError
from arrowtok.io.names import folded
from arrowtok.io.readers import json_array, json_parser
from arrowtok.io.readers.base import Survey, Written, may_be_read
from arrowtok.io.readers.decoding import Read
from arrowtok.io.readers.json_columns import Names, Path, new_text
from arrowtok.io.readers.json_fields import add_shapes, as_json, with_types
from arrowtok.io.readers.json_rows import Types, piece_count, pieces
from arrowtok.io.readers.json_shapes import Shape
from arrowtok.io.readers.lines import LineReader, Parser, RowBlock
from arrowtok.io.store.input_file import InputFile, reading
from arrowtok.io.units import Fragment
from arrowtok.io.widening import field_count, settled, struct_of, types_in, wider_fields

# Stands for any column that a job has not named. It is not UTF-8, so no real one has this name.
_ANY_OTHER = "\ud800"


@dataclass(frozen=True)
class JsonLinesReader(LineReader):
    # The columns that steps want as written.
    as_written: Sequence[str] = ()
    # The types of those that are not left to pyarrow, and whether all rows were looked at for them.
    types: Mapping[Path, pa.DataType] = field(default_factory=dict)
    is_typed: bool = False
    # Whether a column that the first rows lack would reach the output.
    takes_new: bool = True
    # Whether some step may read a column that is not among `text_columns`.
    any_may_be_read: bool = False
    # How many fields the rows have that are being read. Sparse rows take smaller blocks.
    fields: int = 0

    own_options = ("encoding", "full_scan")

    def for_job(
        self, files: Sequence[InputFile], sample_bytes: int, written: Written | None
    ) -> Self:
        takes_new = written is None or written(_ANY_OTHER)
        return replace(self, takes_new=takes_new, any_may_be_read=written is may_be_read)

    def keeping(
        self, names: Collection[str], files: Sequence[InputFile], sample_bytes: int
    ) -> Self:
        reader = replace(self, as_written=sorted(names))
        shapes = reader._shapes(files, sample_bytes)
        if all(shape.is_plain for shape in shapes.values()):
            return reader
        is_missing = not set(map(".".join, shapes)).issuperset(names)
        if is_missing or any(shape.is_open for shape in shapes.values()):
            return reader.typed(files)  # Only later rows can tell.
        nested = (path for path, shape in shapes.items() if not shape.is_plain)
        return replace(reader, types=dict.fromkeys(nested, pa.json_()))

    @property
    def untyped(self) -> Collection[str]:
        return () if self.is_typed else [".".join(path) for path in self.types]

    def typed(self, files: Sequence[InputFile]) -> Self:
        types = {path: shape.type for path, shape in self._shapes(files, sys.maxsize).items()}
        return replace(self, types=types, is_typed=True)

    def rescanned(
        self, files: Sequence[InputFile], fragments: Sequence[Fragment], schema: pa.Schema
    ) -> tuple[Self, pa.Schema]:
        def blocks() -> Iterator[tuple[InputFile, RowBlock]]:
            for fragment in fragments:
                file = files[fragment.file]
                with reading(file.name):
                    yield from ((file, block) for block in self._blocks_of(file, fragment))

        shapes = self._shapes_in(blocks()) if self.as_written else {}
        nested = (path for path, shape in shapes.items() if shape.is_nested)
        reader = replace(self, types={**dict.fromkeys(nested, pa.json_()), **self.types})
        known = types_in(schema)
        found = reader._scanned(blocks(), as_json(known, reader.types))
        if self.any_may_be_read:
            _refuse_new_text(known, found, files[fragments[0].file])
        names = [name for name in found if name in known or self._is_sought(name)]
        return reader, reader._settled({name: found[name] for name in names})

    def survey(self, file: InputFile, sample_bytes: int) -> Survey:
        types = self._scanned(((file, block) for block in self.sample(file, sample_bytes)), {})
        return Survey(pa.schema(struct_of(types)), self.fragments(file))

    def common_schema(self, schemas: dict[str, pa.Schema]) -> pa.Schema:
        demand, types = self._demand, dict[str, pa.DataType]()
        for file, schema in schemas.items():
            own = types_in(schema)
            merged = wider_fields(types, own)
            for name in filter(types.__contains__, own):
                for path, _ in new_text(types[name], merged[name], (name,)):
                    if demand.read.touches(path):
                        _refuse_two_types(name, schemas)
            types = dict(demand.within_limit(merged, f"With {file}, the input"))
        return self._settled(types)

    def parser(self, file: InputFile, schema: pa.Schema, names: list[str]) -> Parser:
        return json_parser.Parser(schema, names, self._demand)

    def tables(
        self, file: InputFile, fragment: Fragment, schema: pa.Schema, names: list[str]
    ) -> Iterator[tuple[RowBlock, pa.Table]]:
        parsed = pa.struct(map(schema.field, {*names, *self.checked_columns}))
        reader = replace(self, fields=field_count(parsed))
        return LineReader.tables(reader, file, fragment, schema, names)

    def blocks(
        self, file: InputFile, start: int, stop: int | None, block_bytes: int
    ) -> Iterator[RowBlock]:
        for block in super().blocks(file, start, stop, block_bytes):
            if (count := piece_count(block.raw, self.fields)) == 1:
                yield block
                continue
            end = block.offset
            for piece in pieces(block.raw, len(block.raw) // count):
                offset, end = end, end + len(piece)
                bad = [span for span in block.bad if offset <= span.start < end]
                yield RowBlock(offset, piece, piece, bad)

    @contextmanager
    def open_text(self, file: InputFile, start: int = 0, stop: int | None = None) -> Iterator[Read]:
        with super().open_text(file, start, stop) as text:
            is_array, read = (False, text) if start else json_array.peek(text)
            try:
                yield json_array.as_lines(read, self.options) if is_array else read
            except RowError as error:
                raise ArrowtokError(str(error.relocated(within=file.name))) from None

    def fragments(self, file: InputFile, cuts: Iterable[int] | None = None) -> list[Fragment]:
        found = super().fragments(file, cuts)
        return super().fragments(file, ()) if found[1:] and self._is_array(file) else found

    def place(self, file: InputFile, line: int) -> str:
        return f"row {line - 1}" if self._is_array(file) else super().place(file, line)

    @property
    def _demand(self) -> json_parser.Demand:
        listed = self.options.input_columns
        return json_parser.Demand(
            self.wants,
            None if listed is None else Names(frozenset(listed), folded),
            Names(self.text_columns.union(self.as_written)),
            self.as_written,
            self.types,
            self.takes_new,
        )

    def _is_sought(self, name: str) -> bool:
        """Whether a column that the first rows lack is of any use."""
        return self.takes_new or self._demand.reads(name)

    def _scanned(self, blocks: Iterable[tuple[InputFile, RowBlock]], types: Types) -> Types:
        """`types`, widened to hold the rows of these blocks."""
        for file, block in blocks:
            scan = partial(json_parser.scan, types=types, demand=self._demand, place=file.name)
            types = self.parsed(file, block, scan)
        return types

    def _settled(self, types: Types) -> pa.Schema:
        columns = {name: settled(kind) for name, kind in types.items()}
        return pa.schema(struct_of(with_types(columns, self.types)))

    def _shapes(self, files: Sequence[InputFile], sample_bytes: int) -> dict[Path, Shape]:
        """The shapes of the columns wanted as written, in the first rows of these files."""

        def blocks() -> Iterator[tuple[InputFile, RowBlock]]:
            for file in files:
                with reading(file.name):
                    yield from ((file, block) for block in self.sample(file, sample_bytes))

        return self._shapes_in(blocks())

    def _shapes_in(self, blocks: Iterable[tuple[InputFile, RowBlock]]) -> dict[Path, Shape]:
        shapes: dict[Path, Shape] = {}
        for file, block in blocks:
            self.parsed(file, block, partial(add_shapes, names=self.as_written, shapes=shapes))
        return {path: shape for path, shape in shapes.items() if self.wants(path[0])}

    def _is_array(self, file: InputFile) -> bool:
        with super().open_text(file) as read:
            return json_array.peek(read)[0]


def _refuse_new_text(old: Types, new: Types, file: InputFile) -> None:
    """Raise if values would become JSON text in just some work units, unknown to a step."""
    for name, kind in old.items():
        for path, before in new_text(kind, new[name], (name,)):
            if not pa.types.is_null(before):
                raise ArrowtokError(
                    f"From {file.name} on, no one type holds the field {'.'.join(path)!r}, and a "
                    "step may read it. List the other columns in input_columns, or pass "
                    "full_scan=True to have it as JSON text in every row."
                )


def _refuse_two_types(name: str, schemas: dict[str, pa.Schema]) -> NoReturn:
    """Raise for a column that a step reads, and that no one type holds in these files."""
    kinds = [(file, types_in(schema).get(name, pa.null())) for file, schema in schemas.items()]
    files = {str(settled(kind)): file for file, kind in kinds[::-1] if kind != pa.null()}
    holds = ", but ".join(f"{kind:.200} in {file}" for kind, file in [*files.items()][::-1][:4])
    raise ArrowtokError(
        f"Column {name!r} holds {holds}. A step reads it, so it must have one type."
    )
