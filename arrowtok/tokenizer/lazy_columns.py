"""A result whose columns stay in Arrow until they are read, and reach `Dataset.map` as they are.

`Dataset.map` writes Arrow arrays with no copy, but first checks that a function returned lists.
It reads a result just as a user's code would, and that code must get real lists. So the result
looks at who is reading: it answers the check, and from then on gives `datasets` its arrays. None
of this is documented, so `hands_over` tries it first. Any other reader simply gets lists.
"""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from types import FrameType
from typing import Any, Self

import pyarrow as pa

from arrowtok.core.columns.python_lists import to_lists

_MAP = "Dataset._map_single"
_CHECK = f"{_MAP}.<locals>.validate_function_output"
_ARRAYS = (pa.Array, pa.ChunkedArray)
_WRITING_MODULES = ("datasets.arrow_dataset", "datasets.arrow_writer")


class LazyColumns(dict[str, Any]):
    """A dict of columns. The Arrow arrays that it is given turn into lists when first read."""

    def __init__(self, columns: Any = ()) -> None:
        super().__init__(columns)
        self._unread = {n for n, v in super().items() if isinstance(v, _ARRAYS)}
        self._is_handed_over = False

    def __getitem__(self, name: str) -> Any:
        return column_for(self, name)

    def __setitem__(self, name: str, values: Any) -> None:
        self._unread.discard(name)
        super().__setitem__(name, values)

    def __delitem__(self, name: str) -> None:
        self._unread.discard(name)
        super().__delitem__(name)

    def __iter__(self) -> Iterator[str]:
        # Without a method of its own, `dict(result)` and `**result` would copy the arrays.
        return super().__iter__()

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"The result has no {name!r}. It has: {', '.join(self)}.")
        return self[name]

    def __eq__(self, other: object) -> bool:
        return dict(self) == (dict(other) if isinstance(other, dict) else other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __repr__(self) -> str:
        return repr(dict(self))

    def __ior__(self, other: Any) -> Self:  # type: ignore[override, misc]
        self.update(other)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    @property
    def data(self) -> Self:
        """The result itself, for code written for transformers, whose result wraps a dict."""
        read_all(self)  # It may go to C code, which would find the arrays.
        return self

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401

    def pop(self, name: str, *default: Any) -> Any:
        if name not in self:
            return super().pop(name, *default)
        values = self[name]
        del self[name]
        return values

    def popitem(self) -> tuple[str, Any]:
        return dict.popitem(read_all(self))

    def setdefault(self, name: str, default: Any = None) -> Any:
        super().setdefault(name, default)
        return self[name]

    def update(self, *others: Any, **more: Any) -> None:
        for name, values in dict(*others, **more).items():
            self[name] = values

    def clear(self) -> None:
        self._unread.clear()
        super().clear()

    def items(self) -> Any:
        return dict.items(read_all(self))

    def values(self) -> Any:
        return values_for(self, sys._getframe(1))

    def _as_lists(self, array: Any) -> list[Any]:
        """What a reader gets for an array."""
        return to_lists(array)

    def _as_stored(self, name: str, array: Any) -> Any:
        """What `datasets` gets for an array."""
        return array

    def _hand_over(self, inputs: pa.Table, removed: list[str]) -> None:
        """Get ready to be merged with the batch `inputs`, less its `removed` columns."""
        for name in self._unread.intersection(inputs.column_names):
            _read(self, name)  # `datasets` tries the old column's type, but only on lists.


def column_for(columns: LazyColumns, name: str) -> Any:
    """`columns[name]`, for whoever called the `__getitem__` that calls this."""
    if name in columns._unread:
        if (
            columns._is_handed_over
            and sys._getframe(2).f_globals.get("__name__") in _WRITING_MODULES
        ):
            return columns._as_stored(name, dict.__getitem__(columns, name))
        _read(columns, name)
    return dict.__getitem__(columns, name)


def values_for(columns: LazyColumns, reader: FrameType) -> Any:
    """`columns.values()`, for the code in the frame `reader`.

    When the check of `Dataset.map` asks, the user's function has returned.
    """
    if reader.f_code.co_qualname == _CHECK and reader.f_back and (_trying or hands_over()):
        merging = reader.f_back.f_locals
        columns._hand_over(merging["pa_inputs"], merging["remove_columns"] or [])
        columns._is_handed_over = True
        return [[] if name in columns._unread else each for name, each in dict.items(columns)]
    return dict.values(read_all(columns))


def read_all(columns: LazyColumns) -> LazyColumns:
    """Turn every array into lists now."""
    for name in list(columns._unread):
        _read(columns, name)
    return columns


def arrow_columns(batch: Mapping[str, Any]) -> dict[str, Any]:
    """The columns of a result or of a `datasets` batch that are unread, and so still in Arrow."""
    if isinstance(batch, LazyColumns):
        return {name: dict.__getitem__(batch, name) for name in batch._unread}
    lazy: Any = batch
    return {name: lazy.pa_table[name] for name in lazy.keys_to_format} if is_lazy(batch) else {}


def is_lazy(batch: object) -> bool:
    """Whether this is the batch that `Dataset.map` passes in its default format."""
    return type(batch).__name__ == "LazyBatch" and (_trying or hands_over())


def is_in_map() -> bool:
    """Whether `Dataset.map` is running the calling code, and so may take arrays."""
    frame = sys._getframe(1) if "datasets" in sys.modules else None
    while frame is not None and frame.f_code.co_qualname != _MAP:
        frame = frame.f_back
    return frame is not None


def _read(columns: LazyColumns, name: str) -> None:
    columns[name] = columns._as_lists(dict.__getitem__(columns, name))


_trying = False


@cache
def hands_over() -> bool:
    """Whether the installed `datasets` does all that this module relies on, on a tiny batch."""
    global _trying
    _trying = True
    try:
        with suppress(Exception):  # Another version may fail in any way.
            return _try_handing_over()
        return False
    finally:
        _trying = False


def _try_handing_over() -> bool:
    from datasets import Dataset

    table = pa.table({"kept": ["a", "b"], "edited": ["c", "d"], "removed": ["e", "f"]})
    ids, seen = pa.array([[1], [2, 3]], pa.list_(pa.int16())), list[Any]()

    class Noting(LazyColumns):
        def _hand_over(self, inputs: pa.Table, removed: list[str]) -> None:
            seen.append((inputs.column_names, removed))

    def function(batch: Any) -> LazyColumns:
        batch["edited"][0] = "x"
        seen.append({name: each.to_pylist() for name, each in arrow_columns(batch).items()})
        return Noting({"ids": ids, "n": [1, 2]})

    def mapped(function: Callable[[Any], Any], **options: Any) -> pa.Table:
        # `map` itself would show a progress bar.
        dataset = Dataset(table, fingerprint="trial")
        *_, (_, _, result) = Dataset._map_single(dataset, function, keep_in_memory=True, **options)
        return result.data.table

    batched = mapped(function, batched=True, remove_columns=["removed"])
    by_row = mapped(lambda _: LazyColumns({"ids": ids}))
    expected = {"kept": ["a", "b"], "edited": ["x", "d"], "ids": [[1], [2, 3]], "n": [1, 2]}
    return bool(
        seen == [table.drop_columns("edited").to_pydict(), (table.column_names, ["removed"])]
        and (batched.to_pydict(), batched["ids"].type) == (expected, ids.type)
        and by_row["ids"].to_pylist() == [expected["ids"]] * 2
    )
