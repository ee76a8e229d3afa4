"""One column of a source as checked text, for those who read it without steps."""

from collections.abc import Iterator

import pyarrow as pa

from arrowtok.core.columns.nested import exposed, overlaps
from arrowtok.core.columns.text import require_text_column, text_array
from arrowtok.errors import RowError
from arrowtok.io.source import InputBatch, Source
from arrowtok.io.units import Unit


def require_texts(source: Source, column: str) -> None:
    # Not `empty_table`, which fails on JSON text inside a list or a struct.
    empty = pa.record_batch([pa.nulls(0, kind) for kind in source.schema.types], source.schema)
    require_text_column(exposed(empty, [column]).schema, column)


def read_texts(source: Source, unit: Unit, column: str) -> Iterator[tuple[InputBatch, pa.Array]]:
    """A unit's batches, each with its text. A bad row is named by its place in its file."""
    for each in source.batches(unit, [n for n in source.schema.names if overlaps(n, [column])]):
        try:
            texts = text_array(exposed(each.batch, [column])[column])
        except RowError as error:
            raise each.locate(error) from None
        yield each, texts
