"""Reading a Parquet or Arrow part, a block at a time: a row group, or a record batch."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from arrowtok.core.caching import cached_property
from arrowtok.core.columns.buffers import bounds_from
from arrowtok.core.columns.list_arrays import numbers, row_lengths
from arrowtok.errors import ArrowtokError
from arrowtok.io.finished import columns
from arrowtok.io.finished.cache import cache
from arrowtok.io.finished.columns import FIRST, IDS, POSITIONS, SEQ_LENGTHS
from arrowtok.io.finished.job import StoredFile
from arrowtok.io.finished.rows import Joined, Ranges, Rows, Targets
from arrowtok.kernels.batch.sampling import copy_ranges
from arrowtok.kernels.runtime.types import Flags, Positions

T = TypeVar("T")


class TableFile(Joined):
    """A part with all the columns."""

    def __init__(self, file: StoredFile) -> None:
        self.file, self.count, self.tokens = file, file.record.rows, file.record.tokens

    @property
    @abstractmethod
    def schema(self) -> pa.Schema: ...

    @abstractmethod
    def column(self, block: int, name: str) -> pa.Array: ...

    @abstractmethod
    def _block_rows(self) -> Sequence[int]:
        """How many rows each block has."""

    @abstractmethod
    def _block_ids(self) -> Sequence[int]:
        """For each block, at least as many as its `input_ids`, as far as is known unread."""

    @cached_property
    def row_bounds(self) -> Positions:
        return self._checked(self._block_rows(), self.count, "rows")

    @cached_property
    def is_unpadded(self) -> bool:
        """Whether `_block_ids` is exact, as it must be if it adds up to the manifest's count."""
        return columns.id_columns(self.schema) == [IDS] and sum(self._block_ids()) == self.tokens

    @cached_property
    def token_bounds(self) -> Positions:
        if self.is_unpadded:
            return self._checked(self._block_ids(), self.tokens, "tokens")
        blocks = range(len(self.row_bounds) - 1)
        return self._checked([self.part(n).bounds[-1] for n in blocks], self.tokens, "tokens")

    def part(self, number: int) -> "Block":
        return Block(self, number)

    def _checked(self, counts: Sequence[int], recorded: int, unit: str) -> Positions:
        if sum(counts) != recorded:
            raise ArrowtokError(
                f"{self.file} has {sum(counts):,} {unit}, and the manifest says {recorded:,}. "
                "Write the folder anew."
            )
        return bounds_from(np.array(counts, np.int64))


class ParquetFile(TableFile):
    @cached_property
    def schema(self) -> pa.Schema:
        with self.file.open() as opened:
            return pq.ParquetFile(opened, metadata=self._footer).schema_arrow

    def column(self, block: int, name: str) -> pa.Array:
        def read() -> pa.Array:
            with self.file.open() as opened:
                reader = pq.ParquetFile(opened, metadata=self._footer, pre_buffer=False)
                chunks = reader.read_row_group(block, [name], use_threads=False)[name]
            return chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()

        return cache.get((self.file.key, block, "column", name), read)

    def _block_rows(self) -> Sequence[int]:
        return [group.num_rows for group in self._row_groups()]

    def _block_ids(self) -> Sequence[int]:
        # Parquet counts an empty or null row as one value.
        leaves = [leaf.path for leaf in self._footer.schema]
        leaf = next(n for n, path in enumerate(leaves) if path.startswith(f"{IDS}.list."))
        return [group.column(leaf).num_values for group in self._row_groups()]

    def _row_groups(self) -> list[pq.RowGroupMetaData]:
        footer = self._footer
        return [footer.row_group(n) for n in range(footer.num_row_groups)]

    @property
    def _footer(self) -> pq.FileMetaData:
        def read() -> pq.FileMetaData:
            with self.file.open() as opened:
                return pq.read_metadata(opened)

        return cache.get((self.file.key, "footer"), read)


