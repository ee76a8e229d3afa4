"""What a step returns for a batch of `datasets`: its new columns, which are still in Arrow."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from arrowtok.core.columns.python_lists import to_lists
from arrowtok.steps.adapters.python_values import repeated
from arrowtok.steps.output import Output
from arrowtok.tokenizer.lazy_columns import LazyColumns, arrow_columns, is_lazy


class StepResult(LazyColumns):
    """Where rows repeat or are dropped, the batch's other columns must follow.

    Those of a lazy batch do so only on the way to disk, so that they stay in Arrow, and so that
    the user's function sees no more than a tokenizer would return.
    """

    def __init__(self, batch: Mapping[str, Any], output: Output, rows: int) -> None:
        self._batch, self._output, self._rows = batch, output, rows
        can_wait = is_lazy(batch) and not any(name in batch for name in output.columns)
        is_needed = output.rows is not None and not can_wait
        self._carried = carried(batch, output) if is_needed else {}
        super().__init__(self._carried | output.columns)

    def _as_lists(self, array: Any) -> list[Any]:
        return to_lists(array, pairs_as_tuples=False)

    def _hand_over(self, inputs: pa.Table, removed: list[str]) -> None:
        super()._hand_over(inputs, removed)
        # `remove_columns` applies only to the batch, whose columns these stand for.
        for name in removed:
            if name in self._carried and dict.get(self, name) is self._carried[name]:
                del self[name]
        if self._output.rows is not None and is_lazy(self._batch):
            stored = arrow_columns(self._batch)
            for name in (name for name in self._batch if name not in self and name not in removed):
                values = stored[name] if name in stored else self._batch[name]
                if len(values) == self._rows:
                    self[name] = repeated(values, self._output.rows)
                    self._unread.update(stored.keys() & {name})


def result_for(batch: Mapping[str, Any], output: Output, rows: int) -> Any:
    """The quickest right answer to a batch of so many `rows`."""
    source = batch
    while isinstance(source, StepResult):
        source = source._batch
    if output.merges_rows and is_lazy(source):
        return pa.table(output.columns)  # A table replaces the batch, where a mapping joins it.
    return StepResult(batch, output, rows)


def carried(batch: Mapping[str, Any], output: Output) -> dict[str, Any]:
    """The batch's other columns, with a row for each row of the output."""
    names = [] if output.merges_rows else [name for name in batch if name not in output.columns]
    rows = output.rows
    return {name: batch[name] if rows is None else repeated(batch[name], rows) for name in names}
