"""The step that joins tokenized rows into rows of one length."""

import copy
import warnings
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from arrowtok.core.template import Slot
from arrowtok.errors import ArrowtokError, ArrowtokWarning
from arrowtok.settings import check_at_least, settings
from arrowtok.steps.adapters.mappings import arrow_column, holds_number_lists
from arrowtok.steps.builtin import BuiltinStep, Longest
from arrowtok.steps.output import Output, chunks, row_bytes, rows_from
from arrowtok.steps.pack.packer import Packer, PackOptions
from arrowtok.steps.protocol import PlainStep, Step, StepPass
from arrowtok.steps.tokenize import Tokenize
from arrowtok.tokenizer import snapshot_of

_ALWAYS_PACKED = ("input_ids", "attention_mask", "labels")


@settings
class Pack(PackOptions, BuiltinStep):
    """A step that joins tokenized rows into rows of one length, and writes their `seq_lengths`.

    `stream`, `run` and `map_dataset` carry the remainder from batch to batch, through `start()`.
    A direct call, as from `dataset.map`, packs each batch on its own.

    Args:
        length: The tokens in a packed row.
        strategy: "concat" cuts wherever a row is full, and is the default for rows without
            `labels`. "best_fit" keeps rows whole.
        long_rows: Whether "best_fit" should "split", "truncate" or "drop" a row over `length`.
        remainder: Whether to "keep" or "drop" the last, short row, or to "pad" every short row.
        pad_token_id: By default that of the job's tokenizer, or else 0, with a warning.
        return_labels: Write the ids as `labels` too, with -100 at the start of each document.
        return_position_ids: Write positions that restart with each document, in place of a mask.
        token_columns: What to pack besides `input_ids`. By default all lists of numbers. Other
            columns, and padding in the input, are dropped.
        document_columns: Columns to keep as lists, with a value for each of a row's `seq_lengths`.

    Example:
        >>> Pack(3)({"input_ids": [[1, 2], [3, 4]]})["input_ids"]
        [[1, 2, 3], [4]]
    """

    columns_written = ("seq_lengths", "position_ids")

    def __post_init__(self) -> None:
        check_at_least("length", self.length, 1)
        check_at_least("pad_token_id", self.pad_token_id, 0)
        if self.long_rows != "split" and self.strategy != "best_fit":
            raise ArrowtokError(f"long_rows={self.long_rows!r} needs strategy='best_fit'.")
        for option in ("token_columns", "document_columns"):
            if (names := getattr(self, option)) is None:
                continue
            if not isinstance(names, list | tuple) or not all(isinstance(n, str) for n in names):
                raise ArrowtokError(f"{option} must be a list of names, not {names!r:.80}.")
            object.__setattr__(self, option, tuple(names))
        packed = {*_ALWAYS_PACKED, *self.columns_written, *(self.token_columns or ())}
        for name in packed.intersection(self.document_columns or ()):
            raise ArrowtokError(f"document_columns names {name!r}, which Pack writes otherwise.")

    def start(self, state: pa.RecordBatch | None = None) -> StepPass:
        """Begin a pass that carries the remainder from batch to batch. See `StatefulStep`.

        Args:
            state: What an earlier pass's `state()` returned, to go on from there.
        """
        return Packer(self, state)

    def after(self, earlier: Sequence[Step]) -> Step:
        tokenizing = [step for step in earlier if step.tokenizer is not None]
        for last in [step for step in tokenizing if "input_ids" in step.columns_written][-1:]:
            if last.pad_token_id is not None and "attention_mask" not in last.columns_written:
                raise ArrowtokError(
                    "The step before Pack pads but writes no attention_mask, so its padding would "
                    "be packed as text. Give it padding=False."
                )
        if _adds_no_token(earlier) and not self.return_position_ids:
            warnings.warn(
                "Pack joins documents with no token between them, so a model cannot tell where one "
                "ends. Unless each text ends in such a token, tokenize with append_eos=True.",
                ArrowtokWarning,
                stacklevel=2,
            )
        step, ids = self, [id for each in tokenizing if (id := _pad_id(each)) is not None]
        if self.remainder == "pad" and self.pad_token_id is None and ids:
            object.__setattr__(step := copy.copy(self), "pad_token_id", ids[-1])
        if self._is_overridden and type(self).start is Pack.start:
            warnings.warn(
                f"{type(self).__name__} has a __call__ of its own, so each batch is packed alone "
                "and leaves its own remainder. To carry that over, use Pack itself, with your code "
                "as a step before or after it.",
                ArrowtokWarning,
                stacklevel=2,
            )
            return PlainStep(step.__call__)
        return step

    @property
    def _columns_read(self) -> tuple[str, ...]:
        chosen = (*(self.token_columns or ()), *(self.document_columns or ()))
        return ("input_ids", "attention_mask", *chosen)

    def _to_arrow(self, name: str, values: Any) -> pa.Array | None:
        wanted = name in self._columns_read or holds_number_lists(values)
        return arrow_column(name, values) if wanted else None

    def _produce(self, batch: pa.RecordBatch, longest: Longest) -> Output:
        columns = self._table_output(pa.Table.from_batches([batch])).columns
        whole = {name: column.combine_chunks() for name, column in columns.items()}
        return Output(whole, merges_rows=True)

    def _table_output(self, table: pa.Table) -> Output:
        packer, ready = Packer(self, None), []
        for start, part in chunks(table, row_bytes(table)):
            with rows_from(start):
                ready.append(packer.feed(part))
        ready.append(packer.flush())
        packed = pa.Table.from_batches([batch for batch in ready if batch is not None])
        return Output(dict(zip(packed.column_names, packed.columns, strict=True)), merges_rows=True)


def _adds_no_token(steps: Sequence[Step]) -> bool:
    """Whether the ids come straight from a step that puts no token before or after a text."""
    writers = [s for s in steps if "input_ids" in s.columns_written or s.columns_read is None]
    return (
        bool(writers)
        and isinstance(last := writers[-1], Tokenize)
        and all(isinstance(item, Slot) for item in last._layout.template)
    )


def _pad_id(step: Step) -> int | None:
    """The id that a tokenizing step pads with, or else its tokenizer's pad token or EOS."""
    special = map(snapshot_of(step.tokenizer).definition.special_id, ("pad_token", "eos_token"))
    return next((id for id in (step.pad_token_id, *special) if id is not None), None)
