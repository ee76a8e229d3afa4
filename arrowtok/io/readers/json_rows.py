"""A block of JSON Lines as a table."""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.json import ParseOptions, ReadOptions, read_json

from arrowtok.errors import ArrowtokError
from arrowtok.io.readers.decoding import with_newlines
from arrowtok.io.readers.lines import FULL_SCAN_ADVICE, Malformed
from arrowtok.io.schemas import conform, unify
from arrowtok.io.store.input_file import printable
from arrowtok.kernels.runtime.types import Positions

IsNeeded = Callable[[str], bool]

# pyarrow refuses a row of over 1 MB, whatever its block size. Python parses those that come near.
LONG_ROW_BYTES = 800_000

_EXACT_IN_FLOAT = 2.0**53
_ONE_PER_LINE = "A file must have one whole object on each line, or be one array of objects."
_LEAVE_OUT = "list the other columns in input_columns"
_NOT_FINITE = "Invalid JSON value"  # As pyarrow words it.
_SURROGATE = "a string holds a lone surrogate, which UTF-8 cannot."


def parse_rows(data: bytes, known: pa.Schema, is_needed: IsNeeded) -> pa.Table:
    """Parse JSON Lines into a table of the fields that are needed.

    The fields of `known` come first, in its types or wider ones, and then any others.
    """
    data, tables, done = with_newlines(data), [], 0
    starts, ends = _lines(data)
    for row in np.flatnonzero(ends - starts > LONG_ROW_BYTES):
        tables.append(_short_rows(data[done : starts[row]], known, is_needed))
        tables += _long_row(data[starts[row] : ends[row]], is_needed)
        done = ends[row]
    tables.append(_short_rows(data[done:], known, is_needed))
    return tables[0] if len(tables) == 1 else _joined(tables)


def require_exact_integers(table: pa.Table, data: bytes) -> None:
    """Raise if an integer in `data` was rounded on its way into `table`.

    pyarrow rounds one that is too large for int64, or that stands among fractions.
    """
    if large := {value for floats in _floats(table) for value in _large(floats)}:
        list(read_objects(data, lambda name: False, partial(_unrounded, floats=large)))


def read_strings(data: bytes, names: Collection[str]) -> pa.Table | None:
    """Just these columns of JSON Lines, or None unless each has strings and nothing else."""
    _count_objects(data := with_newlines(data))
    strings = pa.schema((name, pa.string()) for name in names)
    only = ParseOptions(explicit_schema=strings, unexpected_field_behavior="ignore")
    try:
        table = read_json(pa.BufferReader(data), _in_one_block(data), only)
    except pa.ArrowInvalid:
        return None
    return None if any(each.null_count == len(table) for each in table.columns) else table


def read_objects(
    data: bytes, is_needed: IsNeeded, parse_int: Callable[[str], int] = int
) -> Iterator[dict[str, object]]:
    """Each line as a dict of its needed fields, parsed by Python's `json`."""
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats, parse_int=parse_int)
    for line in filter(lambda line: line.strip(b" \t"), data.splitlines()):
        try:
            row = decoder.decode(line.decode())
        except (ValueError, RecursionError) as error:
            detail = re.sub(r": line 1 (column \d+).*", r", \1", str(error))
            raise Malformed(f"this is not valid JSON ({detail}). {_ONE_PER_LINE}") from None
        if not isinstance(row, dict):
            raise Malformed(f"this is not a JSON object. {_ONE_PER_LINE}")
        yield {name: value for name, value in row.items() if is_needed(name)}


def as_json_lines(rows: Iterable[object]) -> bytes:
    lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    return "".join(lines).encode(errors="backslashreplace")  # A lone surrogate is escaped again.


def _in_one_block(data: bytes) -> ReadOptions:
    return ReadOptions(use_threads=False, block_size=len(data) + 1)


def _lines(data: bytes) -> tuple[Positions, Positions]:
    """Where each line starts and ends."""
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n")) + 1
    return np.append(0, ends)[:-1], ends


def _short_rows(data: bytes, known: pa.Schema, is_needed: IsNeeded) -> pa.Table:
    """Parse rows with pyarrow. If that fails, drop the fields not needed and try again."""
    count = _count_objects(data)
    try:
        table = _read(data, known)
    except pa.ArrowInvalid:
        # pyarrow can ignore unwanted fields only by ignoring unknown ones too, so Python does it.
        try:
            table = _read(as_json_lines(read_objects(data, is_needed)), known)
        except pa.ArrowInvalid as invalid:
            raise Malformed(_explain(printable(str(invalid)))) from None
    if table.num_rows != count:
        raise Malformed(_ONE_PER_LINE)
    return table.select([name for name in table.schema.names if is_needed(name)])


