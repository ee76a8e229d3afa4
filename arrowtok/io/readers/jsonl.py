"""JSON: an object on each line, or one array of objects, which is read as such lines."""

import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import pyarrow as pa

from arrowtok.errors import ArrowtokError, RowError
from arrowtok.io.readers import json_array
from arrowtok.io.readers.base import Survey
from arrowtok.io.readers.decoding import Read
from arrowtok.io.readers.json_fields import Path, add_shapes, as_stored, quoter, with_types
from arrowtok.io.readers.json_rows import parse_rows, require_exact_integers
from arrowtok.io.readers.json_shapes import Shape
from arrowtok.io.readers.lines import FULL_SCAN_ADVICE, LineReader, Malformed, Parser
from arrowtok.io.schemas import unify
from arrowtok.io.store.input_file import InputFile, reading
from arrowtok.io.units import Fragment


@dataclass(frozen=True)
class JsonLinesReader(LineReader):
    # The columns that steps want as written.
    as_written: Sequence[str] = ()
    # The types of those that are not left to pyarrow, and whether all rows were looked at for them.
    types: Mapping[Path, pa.DataType] = field(default_factory=dict)
    is_typed: bool = False

    own_options = ("encoding", "full_scan")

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

    def survey(self, file: InputFile, sample_bytes: int) -> Survey:
        schema = pa.schema([])
        # Their types are settled, so as text they only keep their place among the columns.
        quote = quoter(with_types(schema, dict.fromkeys(self.types, pa.json_())), self.wants)

        def parse(data: bytes, known: pa.Schema) -> pa.Table:
            return parse_rows(quote(data), known, self.wants)

        for block in self.sample(file, sample_bytes):
            found = self.parsed(file, block, partial(parse, known=pa.schema([]))).schema
            try:
                schema = unify({f"the earlier lines of {file.name}": schema, "later ones": found})
            except ArrowtokError:
                # Reading the block under the earlier types finds the line.
                self.parsed(file, block, partial(parse, known=schema))
                raise
        return Survey(schema, self.fragments(file))

    def common_schema(self, schemas: dict[str, pa.Schema]) -> pa.Schema:
        return with_types(unify(schemas), self.types)

    def parser(self, file: InputFile, schema: pa.Schema, names: list[str]) -> Parser:
        needed = pa.schema(as_stored(pa.struct(schema.field(name) for name in names)))
        skipped = set(schema.names).difference(names)

        def is_needed(name: str) -> bool:
            return name not in skipped and self.wants(name)

        quote = quoter(schema, is_needed)

        def parse(data: bytes) -> pa.Table:
            try:
                table = parse_rows(quoted := quote(data), needed, is_needed)
            except Malformed:
                self._require_plain(data)
                raise
            for path, news in _novelties(pa.struct(table.schema), pa.struct(needed), ()):
                raise Malformed(
                    f"the field {'.'.join(path)!r} is not {news}in the first rows. "
                    f"{FULL_SCAN_ADVICE}, or list the columns to read in input_columns."
                )
            require_exact_integers(table, quoted)
            return table

        return parse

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

    def _shapes(self, files: Sequence[InputFile], sample_bytes: int) -> dict[Path, Shape]:
        """The shapes of the columns wanted as written, in the first rows of these files."""
        shapes: dict[Path, Shape] = {}
        add = partial(add_shapes, names=self.as_written, shapes=shapes)
        for file in files:
            with reading(file.name):
                for block in self.sample(file, sample_bytes):
                    self.parsed(file, block, add)
        return {path: shape for path, shape in shapes.items() if self.wants(path[0])}

    def _require_plain(self, data: bytes) -> None:
        """Raise if a column wanted as written is nested here, though it was taken for plain."""
        shapes: dict[Path, Shape] = {}
        add_shapes(data, self.as_written, shapes)
        for path, shape in shapes.items():
            if path not in self.types and not (shape.is_plain or shape.is_open):
                name = ".".join(path)
                raise Malformed(
                    f"the field {name!r} is not of this type in the first rows. {FULL_SCAN_ADVICE}."
                )

    def _is_array(self, file: InputFile) -> bool:
        with super().open_text(file) as read:
            return json_array.peek(read)[0]


def _novelties(
    found: pa.DataType, known: pa.DataType, path: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], str]]:
    """How `found` goes beyond `known`: the path of each new or wider field, and a phrase for it.

    The phrase is empty for a new field, and names the type of a wider one.
    """
    if pa.types.is_list(found) and pa.types.is_list(known):
        yield from _novelties(found.value_type, known.value_type, path)
    elif pa.types.is_struct(found) and pa.types.is_struct(known):
        for each in found:
            if known.get_field_index(each.name) < 0:
                yield (*path, each.name), ""
            else:
                yield from _novelties(each.type, known.field(each.name).type, (*path, each.name))
    elif found != known:
        yield path, f"of type {found} "
