"""CSV and TSV. Every value is read as text, and becomes a number only if that changes nothing."""

import codecs
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from itertools import islice
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from arrowtok.errors import ArrowtokError, ArrowtokWarning
from arrowtok.io.names import Remembered, folded
from arrowtok.io.readers import decoding
from arrowtok.io.readers.base import LateField, Survey, Written
from arrowtok.io.readers.csv_header import DELIMITERS, MOST_TITLE_LINES, with_header
from arrowtok.io.readers.csv_quotes import first_joined
from arrowtok.io.readers.csv_rows import CsvRows
from arrowtok.io.readers.csv_types import common_types, fitting, typed, wider
from arrowtok.io.readers.lines import Malformed, Parser, RowBlock
from arrowtok.io.schemas import unify
from arrowtok.io.store.input_file import InputFile, printable, reading
from arrowtok.io.units import Fragment

_HEADER_BLOCK_BYTES = 1 << 16


@dataclass(frozen=True)
class CsvReader(CsvRows):
    """Reads CSV and TSV. Each column gets the narrowest type that all its sampled values fit."""

    written: Written | None = None
    # From `for_file`: the cells of the first row, each column's place, and the offset of the rows.
    header: Sequence[str] = ()
    places: Mapping[str, int] = field(default_factory=dict)
    start: int = 0

    own_options = ("encoding", "delimiter", "quoting", "escape_char", "header_line", "full_scan")

    def for_job(
        self, files: Sequence[InputFile], sample_bytes: int, written: Written | None
    ) -> Self:
        return replace(self, written=written and Remembered(written))

    def for_file(self, file: InputFile) -> Self:
        lines = decoding.first_lines(file, self.options.encoding, _HEADER_BLOCK_BYTES)
        options = with_header(self.options, lines, self._named)
        return replace(self, options=options)._with_first_row(file)

    def survey(self, file: InputFile, sample_bytes: int) -> Survey:
        reader = self.for_file(file)
        if reader._has_header:
            named = list(filter(self._is_named, reader.header))
            unify({file.name: pa.schema((name, pa.null()) for name in named)})  # Refuses a repeat.
            if not named:
                reader._refuse_title(file)
        cuts = []

        def blocks() -> Iterator[RowBlock]:
            for block in reader.sample(file, sample_bytes):
                yield block
                if block.raw.endswith(b"\n") and block.offset + len(block.raw) < file.size:
                    cuts.append(block.offset + len(block.raw))

        schema = reader._schema_of(file, blocks())
        # With quoting, cut only where the sample saw rows end: elsewhere a line end may be quoted.
        return Survey(schema, self.fragments(file, cuts if self.options.quoting else None))

    def rescanned(
        self, files: Sequence[InputFile], fragments: Sequence[Fragment], schema: pa.Schema
    ) -> tuple[Self, pa.Schema]:
        # Parts that are finished get cast to the new types. Only integers can be spelled again
        # from their values, so a column that does not fit becomes text, and never floats.
        kinds = dict(zip(schema.names, schema.types, strict=True))
        for fragment in fragments:
            with reading((file := files[fragment.file]).name):
                reader = self.for_file(file)
                for each in reader._schema_of(file, reader._blocks_of(file, fragment)):
                    if wider(each.type, known := kinds.get(each.name, pa.null())) == known:
                        continue
                    if known == pa.float64():
                        reader._refuse_text(file, fragment, schema, each.name)
                    kinds[each.name] = pa.string()
        return self, pa.schema(kinds)

    def common_schema(self, schemas: dict[str, pa.Schema]) -> pa.Schema:
        return common_types(schemas.values())

    def parser(self, file: InputFile, schema: pa.Schema, names: list[str]) -> Parser:
        fields = [schema.field(name) for name in names if name in self.places]
        dropped = filter(self._is_typed, sorted(self.places.keys() - schema.names))
        checked = [*fields, *(pa.field(name, pa.null()) for name in dropped)]

        def parse(data: bytes) -> pa.Table:
            table = self._strings(data, [each.name for each in checked])
            for index, each in enumerate(checked):
                table = table.set_column(index, each, typed(table[index], each))
            return table.select(range(len(fields)))

        return parse

    def tables(
        self, file: InputFile, fragment: Fragment, schema: pa.Schema, names: list[str]
    ) -> Iterator[tuple[RowBlock, pa.Table]]:
        is_settled = not self.options.quoting
        for block, table in super().tables(file, fragment, schema, names):
            is_settled = is_settled or self._warn_of_stray_quotes(file, block, len(table))
            yield block, table

    def rows_offset(self, file: InputFile) -> int:
        return self.start

    @property
    def _has_header(self) -> bool:
        return self.options.header_line != 0

    @property
    def _named(self) -> set[str]:
        """The columns that the caller asks for by name."""
        return {*self.text_columns, *(self.options.input_columns or ())}

    def _places_of(self, cells: Sequence[str]) -> dict[str, int]:
        """Where each column is. A name is made up for a side column without one of its own."""
        places: dict[str, int] = {}
        for place, cell in enumerate(cells):
            is_named = self._has_header and cell and not (cell in places and self._is_typed(cell))
            name = cell if is_named else f"column_{place + 1}"
            while not is_named and self._has_header and name in cells:
                name += "_"
            places.setdefault(name, place)
        return places

    def _is_named(self, name: str) -> bool:
        return folded(name) in map(folded, self._named)

    def _is_typed(self, name: str) -> bool:
        """Whether this is a side column that can reach the output."""
        is_side = self.wants(name) and name not in self.text_columns
        return is_side and (self.written is None or self.written(name))

    def _is_unnamed(self, name: str) -> bool:
        """Whether `name` was made up for a cell of the header."""
        return self._has_header and name not in self.header

    def _with_first_row(self, file: InputFile) -> Self:
        start = decoding.line_offset(file, self.options.encoding, self.options.header_line or 1)
        for block in self.blocks(file, start, None, _HEADER_BLOCK_BYTES):
            first = next(self.each_row(block), None)
            for bad in block.bad[:1] if self._has_header else ():
                if first is None or bad.start < block.offset + first.start():
                    raise self.fault(file, bad.start, f"{bad.cause} A header cannot be skipped.")
            if first:
                cells = self._csv(first[0]).schema.names
                if len(cells) == 1 and self.options.delimiter is None:
                    self._refuse_other_delimiter(file, block.offset + first.start(), cells[0])
                start = block.offset + first.end() if self._has_header else 0
                return replace(self, header=cells, places=self._places_of(cells), start=start)
        return replace(self, start=start)

    def _schema_of(self, file: InputFile, blocks: Iterable[RowBlock]) -> pa.Schema:
        """The file's columns, in the types that fit these blocks."""
        names = list(filter(self.wants, self.places))
        unnamed = set(filter(self._is_unnamed, names)) - self.text_columns
        kinds = {name: pa.null() for name in names if name in unnamed or self._is_typed(name)}
        for block in blocks:
            table = self.parsed(file, block, partial(self._strings, names=list(kinds)))
            kinds = {name: fitting(table[name], least) for name, least in kinds.items()}
        # A delimiter at the end of each line makes a column without a name or values.
        kept = (name for name in names if name not in unnamed or kinds[name] != pa.null())
        types = {name: kind for name, kind in kinds.items() if self._is_typed(name)}
        return pa.schema((name, types.get(name, pa.string())) for name in kept)

    def _refuse_text(
        self, file: InputFile, fragment: Fragment, schema: pa.Schema, name: str
    ) -> None:
        """Raise for the first text in a column of floats."""
        as_text = pa.schema((each, pa.string()) for each in self.places)
        only = as_text.set(as_text.get_field_index(name), schema.field(name))
        try:
            for _ in self.tables(file, fragment, only, [name]):
                pass
        except LateField as late:
            raise ArrowtokError(f"{late} Or name that column in remove_columns.") from None

    def _refuse_other_delimiter(self, file: InputFile, offset: int, name: str) -> None:
        """Raise if the only column's name holds a common delimiter, which was probably meant."""
        if (likely := max(reversed(DELIMITERS), key=name.count)) in name:
            usual = self.options.separator
            cause = (
                f"there is no {usual!r} between fields. Pass delimiter={likely!r}, or "
                f"delimiter={usual!r} if the file has one column."
            )
            raise self.fault(file, offset, cause)

    def _refuse_title(self, file: InputFile) -> None:
        """Raise if a row near the top names a needed column: the header line may be a title."""
        for block in islice(self.blocks(file, self.start, None, _HEADER_BLOCK_BYTES), 1):
            for row in islice(self.each_row(block), MOST_TITLE_LINES):
                if named := self.text_columns.intersection(self._csv(row[0]).schema.names):
                    offset = block.offset + row.start()
                    line = self.line_number(file, offset)
                    cause = f"{min(named)!r} is named here, not above. Pass header_line={line}."
                    raise self.fault(file, offset, cause)

    def _warn_of_stray_quotes(self, file: InputFile, block: RowBlock, rows: int) -> bool:
        """Warn if the lines inside quotes look like rows. Return whether they do."""
        if block.clean.count(b"\n" if block.clean.endswith(b"\n") else b"\r") <= rows:
            return False
        delimiter = self.options.separator.encode()
        if (start := first_joined(self.each_row(block), delimiter, len(self.header))) is None:
            return False
        cause = (
            "the lines inside these quotes look like rows, but are read as one value. "
            'If " is an ordinary character in this file, pass quoting=False.'
        )
        message = str(self.fault(file, block.offset + start, cause))
        warnings.warn(message, ArrowtokWarning, stacklevel=2)
        return True

    def _strings(self, data: bytes, names: list[str]) -> pa.Table:
        """Parse rows into these columns of text. The other columns are only counted."""
        if not (width := len(self.header)):
            return pa.table({})
        try:
            table = self._csv(data, [self.places[name] for name in names] or [0])
        except pa.ArrowInvalid as invalid:
            if not (counts := re.search(r"Expected (\d+) columns, got (\d+)", str(invalid))):
                raise Malformed(printable(str(invalid))) from None
            raise Malformed(
                f"this row has {counts[2]} field(s), but the first has {counts[1]}. Put quotes "
                f"around text that holds {self.options.separator!r} or a line end. If the names of "
                f"the columns stand below a title, pass header_line.{self.escape_advice(data)}"
            ) from None
        may_repeat = width > 1 and self._has_header and self._has_header_row(table)
        if may_repeat and self._has_header_row(self._csv(data, range(width))):
            raise Malformed("this row repeats the header. Pass joined files one by one.")
        return table.rename_columns(names) if names else table.select([])

    def _has_header_row(self, table: pa.Table) -> bool:
        cells = (self.header[int(place)] for place in table.column_names)
        return bool(pc.any(reduce(pc.and_, map(pc.equal, table.columns, cells))).as_py())

    def _csv(self, data: bytes, places: Iterable[int] | None = None) -> pa.Table:
        """Parse the columns at these places as text. Without any, the first row names them all."""
        if data.startswith(codecs.BOM_UTF8):
            data = b"\n" + data  # Here it is part of a value, which pyarrow would drop.
        data, wanted = self.with_literal_escapes(data), list(map(str, places or ()))
        numbers = list(map(str, range(len(self.header)))) if wanted else None
        return csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=numbers),
            csv.ParseOptions(
                delimiter=self.options.separator,
                quote_char=self.options.quoting and '"',
                escape_char=self.options.escape_char or False,
            ),
            csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(wanted, "string"),
                include_columns=wanted,
            ),
        )