class ArrowFile(TableFile):
    """An Arrow stream has no footer, so a remote one is fetched whole."""

    @cached_property
    def schema(self) -> pa.Schema:
        with self.file.open() as opened:
            return pa.ipc.open_stream(opened).schema

    def column(self, block: int, name: str) -> pa.Array:
        return self._table[name].chunk(block)

    def _block_rows(self) -> Sequence[int]:
        return [len(batch) for batch in self._table.to_batches()]

    def _block_ids(self) -> Sequence[int]:
        return [len(chunk.flatten()) for chunk in self._table[IDS].chunks]

    @property
    def _table(self) -> pa.Table:
        def read() -> pa.Table:
            with self.file.open() as opened:
                stream = pa.ipc.open_stream(opened.read_buffer(self.file.record.size))
                return pa.Table.from_batches([each for each in stream if len(each)], stream.schema)

        return cache.get((self.file.key, "table"), read, mapped=bool(self.file.folder.local))


class Block(Rows):
    """Rows that are decoded together. What is worked out from them is kept in the cache."""

    def __init__(self, table: TableFile, number: int) -> None:
        self._table, self._number = table, number

    @property
    def bounds(self) -> Positions:
        """The tokens before each row, and all of them."""
        return self._cached(("bounds",), lambda: bounds_from(self._lengths()))

    def take(self, rows: Positions, schema: pa.Schema) -> pa.RecordBatch:
        is_run = rows[-1] - rows[0] == len(rows) - 1 and (np.diff(rows) == 1).all()
        whole = map(self._column, schema.names)
        taken = [each.slice(rows[0], len(rows)) if is_run else each.take(rows) for each in whole]
        return pa.record_batch(taken, schema=schema)

    def starts(self, rows: Positions) -> Positions:
        return self.bounds[rows]

    def copy_tokens(self, ranges: Ranges, out: Targets) -> None:
        for name, target in out.items():
            copy_ranges(self._tokens(name), *ranges, target)

    def _column(self, name: str) -> pa.Array:
        return self._table.column(self._number, name)

    def _cached(self, key: tuple[str, ...], make: Callable[[], T]) -> T:
        return cache.get((self._table.file.key, self._number, *key), make)

    def _padding_column(self, ids: str) -> str | None:
        return None if self._table.is_unpadded else columns.padding_column(self._table.schema, ids)

    def _lengths(self) -> Positions:
        lengths = np.zeros(np.diff(self._table.row_bounds)[self._number], np.int64)
        for ids in columns.id_columns(self._table.schema):
            if (padding := self._padding_column(ids)) is None:
                lengths += row_lengths(self._column(ids))
            else:
                lengths += columns.unpadded_lengths(padding, self._column(padding))
        return lengths

    def _tokens(self, name: str) -> NDArray[Any]:
        """A per-token column's values, end to end and without padding."""
        make = self._first_flags if name == FIRST else lambda: self._unpadded(name)
        return self._cached(("tokens", name), make)

    def _first_flags(self) -> Flags:
        lists = columns.list_columns(self._table.schema)
        if SEQ_LENGTHS in lists:
            flags = columns.first_flags(self._column(SEQ_LENGTHS).flatten().to_numpy())
            if len(flags) != self.bounds[-1]:
                raise ArrowtokError(
                    f"The {SEQ_LENGTHS} in {self._table.file} do not add up to the rows' tokens."
                )
            return flags
        flags = columns.first_flags(np.diff(self.bounds))
        return flags | (self._unpadded(POSITIONS) == 0) if POSITIONS in lists else flags

    def _unpadded(self, name: str) -> NDArray[Any]:
        lists, lengths = self._column(name), row_lengths(self._column(IDS))
        flat = lists.flatten()
        if flat.null_count or not np.array_equal(row_lengths(lists), lengths):
            raise ArrowtokError(
                f"{name!r} in {self._table.file} does not have one value for each token, so it "
                "cannot be cut into windows. Write the folder without that column."
            )
        values = np.array(flat) if flat.type == pa.bool_() else numbers(flat)
        if (padding := self._padding_column(IDS)) is None:
            return values
        real = columns.unpadded_flags(padding, self._column(padding), lengths)
        return values if real is None else values[real]


# By format: what opens a part.
TABLE_FILES: dict[str, Callable[[StoredFile], TableFile]] = {
    "parquet": ParquetFile,
    "arrow": ArrowFile,
}
