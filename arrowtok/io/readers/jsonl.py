"""JSON: an object on each line, or one array of objects, which is read as such lines."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial

import pyarrow as pa

from arrowtok.errors import ArrowtokError, RowError
from arrowtok.io.readers import json_array
from arrowtok.io.readers.base import Survey
from arrowtok.io.readers.decoding import Read
from arrowtok.io.readers.json_rows import parse_rows, require_exact_integers
from arrowtok.io.readers.lines import FULL_SCAN_ADVICE, LineReader, Malformed, Parser
from arrowtok.io.schemas import unify
from arrowtok.io.store.input_file import InputFile
from arrowtok.io.units import Fragment


class JsonLinesReader(LineReader):
    own_options = ("encoding", "full_scan")

    def survey(self, file: InputFile, sample_bytes: int) -> Survey:
        schema, parse = pa.schema([]), partial(parse_rows, is_needed=self.wants)
        for block in self.sample(file, sample_bytes):
            found = self.parsed(file, block, partial(parse, known=pa.schema([]))).schema
            try:
                schema = unify({f"the earlier lines of {file.name}": schema, "later ones": found})
            except ArrowtokError:
                # Reading the block under the earlier types finds the line.
                self.parsed(file, block, partial(parse, known=schema))
                raise
        return Survey(schema, self.fragments(file))

    def parser(self, file: InputFile, schema: pa.Schema, names: list[str]) -> Parser:
        needed = pa.schema(schema.field(name) for name in names)
        skipped = set(schema.names).difference(names)

        def parse(data: bytes) -> pa.Table:
            table = parse_rows(data, needed, lambda name: name not in skipped and self.wants(name))
            for path, news in _novelties(pa.struct(table.schema), pa.struct(needed), ()):
                raise Malformed(
                    f"the field {'.'.join(path)!r} is not {news}in the first rows. "
                    f"{FULL_SCAN_ADVICE}, or list the columns to read in input_columns."
                )
            require_exact_integers(table, data)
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
        for field in found:
            if known.get_field_index(field.name) < 0:
                yield (*path, field.name), ""
            else:
                yield from _novelties(field.type, known.field(field.name).type, (*path, field.name))
    elif found != known:
        yield path, f"of type {found} "
