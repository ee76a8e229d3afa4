"""A vocabulary as flat arrays, which can be kept on disk and shared between processes."""

from bisect import bisect_left
from collections.abc import ItemsView, Iterator, Mapping, ValuesView
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowtok.core.caching import cached_property
from arrowtok.core.columns.buffers import integers_in
from arrowtok.core.columns.text import end_to_end, large_strings
from arrowtok.kernels.runtime.prepared import prepared
from arrowtok.kernels.runtime.types import Bytes, Ids, Positions


class TokenTable(NamedTuple):
    """Row `i` is the token `data[bounds[i]:bounds[i + 1]]`, whose id is `ids[i]`."""

    data: Bytes
    bounds: Positions
    ids: Ids

    @classmethod
    def of(cls, vocab: Mapping[str, int]) -> Self:
        return cls(*end_to_end(vocab), np.fromiter(vocab.values(), np.int32, len(vocab)))

    @property
    def tokens(self) -> pa.LargeStringArray:
        return large_strings(self.data, self.bounds)

    def token(self, row: int) -> str:
        return self.data[self.bounds[row] : self.bounds[row + 1]].tobytes().decode()

    def to_dict(self) -> dict[str, int]:
        return dict(zip(self.tokens.to_pylist(), self.ids.tolist(), strict=True))


@prepared
def sorted_rows(table: TokenTable) -> Positions:
    """The rows in the order of their tokens. UTF-8 sorts as Python's strings do."""
    return integers_in(pc.sort_indices(table.tokens)).astype(np.int64)


class TableVocabulary(Mapping[str, int]):
    """A table as a mapping. It looks tokens up by bisection, until someone reads it whole."""

    def __init__(self, table: TokenTable) -> None:
        self._table = table

    def __len__(self) -> int:
        return len(self._table.ids)

    def __getitem__(self, token: str) -> int:
        if "as_dict" in vars(self) or not isinstance(token, str):
            return self.as_dict[token]
        rows, table = self._sorted_rows, self._table
        place = bisect_left(rows, token, key=table.token)
        if place == len(rows) or table.token(rows[place]) != token:
            raise KeyError(token)
        return int(table.ids[rows[place]])

    def __iter__(self) -> Iterator[str]:
        return iter(self.as_dict)

    def items(self) -> ItemsView[str, int]:
        return self.as_dict.items()

    def values(self) -> ValuesView[int]:
        return self.as_dict.values()

    @cached_property
    def as_dict(self) -> dict[str, int]:
        return self._table.to_dict()

    @cached_property
    def _sorted_rows(self) -> Positions:
        return sorted_rows(self._table)
