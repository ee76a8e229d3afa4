"""CSV and TSV. Every value is read as text, and becomes a number only if that changes nothing."""

import codecs
import re
from functools import partial, reduce
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from arrowtok.io.readers import decoding
from arrowtok.io.readers.base import Survey
from arrowtok.io.readers.csv_syntax import Syntax, syntax
from arrowtok.io.readers.lines import FULL_SCAN_ADVICE, LineReader, Malformed, Parser, RowBlock
from arrowtok.io.schemas import unify
from arrowtok.io.store.input_file import InputFile, printable

# The text that each type accepts, from narrow to wide. "007" and "+1" are not numbers, and nor are
# more than 15 digits, which a float may not hold.
_SPELLINGS = {
    pa.null(): "^$",
    pa.int64(): r"^(0|-?[1-9]\d{0,14})?$",
    pa.float64(): r"^(-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]\d\d?)?)?$",
}
_WIDTHS = [*_SPELLINGS, pa.string()]
_HEADER_BLOCK_BYTES = 1 << 16
_MOST_TITLE_ROWS = 10
_QUOTE_ADVICE = (
    'A quote inside a quoted field is written twice. If " is an ordinary character in this file, '
    "pass quoting=False; if the fields are not separated by {delimiter!r}, pass delimiter."
)


