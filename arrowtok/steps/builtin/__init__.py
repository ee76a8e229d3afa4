"""The base class of the built-in steps: settings, pickling, and every kind of batch."""

import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import fields
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowtok.core.caching import cached_property
from arrowtok.core.columns.nested import exposed, overlaps, without
from arrowtok.core.columns.text import require_column
from arrowtok.errors import ArrowtokError
from arrowtok.kernels.runtime.types import Positions
from arrowtok.steps.adapters.mappings import apply_to_mapping, arrow_column
from arrowtok.steps.context import Context
from arrowtok.steps.output import (
    CHUNK_BYTES,
    Output,
    as_one_batch,
    bounded_runs,
    chunks,
    padded_runs,
    row_bytes,
    rows_from,
)
from arrowtok.steps.protocol import PlainStep, Step, call_with_context

# The whole input's longest row, by column, where it is known.
Longest = Mapping[str, int]


class _SubclassCall(NamedTuple):
    """A job's call of a subclass's `__call__`, which hands its `batches` on to the built-in one."""

    step: Step
    longest: Longest
    batches: list[pa.RecordBatch]


_subclass_call: ContextVar[_SubclassCall | None] = ContextVar("arrowtok.call", default=None)


class BuiltinStep(Step, ABC):
    """A step whose fields are its settings. Subclasses say what they read and `_produce`."""

    # Part of the step's fingerprint. Raise it when a release changes what the step writes, so that
    # caches and half-finished jobs from before are not taken for current.
    _behaviour: ClassVar[int] = 1

    def __init_subclass__(cls) -> None:
        cls.__repr__ = BuiltinStep.__repr__  # type: ignore[method-assign]  # Not the dataclass's.

    def __repr__(self) -> str:
        own = ", ".join(f"{name}={value!r:.80}" for name, value in self._settings().items())
        return f"{type(self).__name__}({own})"

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, (type(self), self._behaviour, self._settings()), self._extras() or None

    def __getstate__(self) -> dict[str, Any]:
        # What the digest of a user's subclass takes in. Pickles go by `__reduce__`.
        return {**self._settings(), **self._extras(), "behaviour": self._behaviour}

    def __call__(self, batch: Any) -> Any:
        """Apply to a record batch or a table, or to a batch of `datasets` or Ray Data."""
        if isinstance(batch, pa.RecordBatch):
            return self._output(batch, Context.current(), {}).joined(batch)
        if isinstance(batch, Mapping):
            return apply_to_mapping(batch, self._columns_read, self._to_arrow, self._table_output)
        if not hasattr(batch, "__arrow_c_stream__") or isinstance(batch, pa.ChunkedArray):
            raise ArrowtokError(
                f"A step takes a batch of named columns, not {type(batch).__name__}. In "
                "dataset.map, leave out input_columns; for bare texts, call encode_batch."
            )
        table = batch if isinstance(batch, pa.Table) else pa.table(batch)
        return self._table_output(table).joined(table)

    # The step protocol.

    @property
    def columns_read(self) -> Sequence[str] | None:  # type: ignore[override]
        return None if self._is_overridden else self._columns_read

    @property
    def needs(self) -> Collection[str]:  # type: ignore[override]
        needs: list[str] = [*PlainStep(self.__call__).needs] if self._is_overridden else []
        needs += ["longest"] if self._pads_to_longest else []
        return [*needs, "rows_before"] if self._row_number_column else needs

    def apply(self, batch: pa.RecordBatch, context: Context) -> Iterator[pa.RecordBatch]:
        if self._is_overridden:
            yield self._numbered(self._call_subclass(batch, context)[0], context.rows_before)
            return
        sizes = self._output_bytes(exposed(batch, self._columns_read), context.longest)
        runs = padded_runs if self._pads_to_longest and not context.longest else bounded_runs
        for start, end in runs(sizes) if sizes is not None and len(batch) else [(0, len(batch))]:
            part = batch.slice(start, end - start)
            with rows_from(start):
                output = self._output(part, context, context.longest, context.rows_before + start)
            yield from output.joined_in_parts(without(part, context.removed_columns))

    def measure(self, batch: pa.RecordBatch) -> Mapping[str, Positions]:
        parts = self._call_subclass(batch, Context.current())[1] if self._is_overridden else [batch]
        found = [self._lengths(exposed(part, self._columns_read)) for part in parts]
        names = found[0] if found else ()
        return {name: np.concatenate([each[name] for each in found]) for name in names}

    def describe(self) -> dict[str, Any] | None:
        own = {**self._settings(), "behaviour": self._behaviour}
        return None if self._is_overridden else json.loads(json.dumps(own, default=_as_json))

    # What each built-in step fills in.

    @property
    @abstractmethod
    def _columns_read(self) -> tuple[str, ...]: ...

    @abstractmethod
    def _produce(self, batch: pa.RecordBatch, longest: Longest) -> Output:
        """The step's own columns. With no rows, this still checks and types all of them."""

    @property
    def _pads_to_longest(self) -> bool:
        return False

    @property
    def _row_number_column(self) -> str | None:
        """The output column, if any, that holds numbers of input rows."""
        return None

    def _lengths(self, batch: pa.RecordBatch) -> dict[str, Positions]:
        """The unpadded output rows' lengths, for each column that is padded to its longest."""
        return {}

    def _output_bytes(self, batch: pa.RecordBatch | pa.Table, longest: Longest) -> Positions | None:
        """About how large each row's output is, if padding or windows can make it much larger."""
        return None

    def _is_small(self, table: pa.Table) -> bool:
        """Whether the output is sure to fit one chunk, which spares sizing each row."""
        return False

    def _to_arrow(self, name: str, values: Any) -> pa.Array | None:
        """A column of Python or NumPy values, or None if the step has no use for it."""
        return arrow_column(name, values) if overlaps(name, self._columns_read) else None

    def _check(self, schema: pa.Schema) -> None:
        """Refuse input that lacks a column, or has one of the wrong type."""
        for name in self._columns_read:
            require_column(schema, name)

    # What they share.

    @property
    def _is_overridden(self) -> bool:
        """Whether this is a user's subclass with a `__call__` of its own."""
        return type(self).__call__ is not BuiltinStep.__call__

    def _settings(self) -> dict[str, Any]:
        """The fields that are not at their defaults, so that a new option spoils no cache."""
        own = ((each, getattr(self, each.name)) for each in fields(self))  # type: ignore[arg-type]
        return {each.name: value for each, value in own if value != each.default}

    def _extras(self) -> dict[str, Any]:
        """The attributes that a user's subclass has added."""
        own = {each.name for each in fields(self)}  # type: ignore[arg-type]
        return {
            name: value
            for name, value in vars(self).items()
            if name not in own and not isinstance(getattr(type(self), name, None), cached_property)
        }

    def _output(
        self, batch: pa.RecordBatch, context: Context, longest: Longest, first_row: int = 0
    ) -> Output:
        """`_produce`, with its counts reported and its rows numbered from `first_row`."""
        if (call := _subclass_call.get()) and call.step is self:
            call.batches.append(batch)
            longest = call.longest or longest
        output = self._produce(exposed(batch, self._columns_read), longest)
        context.report(**output.counts)
        if first_row and (name := self._row_number_column):
            output.columns[name] = pc.add(output.columns[name], first_row)
        return output

    def _table_output(self, table: pa.Table) -> Output:
        """`_output`, in as many chunks as it takes for each to fit an Arrow array."""
        table = exposed(table, self._columns_read)
        self._check(table.schema)
        read = (name for name in dict.fromkeys(self._columns_read) if name in table.schema.names)
        table, longest = table.select(read), {}
        if self._is_small(table):
            return Output.chunked([(0, self._output(as_one_batch(table), Context.current(), {}))])
        sizes = row_bytes(table)
        if self._pads_to_longest and len(table) * sizes.max(initial=0) > CHUNK_BYTES:
            found = [self._lengths(part) for _, part in chunks(table, sizes)]
            longest = {
                name: max(int(each[name].max(initial=0)) for each in found) for name in found[0]
            }
        # Unless the longest row is known, the table must stay whole to be padded to one width.
        grown = self._output_bytes(table, longest) if longest or not self._pads_to_longest else None
        outputs = []
        for start, part in chunks(table, sizes if grown is None else sizes + grown):
            with rows_from(start):
                outputs.append((start, self._output(part, Context.current(), longest, start)))
        return Output.chunked(outputs)

    def _call_subclass(self, batch: pa.RecordBatch, context: Context) -> tuple[Any, list[Any]]:
        """What a subclass's `__call__` returns, and the batches that it handed on."""
        token = _subclass_call.set(call := _SubclassCall(self, context.longest, []))
        try:
            return call_with_context(self, context, batch), call.batches
        finally:
            _subclass_call.reset(token)

    def _numbered(self, result: Any, first_row: int) -> Any:
        """A subclass's result, whose row numbers counted within its batch while it ran."""
        name = self._row_number_column
        if name not in getattr(result, "column_names", ()):
            return result
        index = result.schema.get_field_index(name)
        return result.set_column(index, name, pc.add(result[name], first_row))


def restore(cls: type[BuiltinStep], behaviour: int, own: dict[str, Any]) -> BuiltinStep:
    """Make a step from its pickle, which carries `behaviour` only to be hashed."""
    step = cls.__new__(cls)
    # A user's subclass may take other arguments than its fields.
    with_fields: Any = next(each for each in cls.__mro__ if "__dataclass_fields__" in vars(each))
    with_fields.__init__(step, **own)
    return step


def _as_json(value: Any) -> Any:
    return value.digest if hasattr(value, "digest") else int(value)