def _read(data: bytes, known: pa.Schema) -> pa.Table:
    """pyarrow's JSON reader, with strings that look like times kept as text."""
    typed = partial(read_json, read_options=_in_one_block(data))
    table = typed(pa.BufferReader(data or b"\n"), parse_options=ParseOptions(explicit_schema=known))
    as_written = pa.schema((field.name, _times_as_text(field.type)) for field in table.schema)
    if as_written != table.schema:
        table = typed(pa.BufferReader(data), parse_options=ParseOptions(explicit_schema=as_written))
    try:
        table.validate()
    except pa.ArrowInvalid:  # Older versions lose the nulls that come before a list has a type.
        table = pa.Table.from_pylist(list(read_objects(data, lambda name: True)), as_written)
    if not all(pc.all(pc.is_finite(each), min_count=0).as_py() for each in _floats(table)):
        raise pa.ArrowInvalid(_NOT_FINITE)  # Older versions take NaN and Infinity.
    return table


def _long_row(line: bytes, is_needed: IsNeeded) -> Iterator[pa.Table]:
    """Parse one row that is too long for pyarrow, with Python's `json`."""
    for row in read_objects(line, is_needed):
        try:
            yield pa.Table.from_batches([pa.RecordBatch.from_struct_array(pa.array([row]))])
        except UnicodeError:
            raise Malformed(_SURROGATE) from None
        except (pa.ArrowException, OverflowError) as error:
            raise Malformed(f"no column can hold this: {printable(str(error))}") from None


def _joined(tables: list[pa.Table]) -> pa.Table:
    """The tables as one, in types that hold the values of all."""
    try:
        schema = tables[0].schema
        for table in tables:
            schema = unify({"other rows": schema, "this one": table.schema})
        batches = [conform(batch, schema) for table in tables for batch in table.to_batches()]
    except (ArrowtokError, pa.ArrowInvalid) as error:
        raise Malformed(printable(str(error))) from None
    return pa.Table.from_batches(batches, schema)


def _count_objects(data: bytes) -> int:
    """The number of lines that are not blank. Raises for one that does not start as an object."""
    starts, ends = _lines(data)
    unusual = np.flatnonzero(np.frombuffer(data, np.uint8)[starts] != ord("{"))
    stripped = [data[starts[line] : ends[line]].strip() for line in unusual]
    for line in stripped:
        if not line.startswith(b"{"):  # Older versions of pyarrow crash on `null`, or take it.
            list(read_objects(line, lambda name: False))
    return len(starts) - stripped.count(b"")


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(row := dict(pairs)) < len(pairs):
        name, _ = Counter(name for name, _ in pairs).most_common(1)[0]
        raise Malformed(f"the field {name!r} appears twice.")
    return row


def _explain(message: str) -> str:
    """Reword an error of pyarrow's JSON reader, with advice."""
    if changed := re.search(r"Column\(/(.*)\) changed from (\w+) to (\w+)", message):
        path, old, new = changed.groups()
        cause = f"the field {path.replace('/', '.')!r} is of type {new} here, but {old} elsewhere."
        advice = FULL_SCAN_ADVICE if old == "null" else f"Give it one type, or {_LEAVE_OUT}"
        return f"{cause} {advice}."
    if "convert JSON to null" in message:
        return f"a field that is null in the first rows has a value here. {FULL_SCAN_ADVICE}."
    if "convert JSON to int64" in message:
        return f"a field of integers holds {message.rpartition(':')[2]}. {FULL_SCAN_ADVICE}."
    if "Failed to get JSON string" in message or "surrogate pair" in message:
        return _SURROGATE
    if _NOT_FINITE in message:
        return f"JSON has no NaN or Infinity. Write null, or {_LEAVE_OUT}."
    return message


def _times_as_text(kind: pa.DataType) -> pa.DataType:
    """Undo pyarrow's guess that a string is a time."""
    if pa.types.is_list(kind):
        return pa.list_(_times_as_text(kind.value_type))
    if pa.types.is_struct(kind):
        return pa.struct((field.name, _times_as_text(field.type)) for field in kind)
    return pa.string() if pa.types.is_timestamp(kind) else kind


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


def _large(floats: pa.Array) -> list[float]:
    """Those that are large enough to be a rounded integer."""
    return list(floats.filter(pc.greater_equal(pc.abs(floats), _EXACT_IN_FLOAT)).to_pylist())


def _unrounded(digits: str, floats: Collection[float]) -> int:
    """A `parse_int` hook that raises for an integer that was rounded to one of `floats`."""
    if (rounded := float(digits)) in floats and rounded != int(digits):
        raise Malformed(f"{digits:.40} would be rounded. Write it as a string, or {_LEAVE_OUT}.")
    return 0