class CsvReader(LineReader):
    """Reads CSV and TSV. Each column gets the narrowest type that all its sampled values fit."""

    own_options = ("encoding", "delimiter", "quoting", "header_line", "full_scan")

    def survey(self, file: InputFile, sample_bytes: int) -> Survey:
        header, _ = self._header(file)
        schema = self.wanted(pa.schema((name, pa.null()) for name in header))
        unify({file.name: schema})  # Refuses a repeated name.
        if self.options.header_line and self.text_columns.isdisjoint(header):
            self._refuse_title(file)
        cuts = []
        for block in self.sample(file, sample_bytes):
            table = self.parsed(file, block, partial(self._strings, header=header))
            schema = pa.schema((each.name, self._widened(each, table)) for each in schema)
            if block.raw.endswith(b"\n") and block.offset + len(block.raw) < file.size:
                cuts.append(block.offset + len(block.raw))
        # A delimiter at the end of each line makes a column without a name or values.
        schema = pa.schema(
            each for each in schema if not self._is_unnamed(each.name) or each.type != pa.null()
        )
        # With quoting, cut only where the sample saw rows end: elsewhere a line end may be quoted.
        return Survey(schema, self.fragments(file, cuts if self.options.quoting else None))

    def common_schema(self, schemas: dict[str, pa.Schema]) -> pa.Schema:
        kinds: dict[str, pa.DataType] = {}
        for field in (field for schema in schemas.values() for field in schema):
            kinds[field.name] = max(field.type, kinds.get(field.name, pa.null()), key=_WIDTHS.index)
        return pa.schema((name, pa.string() if t == pa.null() else t) for name, t in kinds.items())

    def parser(self, file: InputFile, schema: pa.Schema, names: list[str]) -> Parser:
        header, _ = self._header(file)
        fields = [schema.field(name) for name in names if name in header]
        empty = [name for name in header if name not in schema.names and self.wants(name)]

        def parse(data: bytes) -> pa.Table:
            strings = self._strings(data, header)
            for name in empty:
                _typed(strings[name], pa.field(name, pa.null()))
            table = strings.select([field.name for field in fields])
            for index, field in enumerate(fields):
                table = table.set_column(index, field, _typed(strings[field.name], field))
            return table

        return parse

    def cut(self, data: bytes, lines_end: int, *, final: bool) -> tuple[int, bytes]:
        patterns, runs, end = self._syntax, [], 0
        while True:
            start = _skip(patterns.blanks, data, end, lines_end)
            if (end := _skip(patterns.rows, data, start, lines_end)) == start:
                break
            runs.append(data[start:end])
        if lines_end and not end:
            advice = _QUOTE_ADVICE.format(delimiter=self._delimiter)
            if not patterns.open_row.fullmatch(data, 0, lines_end):
                raise Malformed(f"a quote in this row is not closed at its field's end. {advice}")
            if final or len(data) > self.options.max_row_bytes:
                within = "" if final else " within max_row_bytes"
                raise Malformed(f"a quote in this row is not closed{within}. {advice}")
        return end, b"".join(runs)

    def rows_of(self, block: RowBlock) -> list[re.Match[bytes]]:
        return [found for found in self._syntax.row.finditer(block.raw) if found[1]]

    def rows_offset(self, file: InputFile) -> int:
        return self._header(file)[1]

    @property
    def _delimiter(self) -> str:
        return self.options.delimiter or ("\t" if self.options.input_format == "tsv" else ",")

    @property
    def _syntax(self) -> Syntax:
        return syntax(self._delimiter, quoting=self.options.quoting)

    def _header(self, file: InputFile) -> tuple[list[str], int]:
        """The names of the columns, and the offset of the rows."""
        line = self.options.header_line
        start = decoding.line_offset(file, self.options.encoding, max(line, 1))
        for block in self.blocks(file, start, None, _HEADER_BLOCK_BYTES):
            for first in self.rows_of(block)[:1]:
                cells = self._csv(first[0], None).schema.names
                if len(cells) == 1 and self.options.delimiter is None:
                    self._refuse_other_delimiter(file, block.offset + first.start(), cells[0])
                names = [(line and cell) or f"column_{n}" for n, cell in enumerate(cells, 1)]
                return names, block.offset + first.end() if line else 0
        return [], start

    def _refuse_other_delimiter(self, file: InputFile, offset: int, name: str) -> None:
        """Raise if the only column's name holds a common delimiter, which was probably meant."""
        if likely := max(";\t|,", key=name.count) if re.search("[;\t|,]", name) else None:
            cause = (
                f"there is no {self._delimiter!r} between fields. Pass delimiter={likely!r}, or "
                f"delimiter={self._delimiter!r} if the file has one column."
            )
            raise self.fault(file, offset, cause)

    def _refuse_title(self, file: InputFile) -> None:
        """Raise if a row near the top names a needed column: the header line is then a title."""
        start = self.rows_offset(file)
        for block in islice(self.blocks(file, start, None, _HEADER_BLOCK_BYTES), 1):
            for row in self.rows_of(block)[:_MOST_TITLE_ROWS]:
                if named := self.text_columns.intersection(self._csv(row[0], None).schema.names):
                    offset = block.offset + row.start()
                    line = self.line_number(file, offset)
                    cause = f"{min(named)!r} is named here, not above. Pass header_line={line}."
                    raise self.fault(file, offset, cause)

    def _is_unnamed(self, name: str) -> bool:
        """Whether `name` was made up for an empty cell of the header."""
        return bool(self.options.header_line and re.fullmatch(r"column_\d+", name))

    def _strings(self, data: bytes, header: list[str]) -> pa.Table:
        """Parse rows with every column as text."""
        try:
            table = self._csv(data, header)
        except pa.ArrowInvalid as invalid:
            if not (counts := re.search(r"Expected (\d+) columns, got (\d+)", str(invalid))):
                raise Malformed(printable(str(invalid))) from None
            raise Malformed(
                f"this row has {counts[2]} field(s), but the first has {counts[1]}. Put quotes "
                f"around text that holds {self._delimiter!r} or a line end. If the names of the "
                "columns stand below a title, pass header_line."
            ) from None
        if len(header) > 1 and self.options.header_line:
            same = reduce(pc.and_, map(pc.equal, table.columns, header))
            if pc.any(same).as_py():
                raise Malformed("this row repeats the header. Pass joined files one by one.")
        return table

    def _csv(self, data: bytes, header: list[str] | None) -> pa.Table:
        if data.startswith(codecs.BOM_UTF8):
            data = b"\n" + data  # Here it is part of a value, which pyarrow would drop.
        return csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=header),
            csv.ParseOptions(delimiter=self._delimiter, quote_char=self.options.quoting and '"'),
            csv.ConvertOptions(
                check_utf8=False, column_types=dict.fromkeys(header or (), "string")
            ),
        )

    def _widened(self, field: pa.Field, table: pa.Table) -> pa.DataType:
        """The narrowest type, no narrower than the field's, that fits its values in `table`."""
        if field.name in self.text_columns:
            return pa.string()
        wider = _WIDTHS[_WIDTHS.index(field.type) : -1]
        return next((kind for kind in wider if _all_spell(table[field.name], kind)), pa.string())


def _skip(pattern: re.Pattern[bytes], data: bytes, start: int, stop: int) -> int:
    """Where the match of `pattern` at `start` ends."""
    found = pattern.match(data, start, stop)
    return found.end() if found else start


def _all_spell(values: pa.ChunkedArray, kind: pa.DataType) -> bool:
    """Whether every string is a value of the type `kind`, or empty."""
    return bool(pc.all(pc.match_substring_regex(values, _SPELLINGS[kind]), min_count=0).as_py())


def _typed(values: pa.ChunkedArray, field: pa.Field) -> pa.ChunkedArray:
    """Convert strings to the field's type. An empty one becomes null, unless that is text."""
    if field.type == pa.string():
        return values
    if not _all_spell(values, field.type):
        raise Malformed(
            f"column {field.name!r} holds {field.type} in the first rows, but "
            f"{values[-1].as_py()!r:.60} here. {FULL_SCAN_ADVICE}."
        )
    if field.type == pa.null():
        return pa.chunked_array([pa.nulls(len(values))])
    return pc.if_else(pc.equal(values, ""), None, values).cast(field.type)
