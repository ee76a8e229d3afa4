"""What arrowtok's own steps can tell a job that a plain function cannot."""

import json
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import pyarrow as pa

from arrowtok.core.columns.nested import exposed, overlaps
from arrowtok.core.columns.text import require_column
from arrowtok.errors import ArrowtokError, RowError
from arrowtok.kernels.runtime.types import Positions
from arrowtok.steps.adapters.mappings import apply_to_mapping, arrow_column
from arrowtok.steps.output import CHUNK_BYTES, Output, chunks, row_bytes

# Part of every step's fingerprint. Raise it when a release changes what any step writes, so that
# caches and half-finished jobs from before are not taken for current.
BEHAVIOUR_VERSION = 1


@dataclass
class Context:
    """What a job tells a step, and what it hears back."""

    # How many rows this step was given before this batch, counted from the start of the input.
    first_row: int = 0
    # The whole input's longest row, by the keys of `_lengths`, where a job has measured it.
    longest: Mapping[str, int] = field(default_factory=dict)
    # Added to by the step. `Chain.total` lists the names.
    counts: Counter[str] = field(default_factory=Counter)


class BuiltinStep(ABC):
    """Methods with a leading underscore are for the rest of arrowtok, and are not public."""

    def __init_subclass__(cls) -> None:
        cls.__repr__ = BuiltinStep.__repr__  # type: ignore[method-assign]  # Not the dataclass's.

    def __repr__(self) -> str:
        own = ", ".join(f"{name}={value!r:.80}" for name, value in self._settings().items())
        return f"{type(self).__name__}({own})"

    def __call__(self, batch: Any) -> Any:
        """Apply to a record batch or a table, or to a batch of `datasets` or Ray Data."""
        if isinstance(batch, pa.RecordBatch):
            return self._produce(exposed(batch, self._columns_read), Context()).joined(batch)
        if isinstance(batch, Mapping):
            return apply_to_mapping(self, batch)
        if not hasattr(batch, "__arrow_c_stream__") or isinstance(batch, pa.ChunkedArray):
            raise ArrowtokError(
                f"A step takes a batch of named columns, not {type(batch).__name__}. In "
                "dataset.map, leave out input_columns; for bare texts, call encode_batch."
            )
        table = batch if isinstance(batch, pa.Table) else pa.table(batch)
        return self._produce_chunks(table).joined(table)

    @abstractmethod
    def _produce(self, batch: pa.RecordBatch, context: Context) -> Output:
        """The step's own columns. With no rows, this still checks and types all of them."""

    @property
    @abstractmethod
    def _columns_read(self) -> tuple[str, ...]: ...

    @property
    @abstractmethod
    def _columns_written(self) -> tuple[str, ...]:
        """Those whose values the step makes, rather than carries."""

    def _settings(self) -> dict[str, Any]:
        """Those that are not at their defaults, so that a new option spoils no cache."""
        own = ((each, getattr(self, each.name)) for each in fields(self))  # type: ignore[arg-type]
        return {each.name: value for each, value in own if value != each.default}

    def _describe(self) -> dict[str, Any]:
        """Every setting that can change the result, as JSON; a tokenizer by its digest."""
        own = {**self._settings(), "behaviour": BEHAVIOUR_VERSION}
        described: dict[str, Any] = json.loads(json.dumps(own, default=_as_json))
        return described

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, (type(self), BEHAVIOUR_VERSION, self._settings())

    @property
    def _numbers_rows(self) -> bool:
        """Whether the output depends on `Context.first_row`."""
        return False

    @property
    def _pads_to_longest(self) -> bool:
        return False

    def _lengths(self, batch: pa.RecordBatch) -> dict[str, Positions]:
        """The unpadded output rows' lengths, for each column that is padded to its longest."""
        return {}

    def _repad(self, batch: pa.RecordBatch, strangers: Collection[str]) -> pa.RecordBatch:
        """Rows from several outputs, padded as if they had been one.

        `strangers` are the columns that users' steps added, and that may follow the tokens too.
        """
        return batch

    def _output_bytes(self, batch: pa.RecordBatch | pa.Table, context: Context) -> Positions | None:
        """About what each row will become, if padding or windows can make that much larger.

        This leaves out padding to a longest row that is not in the `context`.
        """
        return None

    @property
    def _pad_id(self) -> int | None:
        """What a later step should pad this one's ids with."""
        return None

    @property
    def _pads_without_mask(self) -> bool:
        """Whether a later step cannot tell this one's padding from its tokens."""
        return False

    def _after(self, earlier: Sequence["BuiltinStep"]) -> "BuiltinStep":
        """This step, with what it leaves to the steps before it filled in."""
        return self

    def _to_arrow(self, name: str, values: Any) -> pa.Array | None:
        """A column of Python or NumPy values, or None if the step has no use for it."""
        return arrow_column(name, values) if overlaps(name, self._columns_read) else None

    def _produce_chunks(self, table: pa.Table) -> Output:
        """`_produce`, in as many chunks as it takes for each to fit an Arrow array."""
        table = exposed(table, self._columns_read)
        self._check(table.schema)
        table, context = table.select(dict.fromkeys(self._columns_read)), Context()
        sizes = row_bytes(table)
        if self._pads_to_longest and len(table) * sizes.max(initial=0) > CHUNK_BYTES:
            found = [self._lengths(part) for _, part in chunks(table, sizes)]
            context.longest = {
                name: max(int(each[name].max(initial=0)) for each in found) for name in found[0]
            }
        # Unless the longest row is known, the table must stay whole to be padded to one width.
        divisible = bool(context.longest) or not self._pads_to_longest
        grown = self._output_bytes(table, context) if divisible else None
        outputs = []
        for start, part in chunks(table, sizes if grown is None else sizes + grown):
            context.first_row = start
            try:
                outputs.append((start, self._produce(part, context)))
            except RowError as error:
                raise error.relocated(row=start + error.row) from None
        return Output.chunked(outputs)

    def _check(self, schema: pa.Schema) -> None:
        """Refuse input that lacks a column, or has one of the wrong type."""
        for name in self._columns_read:
            require_column(schema, name)


class BuiltinPass(ABC):
    """The pass of one of arrowtok's own stateful steps."""

    counts: Counter[str]

    @abstractmethod
    def settle(self) -> pa.RecordBatch | None:
        """A stretch of the input has ended: return what can go now, and keep little back."""


def restore(cls: type[BuiltinStep], behaviour: int, own: dict[str, Any]) -> BuiltinStep:
    """Pickles name this function. They carry `behaviour` only to be hashed."""
    return cls(**own)


def _as_json(value: Any) -> Any:
    return value.digest if hasattr(value, "digest") else int(value)
