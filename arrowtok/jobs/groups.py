"""Counting an input's text and tokens for each value of a column."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowtok.core.columns.list_arrays import row_lengths, sums_by_row
from arrowtok.core.columns.nested import exposed, is_list_type
from arrowtok.core.columns.text import is_text_type, require_column
from arrowtok.errors import ArrowtokError
from arrowtok.jobs.report import Report
from arrowtok.jobs.token_counter import row_tokens
from arrowtok.kernels.runtime.types import Positions
from arrowtok.steps.context import Context
from arrowtok.steps.protocol import Step

MOST_GROUPS = 5000


@dataclass(frozen=True)
class Group:
    """The input rows with one `value`, the UTF-8 bytes of their text, and their tokens."""

    value: str | None
    rows: int = 0
    bytes: int = 0
    tokens: int = 0

    @property
    def bytes_per_token(self) -> float | None:
        return self.bytes / self.tokens if self.tokens else None


def counting(step: Step, by: str | None) -> list[Step]:
    """A tokenizing step, between two that count what goes in and out. See `groups_of`."""
    return [_CountText(by, step.columns_read or ()), step, _CountTokens(by)]


def groups_of(report: Report) -> list[Group]:
    """What those steps counted, the group with the most tokens first."""
    found: dict[str | None, dict[str, int]] = {}
    for key, count in report.counters.items():
        value, unit = json.loads(key)
        found.setdefault(value, {})[unit] = count
    groups = (Group(value, **counts) for value, counts in found.items())
    return sorted(groups, key=lambda group: (-group.tokens, group.value or ""))


class _CountTokens(Step):
    needs = ()

    def __init__(self, by: str | None) -> None:
        self._by = by
        self.columns_read = [] if by is None else [by]

    def __call__(self, batch: pa.RecordBatch, context: Context) -> pa.RecordBatch:
        self._counter(batch, context)("tokens", row_tokens(batch))
        return batch

    def _counter(self, batch: pa.RecordBatch, context: Context) -> Callable[[str, Positions], None]:
        """A function that adds up an amount for each row, by group."""
        values = pa.nulls(len(batch), pa.string())
        if self._by is not None:
            rows = exposed(batch, [self._by])
            if pa.types.is_nested(kind := require_column(rows.schema, self._by)):
                raise ArrowtokError(f"Rows cannot be counted by {self._by!r}, which holds {kind}.")
            values = rows[self._by].cast(pa.large_string())
        groups = pc.dictionary_encode(values, null_encoding="encode")
        if len(groups.dictionary) > MOST_GROUPS:
            raise ArrowtokError(f"{self._by!r} has over {MOST_GROUPS:,} values. Count by another.")

        def count(unit: str, amounts: Positions) -> None:
            sums = np.bincount(np.array(groups.indices, np.int64), amounts)
            for value, total in zip(groups.dictionary.to_pylist(), sums.tolist(), strict=True):
                context.count(json.dumps([value, unit]), int(total))

        return count


class _CountText(_CountTokens):
    def __init__(self, by: str | None, columns: Sequence[str]) -> None:
        super().__init__(by)
        self._columns = columns

    def __call__(self, batch: pa.RecordBatch, context: Context) -> pa.RecordBatch:
        count, rows = self._counter(batch, context), exposed(batch, self._columns)
        texts = (_text_bytes(rows[name]) for name in self._columns if name in rows.schema.names)
        count("rows", np.ones(len(batch), np.int64))
        count("bytes", sum(texts, np.zeros(len(batch), np.int64)))
        return batch


def _text_bytes(array: pa.Array) -> Positions:
    """The bytes of all the strings in each value."""
    nothing = np.zeros(len(array), np.int64)
    if isinstance(array.type, pa.BaseExtensionType):
        return _text_bytes(array.storage)
    if is_text_type(array.type):
        return np.array(pc.binary_length(array.cast(pa.large_string())).fill_null(0), np.int64)
    if pa.types.is_struct(array.type):
        return sum(map(_text_bytes, array.flatten()), nothing)
    if is_list_type(array.type) and (lengths := row_lengths(array)).any():
        return sums_by_row(_text_bytes(array.flatten()), lengths)
    return nothing
