"""Getting Arrow arrays through `Dataset.map`, which refuses them in what a function returns.

It writes them as they are if they stand in the lazy batch that it passed in. Of a lazy batch that
it gets back, it reads `data` first, and only then merges the one that it passed. So our result is
a lazy batch whose `data` moves the arrays across. By then the user's function has returned: it
never sees its batch change, and a result that it discards leaves no trace.
"""

from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any

import pyarrow as pa
from datasets.formatting.formatting import LazyBatch, LazyDict

from arrowtok.steps.adapters.python_values import numpy_rows, repeated
from arrowtok.steps.output import Output


class Columns(MutableMapping[str, Any]):
    """A step's result. A column turns into Python lists when it is first read."""

    def __init__(self, columns: dict[str, Any], source: Any, output: Output, rows: int) -> None:
        self._columns, self._source, self._output = columns, source, output
        self._unread = set(output.columns)
        self._source_rows: int | None = rows

    def __getitem__(self, name: str) -> Any:
        if name in self._unread:
            self._columns[name] = self._columns[name].to_pylist()
            self._unread.remove(name)
        return self._columns[name]

    def __setitem__(self, name: str, values: Any) -> None:
        self._unread.discard(name)
        self._columns[name] = values

    def __delitem__(self, name: str) -> None:
        self._unread.discard(name)
        del self._columns[name]

    def __contains__(self, name: object) -> bool:
        return name in self._columns

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self:
            raise AttributeError(name)
        return self[name]

    def __or__(self, other: Mapping[str, Any]) -> dict[str, Any]:
        return {**self, **other}

    def __ror__(self, other: Mapping[str, Any]) -> dict[str, Any]:
        return {**other, **self}

    def __ior__(self, other: Mapping[str, Any]) -> "Columns":
        self.update(other)
        return self

    def __repr__(self) -> str:
        return repr(dict(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def copy(self) -> dict[str, Any]:
        return dict(self)


class LazyColumns(Columns):
    """`Columns` that `datasets` takes for a lazy batch, and so applies `remove_columns` to."""

    keys_to_format: frozenset[str] = frozenset()

    def __setitem__(self, name: str, values: Any) -> None:
        super().__setitem__(name, values)
        if name in self._source:
            # What a function writes under an input column's name must survive remove_columns.
            self.__class__ = Columns  # type: ignore[assignment]

    @property
    def data(self) -> dict[str, Any]:
        unread = {name: self._columns[name] for name in self if name in self._unread}
        if not isinstance(self._source, LazyBatch):
            return self._columns | {name: numpy_rows(column) for name, column in unread.items()}
        self._repeat_source()
        self._source.update(self._columns)  # All of them, to keep their order.
        return {name: values for name, values in self._columns.items() if name not in unread}

    def _repeat_source(self) -> None:
        source, rows = self._source, self._output.rows
        if rows is not None and self._source_rows is not None:
            current = {**source.data, **arrow_columns(source)}
            for name, values in current.items():
                if name not in self and len(values) == self._source_rows:
                    source[name] = repeated(values, rows)
            self._source_rows = None


LazyDict.register(LazyColumns)


def arrow_columns(batch: Mapping[str, Any]) -> dict[str, pa.ChunkedArray]:
    """The columns that nobody has read or replaced, and that are therefore still in Arrow."""
    if isinstance(batch, Columns):
        return {name: batch._columns[name] for name in batch._unread}
    if isinstance(batch, LazyBatch):
        return {name: batch.pa_table[name] for name in batch.keys_to_format}
    return {}


def result_for(batch: Mapping[str, Any], output: Output, rows: int) -> Any:
    """The quickest right answer to a batch of so many `rows`; None if that is a dict of lists."""
    source = batch._source if isinstance(batch, Columns) else batch
    if output.merges_rows and isinstance(source, LazyBatch):
        return pa.table(output.columns)  # A table replaces the batch, where a mapping joins it.
    if source is not batch or any(name in batch for name in output.columns):
        return None
    carried = {}
    if output.rows is not None and not isinstance(batch, LazyBatch):
        carried = {name: repeated(values, output.rows) for name, values in batch.items()}
    return LazyColumns(carried | output.columns, batch, output, rows)
