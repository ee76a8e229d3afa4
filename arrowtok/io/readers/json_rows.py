"""A block of JSON Lines: as tables from pyarrow, and as Python's values where pyarrow falls short.

pyarrow is always told the types. Left to find them, it makes a column as long as the block for each
new key. It never judges a row either, since its versions differ: what it refuses, Python reads.
"""

from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.json import ParseOptions, ReadOptions, read_json

from arrowtok.io.readers.json_values import Row, by_key, is_text, is_utf8, read_objects, types_of
from arrowtok.io.widening import (
    EXACT_IN_FLOAT,
    LARGE_INTEGER,
    MOST_FIELDS,
    TEXT,
    field_count,
    types_in,
)
from arrowtok.kernels.runtime.types import Positions

Types = Mapping[str, pa.DataType]

# pyarrow refuses a row of over 1 MB, whatever its block size. Python parses those that come near.
LONG_ROW_BYTES = 800_000
# The most objects times fields that are parsed at once. A field that an object lacks costs as much.
MOST_CELLS = 1 << 23

# What Python reads at a time: to learn the first types, and where pyarrow has refused a block.
_HEAD_BYTES, _PIECE_BYTES = 1 << 12, 1 << 17


class RowReader:
    """Reads rows with the columns of `types`, which its user may widen between two parts.

    If it `ignores_others`, pyarrow passes over every other key, at any depth. If not, other keys
    must be seen, so it learns the types of the columns that are not `needed`, to tell pyarrow.
    """

    def __init__(
        self, types: Types, others: Types, needed: Callable[[str], bool], *, ignores_others: bool
    ) -> None:
        self.types, self.ignores_others = types, ignores_others
        self._needed, self._others, self._first_others = needed, others, others

    def parts(self, data: bytes, matters: Callable[[str], bool]) -> Iterator[pa.Table | list[Row]]:
        """The rows in order. A table's values fit `types`; it may have other columns too."""
        if (table := self._by_pyarrow(data)) is None:  # Often the first rows show what it lacks.
            head = next(pieces(data, _HEAD_BYTES), b"")
            yield self._by_python(head, matters)
            table = self._by_pyarrow(data := data[len(head) :])
        yield from self._in_pieces(data, matters) if table is None else [table]

    def _in_pieces(
        self, data: bytes, matters: Callable[[str], bool]
    ) -> Iterator[pa.Table | list[Row]]:
        has_hope = len(data) > _PIECE_BYTES
        for piece in pieces(data, _PIECE_BYTES):
            if has_hope and (table := self._by_pyarrow(piece)) is not None:
                yield table
            else:
                yield self._by_python(piece, matters)
                has_hope = not any(map(_has_text, self._told().values()))
        if any(map(_has_text, self._others.values())):
            self._others = self._first_others  # It may have been one odd row.

    def _told(self) -> Types:
        return self.types if self.ignores_others else {**self._others, **self.types}

    def _by_pyarrow(self, data: bytes) -> pa.Table | None:
        return read_typed(data, self._told(), ignores_others=self.ignores_others)

    def _by_python(self, data: bytes, matters: Callable[[str], bool]) -> list[Row]:
        rows = list(read_objects(data, matters))
        if not self.ignores_others and len(self._others) < MOST_FIELDS:
            columns = by_key(rows)
            names = [name for name in columns if not self._needed(name) and is_utf8(name)]
            unneeded = {name: columns[name] for name in names[:MOST_FIELDS]}
            self._others = types_of(unneeded, self._others)
        return rows


def read_typed(data: bytes, types: Types, *, ignores_others: bool) -> pa.Table | None:
    """pyarrow's reading of JSON Lines in these types, or None unless it is sure to be right."""
    schema = pa.schema((name, _as_told(kind)) for name, kind in types.items())
    if ignores_others and any(map(_has_text, types.values())):
        return None
    if (
        piece_count(data, field_count(pa.struct(schema))) > 1
        or (count := _count_objects(data)) is None
    ):
        return None
    others = "ignore" if ignores_others else "error"
    try:
        table = read_json(
            pa.BufferReader(data or b"\n"),
            ReadOptions(use_threads=False, block_size=len(data) + 1),
            ParseOptions(explicit_schema=schema, unexpected_field_behavior=others),
        )
        table.validate()  # Older versions lose the nulls of a list that has nothing else.
    except pa.ArrowInvalid:
        return None
    return table if table.num_rows == count and not any(map(_has_doubts, _floats(table))) else None


def piece_count(data: bytes, fields: int) -> int:
    """Into how many pieces to cut rows with so many fields, so that each has about `MOST_CELLS`."""
    if fields * len(data) // len(b"{}\n") < MOST_CELLS:
        return 1
    return (
        1 + fields * int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("{"))) // MOST_CELLS
    )


def pieces(data: bytes, size: int) -> Iterator[bytes]:
    """Runs of whole lines, each of about `size` bytes."""
    start = 0
    while start < len(data):
        end = data.find(b"\n", start + size) + 1 or len(data)
        yield data[start:end]
        start = end


def around_long_rows(data: bytes) -> list[bytes]:
    """Each line that is too long for pyarrow, and the runs of lines between them."""
    cuts, start = {0, len(data)}, 0
    while start + LONG_ROW_BYTES < len(data):
        if not (end := data.rfind(b"\n", start, start + LONG_ROW_BYTES) + 1):
            end = data.find(b"\n", start) + 1 or len(data)
            cuts |= {start, end}
        start = end
    return [data[start:end] for start, end in pairwise(sorted(cuts))]


def _lines(data: bytes) -> tuple[Positions, Positions]:
    """Where each line starts and ends."""
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n")) + 1
    return np.append(0, ends)[:-1], ends


def _count_objects(data: bytes) -> int | None:
    """The number of lines that are not blank, or None if one does not start as an object.

    Older versions of pyarrow crash on a line of `null`, or take it.
    """
    starts, ends = _lines(data)
    unusual = np.flatnonzero(np.frombuffer(data, np.uint8)[starts] != ord("{"))
    firsts = [data[starts[line] : ends[line]].lstrip(b" \t\n")[:1] for line in unusual]
    return len(starts) - firsts.count(b"") if {*firsts} <= {b"", b"{"} else None


def _as_told(kind: pa.DataType) -> pa.DataType:
    """The type to tell pyarrow. Of the values that are JSON text, it can read just `{}`."""
    if pa.types.is_list(kind):
        return pa.list_(_as_told(kind.value_type))
    if pa.types.is_struct(kind) or kind == TEXT:
        return pa.struct([(name, _as_told(each)) for name, each in types_in(kind).items()])
    return pa.null() if is_text(kind) else pa.int64() if kind == LARGE_INTEGER else kind


def _has_text(kind: pa.DataType) -> bool:
    inner = (kind.field(index).type for index in range(kind.num_fields))
    return is_text(kind) or any(map(_has_text, inner))


def _floats(table: pa.Table) -> Iterator[pa.Array]:
    """The arrays of floats in a table, at any depth."""
    arrays = [chunk for column in table.columns for chunk in column.chunks]
    while arrays:
        array = arrays.pop()
        if pa.types.is_list(array.type):
            arrays.append(array.values)
        elif pa.types.is_struct(array.type):
            arrays += array.flatten()
        elif pa.types.is_float64(array.type):
            yield array


def _has_doubts(floats: pa.Array) -> bool:
    """Whether one may be a rounded integer, or a word such as `Inf`, which older versions take."""
    return not pc.all(pc.less(pc.abs(floats), float(EXACT_IN_FLOAT)), min_count=0).as_py()
