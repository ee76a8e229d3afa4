"""Comparing a tokenizer with its reference on a sample of some input."""

from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa

from arrowtok.core.columns.nested import exposed, overlaps
from arrowtok.core.columns.text import require_text_column, text_array
from arrowtok.errors import ArrowtokError, RowError
from arrowtok.integrations.references import Reference
from arrowtok.io.inputs import Source, Unit
from arrowtok.jobs.plan import first_batches
from arrowtok.tokenizer import Tokenizer

_MOST_UNITS = 16


class Difference(NamedTuple):
    place: str
    text: str
    ours: list[int]
    theirs: list[int]

    @property
    def token(self) -> int:
        pairs = enumerate(zip(self.ours, self.theirs, strict=False))
        shorter = min(len(self.ours), len(self.theirs))
        return next((index for index, (ours, theirs) in pairs if ours != theirs), shorter)


def compare(
    source: Source, column: str, rows: int, tokenizer: Tokenizer, reference: Reference
) -> tuple[int, int, Difference | None]:
    """How many rows and tokens were equal, and the first difference. Nulls count as empty text."""
    equal = tokens = 0
    for unit, first_row, texts in _sample(source, column, rows):
        ours = tokenizer.encode_batch(texts, padding=False, truncation=False)["input_ids"]
        strings = texts.to_pylist()
        results = zip(strings, ours.to_pylist(), reference.encode(strings), strict=True)
        for row, (text, own, theirs) in enumerate(results, first_row):
            if own != theirs:
                place = str(source.locate(unit, RowError(row, ""))).rstrip(": ")
                return equal, tokens, Difference(place, text, own, theirs)
            equal, tokens = equal + 1, tokens + len(own)
    if not equal:
        raise ArrowtokError("The input has no rows to compare.")
    return equal, tokens, None


def _sample(source: Source, column: str, rows: int) -> Iterator[tuple[Unit, int, pa.Array]]:
    """The first rows of evenly spaced units."""
    require_text_column(exposed(source.schema.empty_table(), [column]).schema, column)
    read = [name for name in source.schema.names if overlaps(name, [column])]
    units = source.units[:: -(-len(source.units) // min(rows, _MOST_UNITS))]
    for index, unit in enumerate(units):
        first_row = 0
        for batch in first_batches(source.read(unit, read), rows // (len(units) - index)):
            try:
                texts = text_array(exposed(batch, [column])[column])
            except RowError as error:
                raise source.locate(unit, error.relocated(row=first_row + error.row)) from None
            yield unit, first_row, texts.fill_null("")
            first_row += len(batch)
        rows -= first_row
