"""What the steps that hold a tokenizer share."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import Any

import numpy as np
import pyarrow as pa

from arrowtok.core.caching import cached_property
from arrowtok.engine.layout.inputs import SECOND_TEXT
from arrowtok.engine.layout.options import EncodeOptions
from arrowtok.engine.layout.resolving import Layout
from arrowtok.errors import RowError
from arrowtok.kernels.runtime.types import Positions
from arrowtok.loaders.snapshot import Snapshot
from arrowtok.steps.builtin import BuiltinStep, Longest
from arrowtok.steps.builtin.repadding import repadded
from arrowtok.steps.output import row_bytes
from arrowtok.tokenizer import snapshot_of

# The bytes that a token takes in each column. In any other it takes one.
_COLUMN_BYTES = {"offset_mapping": 8, "input_ids": 4, "word_ids": 4, "position_ids": 4, "labels": 4}
_TEXT_BYTES_PER_TOKEN = 2  # Low, so that the estimate of the output is high.


class TokenizingStep(BuiltinStep):
    """A step with a `tokenizer` field, and fields named as the `EncodeOptions` that it offers."""

    output_prefix: str

    def _freeze_tokenizer(self) -> None:
        """Replace the tokenizer by a snapshot, so that later changes to it leave the step alone."""
        object.__setattr__(self, "tokenizer", snapshot_of(self.tokenizer))

    @property
    def _snapshot(self) -> Snapshot:
        snapshot: Snapshot = self.tokenizer
        return snapshot

    @cached_property
    def _options(self) -> EncodeOptions:
        return self._given_options()

    def _given_options(self, **fixed: Any) -> EncodeOptions:
        """The step's fields as `EncodeOptions`, with `fixed` in place of any of them."""
        names = (each.name for each in fields(EncodeOptions) if hasattr(self, each.name))
        return EncodeOptions(**{name: getattr(self, name) for name in names} | fixed)

    @cached_property
    def _layout(self) -> Layout:
        return self._snapshot.encoder.layout(self._options, pair=False)

    @property
    def _pads_to_longest(self) -> bool:
        return self._layout.pads_to_longest

    @property
    def pad_token_id(self) -> int | None:  # type: ignore[override]
        return None if self._layout.padding is None else self._layout.padding.id

    @property
    def columns_written(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(self.output_prefix + name for name in (*self._layout.columns, "labels"))

    def repad(self, batch: pa.RecordBatch, added: Collection[str]) -> pa.RecordBatch:
        roles = {self.output_prefix + name: name for name in self._padded_columns}
        return repadded(batch, roles | {name: name for name in added}, self._layout)

    @property
    def _padded_columns(self) -> tuple[str, ...]:
        """The unprefixed names of the columns that are padded together with the ids."""
        return (*self._layout.columns, "labels")

    def _output_bytes(self, batch: pa.RecordBatch | pa.Table, longest: Longest) -> Positions | None:
        padding, truncation = self._layout.padding, self._layout.truncation
        windowed = truncation is not None and truncation.stride is not None
        if padding is None and not windowed:
            return None
        self._check(batch.schema)
        width = padding.width_for(max(longest.values(), default=0)) if padding else 0
        own = row_bytes(batch.select(dict.fromkeys(self._columns_read))) // _TEXT_BYTES_PER_TOKEN
        limit = truncation.max_length if truncation else None
        tokens: Positions = np.maximum(own.clip(0, limit), width)
        if truncation is not None and truncation.stride is not None:
            more = own // max(truncation.text_budget - truncation.stride, 1)
            tokens += more * max(width, truncation.max_length)
        names = (name.removeprefix(self.output_prefix) for name in self.columns_written)
        return tokens * sum(_COLUMN_BYTES.get(name, 1) for name in names)

    def _prefixed(self, columns: dict[str, pa.Array]) -> dict[str, pa.Array]:
        return {self.output_prefix + name: column for name, column in columns.items()}

    def _with_rows(self, rows: Positions | None, count: int) -> Positions | None:
        """The value for `Output.rows`: an array whenever the options can add or drop rows.

        Whether it is None must not depend on the data.
        """
        may_change = self._options.return_overflowing_tokens or self._options.nulls == "drop"
        return np.arange(count) if rows is None and may_change else rows


@contextmanager
def naming(column: str, second: str | None = None) -> Iterator[None]:
    """Put the column's name in a `RowError` raised inside. `second` is that of a pair's second."""
    try:
        yield
    except RowError as error:
        name = second if error.place == SECOND_TEXT else column
        raise RowError(error.row, error.cause, f"column {name!r}") from None
