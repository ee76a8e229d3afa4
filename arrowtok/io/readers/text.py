"""Plain text, as one column."""

import codecs
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from arrowtok.errors import ArrowtokError, RowError
from arrowtok.io.bad_rows import BadRow
from arrowtok.io.batching import BATCH_BYTES
from arrowtok.io.readers import decoding
from arrowtok.io.readers.base import Survey
from arrowtok.io.readers.blocks import SKIP_ADVICE
from arrowtok.io.readers.lines import LineReader, Parser
from arrowtok.io.readers.options import ReadOptions
from arrowtok.io.store.input_file import InputFile
from arrowtok.io.units import Fragment

_SCHEMA = pa.schema({"text": pa.string()})


class TextReader(LineReader):
    """A row for each line that is not blank."""

    own_options = ("encoding", "sample_by")

    @classmethod
    def for_options(cls, options: ReadOptions) -> type["TextReader"]:
        return WholeFileReader if options.sample_by == "file" else cls

    def survey(self, file: InputFile, sample_bytes: int) -> Survey:
        return Survey(_SCHEMA, self.fragments(file))

    def parser(self, file: InputFile, schema: pa.Schema, names: list[str]) -> Parser:
        return _lines


class WholeFileReader(TextReader):
    """A row for each file."""

    def survey(self, file: InputFile, sample_bytes: int) -> Survey:
        rows = None if self.options.skips else 1
        return Survey(_SCHEMA, [Fragment(0, file.size, file.size, rows)])

    def read(
        self, file: InputFile, fragment: Fragment, schema: pa.Schema, names: list[str]
    ) -> Iterator[pa.RecordBatch]:
        whole = bytearray()
        with decoding.open_text(file, self.options.encoding) as read:
            while chunk := read(BATCH_BYTES):
                whole += chunk
                if len(whole) > self.options.max_row_bytes:
                    self._skip(file, None, self.options.oversize_cause())
                    return
        data = bytes(whole)
        if not self.options.skips or decoding.first_invalid(data, len(data)) is None:
            self.refuse_wide_text(file, data)
        if (invalid := decoding.first_invalid(data, len(data))) is not None:
            self._skip(file, invalid, self.undecodable_cause())
            return
        yield pa.record_batch([_text(data.removeprefix(codecs.BOM_UTF8))], schema=_SCHEMA)

    def locate(
        self, file: InputFile, fragment: Fragment, schema: pa.Schema, error: RowError
    ) -> ArrowtokError:
        return ArrowtokError(f"{file.name}{error.place and ', ' + error.place}: {error.cause}")

    def _skip(self, file: InputFile, offset: int | None, cause: str) -> None:
        """Report the file as a bad row, or raise if those are not skipped."""
        if not self.options.skips:
            if offset is None:
                raise ArrowtokError(f"{file.name}: {cause} {SKIP_ADVICE}")
            raise self.bad_row(file, offset, cause)
        if self.on_skip:
            self.on_skip(BadRow(file.name, self.line_number(file, offset or 0), cause), 0)


def _text(data: bytes) -> pa.StringArray:
    data = decoding.with_newlines(data)
    return decoding.as_string(data, len(data))


def _lines(data: bytes) -> pa.Table:
    lines = pc.split_pattern(_text(data), "\n").flatten()
    filled = pc.match_substring_regex(lines, r"[^ \t]")
    return pa.table([lines.filter(filled)], schema=_SCHEMA)
