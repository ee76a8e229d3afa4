"""Finding the types of JSON rows, and reading rows in a schema."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from arrowtok.errors import ArrowtokError
from arrowtok.io.batching import concatenate
from arrowtok.io.names import holders
from arrowtok.io.readers.base import LateField
from arrowtok.io.readers.decoding import with_newlines
from arrowtok.io.readers.json_columns import Names, Path, require_typed, what_is_late
from arrowtok.io.readers.json_fields import as_json, nested_paths
from arrowtok.io.readers.json_rows import RowReader, Types, around_long_rows
from arrowtok.io.readers.json_values import (
    SURROGATE,
    Row,
    array_of,
    by_key,
    is_utf8,
    types_of,
)
from arrowtok.io.readers.lines import FULL_SCAN_ADVICE, Malformed
from arrowtok.io.widening import observed, struct_of, types_in, widened, wider

# Every row pays for each column.
MOST_COLUMNS = 2000

_LATE_ADVICE = f"{FULL_SCAN_ADVICE}, or list the columns to read in input_columns."


@dataclass(frozen=True)
class Demand:
    """What a job wants of the columns of JSON rows."""

    # `input_columns`, as a test of a column and as names, and the columns that steps read.
    wants: Callable[[str], bool]
    wanted: Names | None
    read: Names
    # Those that steps want as written, and the paths of the ones that have a type of their own.
    as_written: Collection[str]
    fixed: Collection[Path]
    # Whether a column that is first seen in a later row would reach the output.
    takes_new: bool

    def reads(self, name: str) -> bool:
        return self.read.touches((name,))

    def columns(self, rows: list[Row], is_needed: Callable[[str], bool]) -> dict[str, list[Any]]:
        """The values of each needed column, with just the fields that are wanted."""
        columns = {name: values for name, values in by_key(rows).items() if is_needed(name)}
        if self.wanted is None:
            return columns
        return {name: self.wanted.chosen(values, (name,)) for name, values in columns.items()}

    def is_complete(self, types: Types) -> bool:
        """Whether no later row can have a wanted key that these columns lack."""
        return bool(self.wanted and not self.wanted.absent(types) and self.can_ignore_others(types))

    def can_ignore_others(self, types: Types) -> bool:
        """Whether every key that matters inside these columns is one that their types have."""
        wanted = self.wanted or Names(frozenset(types))
        return all(wanted.names_every_key(kind, (name,)) for name, kind in types.items())

    def within_limit(self, types: Types, place: str) -> Types:
        """The columns that a schema keeps of these. Raises if too many would reach the output."""
        if len(types) <= MOST_COLUMNS:
            return types
        if self.takes_new:
            raise ArrowtokError(
                f"{place} has over {MOST_COLUMNS:,} columns, since each top-level key is one. "
                "List those to read in input_columns."
            )
        kept = (name for at, name in enumerate(types) if at < MOST_COLUMNS or self.reads(name))
        return {name: types[name] for name in kept}


def scan(data: bytes, types: Types, demand: Demand, place: str) -> Types:
    """The types, no narrower than `types`, of the wanted columns of these rows."""
    reader = RowReader(types, {}, demand.wants, ignores_others=demand.is_complete(types))
    for part in reader.parts(with_newlines(data), demand.reads):
        if isinstance(part, pa.Table):
            types = {name: _with_table(kind, part[name]) for name, kind in types.items()}
        else:
            columns = demand.columns(part, lambda name: is_utf8(name) and demand.wants(name))
            found = as_json(types_of(columns, types), demand.fixed)
            require_typed(columns, types, found, demand.read)
            types = demand.within_limit(found, place)
        reader.types, reader.ignores_others = types, demand.is_complete(types)
    return types


class Parser:
    """Gives blocks of rows as tables with the columns `names` of `schema`."""

    def __init__(self, schema: pa.Schema, names: list[str], demand: Demand) -> None:
        known = types_in(schema)
        self._known, self._demand = known, demand
        self._types = {name: known[name] for name in names}
        self._row = struct_of(self._types)
        self._takes_new = demand.takes_new and demand.wanted is None and bool(names)
        # A step may read a column that only later rows have.
        absent = demand.read.absent(known) if names and demand.wanted is None else []
        awaited = [each for name in absent for each in holders(name) if each not in known]
        is_closed = not self._takes_new and demand.can_ignore_others(self._types)
        told = self._types | dict.fromkeys(awaited if is_closed else (), pa.null())
        others = {name: kind for name, kind in known.items() if name not in self._types}
        self._reader = RowReader(told, others, self._needs, ignores_others=is_closed)

    def __call__(self, data: bytes) -> pa.Table:
        runs = (self._batch(run) for run in around_long_rows(with_newlines(data)))
        return pa.Table.from_batches([each for each in runs if len(each)], pa.schema(self._row))

    def _needs(self, name: str) -> bool:
        if name in self._known:
            return name in self._types
        is_sought = self._takes_new or (bool(self._types) and self._demand.reads(name))
        return is_sought and self._demand.wants(name)

    def _batch(self, data: bytes) -> pa.RecordBatch:
        batches, schema = [], pa.schema(self._row)
        for part in self._reader.parts(data, self._needs):
            if isinstance(part, pa.Table):
                for batch in part.to_batches():
                    arrays = [widened(batch[name], kind) for name, kind in self._types.items()]
                    batches.append(pa.record_batch(arrays, schema) if arrays else batch.select([]))
            elif cause := self._late(part):
                raise LateField(f"{cause} {_LATE_ADVICE}")
            else:
                batches.append(pa.RecordBatch.from_struct_array(array_of(part, self._row)))
        return concatenate(batches or [pa.RecordBatch.from_pylist([], schema)])

    def _late(self, rows: list[Row]) -> str | None:
        """Why these rows do not fit the schema, if they are sound but do not."""
        demand, columns = self._demand, self._demand.columns(rows, self._needs)
        if not is_utf8("".join(columns)):
            raise Malformed(SURROGATE)
        for path in nested_paths(rows, demand.as_written):
            if path not in demand.fixed and path[0] in columns:
                return f"the field {'.'.join(path)!r} is not of this type in the first rows."
        found = types_of(columns, self._types)
        require_typed(columns, self._types, found, demand.read)
        return next(what_is_late(self._types, found), None)


def _with_table(kind: pa.DataType, column: pa.ChunkedArray) -> pa.DataType:
    """`kind`, which pyarrow has read `column` in, with the large integers of that noted."""
    for chunk in column.chunks:
        if (found := observed(chunk)) != chunk.type:
            kind = wider(kind, found)
    return kind
