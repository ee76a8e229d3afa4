"""The step that joins tokenized rows into rows of one length."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, replace
from typing import Any, Literal

import pyarrow as pa

from arrowtok.errors import ArrowtokError, RowError
from arrowtok.settings import check_at_least, settings
from arrowtok.steps.adapters.mappings import arrow_column, holds_number_lists
from arrowtok.steps.builtin import BuiltinStep, Context
from arrowtok.steps.output import Output, chunks, row_bytes
from arrowtok.steps.pack.packer import PackPass
from arrowtok.steps.protocol import StepPass


@settings
class Pack(BuiltinStep):
    """Join tokenized rows into rows of `length` tokens, and write each one's `seq_lengths`.

    `strategy` "concat", the default for rows without `labels`, cuts wherever a row is full.
    "best_fit" keeps rows whole, but for `long_rows`. `remainder` is what becomes of the last, short
    row; "pad" fills every short row with `pad_token_id`: by default that of the job's tokenizer,
    or 0 outside a job. Besides `input_ids`, the `token_columns` are packed: by default all lists of
    numbers. Other columns, and padding in the input, are dropped.

    `stream`, `run` and `map_dataset` carry the remainder from batch to batch. A direct call, as
    from `dataset.map`, packs each batch on its own.
    """

    length: int
    _: KW_ONLY
    strategy: Literal["concat", "best_fit"] | None = None
    long_rows: Literal["split", "truncate", "drop"] = "split"
    remainder: Literal["keep", "pad", "drop"] = "keep"
    return_labels: bool = False
    return_position_ids: bool = False
    pad_token_id: int | None = None
    token_columns: Sequence[str] | None = None

    def __post_init__(self) -> None:
        check_at_least("length", self.length, 1)
        check_at_least("pad_token_id", self.pad_token_id, 0)
        if self.long_rows != "split" and self.strategy != "best_fit":
            raise ArrowtokError(f"long_rows={self.long_rows!r} needs strategy='best_fit'.")
        if (names := self.token_columns) is not None:
            if not isinstance(names, list | tuple) or not all(isinstance(n, str) for n in names):
                raise ArrowtokError(f"token_columns must be a list of names, not {names!r:.80}.")
            object.__setattr__(self, "token_columns", tuple(names))

    def start(self, state: pa.RecordBatch | None = None) -> StepPass:
        return PackPass(self, state)

    @property
    def _columns_read(self) -> tuple[str, ...]:
        return ("input_ids", "attention_mask", *(self.token_columns or ()))

    @property
    def _columns_written(self) -> tuple[str, ...]:
        return ("seq_lengths", "position_ids")

    def _after(self, earlier: Sequence[BuiltinStep]) -> "Pack":
        writers = [step for step in earlier if "input_ids" in step._columns_written]
        if writers and writers[-1]._pads_without_mask:
            raise ArrowtokError(
                "The step before Pack pads but writes no attention_mask, so its padding would be "
                "packed as text. Give it padding=False."
            )
        ids = [step._pad_id for step in earlier if step._pad_id is not None]
        if self.remainder == "pad" and self.pad_token_id is None and ids:
            return replace(self, pad_token_id=ids[-1])
        return self

    def _to_arrow(self, name: str, values: Any) -> pa.Array | None:
        wanted = name in self._columns_read or holds_number_lists(values)
        return arrow_column(name, values) if wanted else None

    def _produce(self, batch: pa.RecordBatch, context: Context) -> Output:
        columns = self._produce_chunks(pa.Table.from_batches([batch])).columns
        whole = {name: column.combine_chunks() for name, column in columns.items()}
        return Output(whole, merges_rows=True)

    def _produce_chunks(self, table: pa.Table) -> Output:
        packing, ready = self.start(), []
        for start, part in chunks(table, row_bytes(table)):
            try:
                ready.append(packing.feed(part))
            except RowError as error:
                raise error.relocated(row=start + error.row) from None
        ready.append(packing.flush())
        packed = pa.Table.from_batches([batch for batch in ready if batch is not None])
        return Output(dict(zip(packed.column_names, packed.columns, strict=True)), merges_rows=True)
