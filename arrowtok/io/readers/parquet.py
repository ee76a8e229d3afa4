"""Parquet files. A fragment is a run of row groups."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from arrowtok.core.columns.sizes import byte_size
from arrowtok.errors import ArrowtokError
from arrowtok.io.batching import BATCH_BYTES, concatenate, drained
from arrowtok.io.readers.base import Reader, Survey
from arrowtok.io.store.fetchers import fetcher
from arrowtok.io.store.input_file import InputFile
from arrowtok.io.store.ranges import BLOCK_BYTES, Blocks, RangeFile, Span
from arrowtok.io.units import Fragment

# pyarrow reads by rows, not bytes, and a row group records only its total size. So each read is
# kept to a number of rows that stays small even where the rows are far longer than the average.
_MOST_ROWS_PER_READ = 4096
_WORST_READ_BYTES = 64 << 20
# While a row group may still hold a run of far longer rows, it is read so many rows at a time.
_CAUTIOUS_ROWS = 32

_TAIL_BYTES = 8 << 10
# What the blocks of a remote file's columns may take together.
_REMOTE_HELD_BYTES = 64 << 20
_LATEST_NANOSECOND_IN_MICROSECONDS = (2**63 - 1) // 1000 - 1


@dataclass(frozen=True)
class ParquetReader(Reader):
    """INT96 timestamps are read as nanoseconds, or as microseconds if some date needs that."""

    # What the surveys found: the files with such dates, and INT96 files' schemas in microseconds.
    far_dated: set[str] = field(default_factory=set)
    in_microseconds: dict[str, pa.Schema] = field(default_factory=dict)

    def survey(self, file: InputFile, sample_bytes: int) -> Survey:
        _metadata.cache_clear()  # A store may give a file's new version no new stamp.
        metadata = _metadata(file)
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        fragments = [
            Fragment(index, index + 1, group.total_byte_size, group.num_rows)
            for index, group in enumerate(groups)
        ]
        reader = _reader(pa.BufferReader(b""), metadata=metadata)
        int96 = [
            leaf
            for leaf, path in enumerate(reader.reader.column_paths)
            if metadata.schema.column(leaf).physical_type == "INT96" and self.wants(path[0])
        ]
        if int96 and sample_bytes:
            coarse = _reader(
                pa.BufferReader(b""), metadata=metadata, coerce_int96_timestamp_unit="us"
            )
            self.in_microseconds[file.name] = self.wanted(coarse.schema_arrow)
            if any(_has_far_dates(file, metadata, leaf) for leaf in int96):
                self.far_dated.add(file.name)
        return Survey(self.wanted(reader.schema_arrow), fragments)

    def common_schema(self, schemas: dict[str, pa.Schema]) -> pa.Schema:
        coarse = self.in_microseconds if self.far_dated else {}
        chosen = {name: coarse.get(name, schema) for name, schema in schemas.items()}
        self.in_microseconds.clear()
        return super().common_schema(chosen)

    def read(
        self, file: InputFile, fragment: Fragment, schema: pa.Schema, names: list[str]
    ) -> Iterator[pa.RecordBatch]:
        metadata = _metadata(file)
        # By number, because pyarrow takes a dot in a name for a step into a struct.
        paths = _reader(pa.BufferReader(b""), metadata=metadata).reader.column_paths
        leaves = [leaf for leaf, path in enumerate(paths) if path[0] in names]
        groups, unit = range(fragment.start, fragment.stop), "us" if self.far_dated else "ns"
        return _batches(file, metadata, groups, leaves, unit)


def _batches(
    file: InputFile, metadata: pq.FileMetaData, groups: range, leaves: list[int], unit: str
) -> Iterator[pa.RecordBatch]:
    """These columns of these row groups, with INT96 timestamps in this unit."""
    with _opened(file, metadata, groups, leaves) as (stored, blocks):
        reader = _reader(stored, metadata=metadata, coerce_int96_timestamp_unit=unit).reader
        for index in groups:
            group = metadata.row_group(index)
            if not (missing := group.num_rows):
                continue
            if blocks is not None and leaves:
                blocks.release(min(_span(group.column(leaf))[0] for leaf in leaves))
            rows = _rows_per_read(stored, metadata, index, leaves)
            for batch in _bounded(reader, rows, index, leaves):
                missing -= batch.num_rows
                yield batch
            if missing:
                raise ArrowtokError(f"{file.name} is damaged: row group {index} lacks rows.")


def _bounded(reader: Any, rows: int, index: int, leaves: list[int]) -> Iterator[pa.RecordBatch]:
    """A row group in batches of so many rows, or of fewer where those would be very large.

    If the rows that are left would not fill the bytes that are left, at the size of the latest
    ones, longer rows are to come. Then a batch is gathered from many small reads.
    """
    group = reader.metadata.row_group(index)
    rows_left = group.num_rows
    bytes_left = sum(group.column(leaf).total_uncompressed_size for leaf in leaves)
    if bytes_left <= 2 * _WORST_READ_BYTES:
        yield from reader.iter_batches(rows, [index], leaves, use_threads=False)
        return
    held: list[pa.RecordBatch] = []
    held_rows = held_bytes = 0
    step = min(rows, _CAUTIOUS_ROWS)
    for batch in reader.iter_batches(step, [index], leaves, use_threads=False):
        held.append(batch)
        held_rows, held_bytes = held_rows + len(batch), held_bytes + byte_size(batch)
        if held_rows >= min(rows, rows_left) or held_bytes > _WORST_READ_BYTES:
            rows_left, bytes_left = rows_left - held_rows, bytes_left - held_bytes
            is_large = held_bytes > _WORST_READ_BYTES
            surplus = bytes_left - rows_left * held_bytes // held_rows
            step = _CAUTIOUS_ROWS if is_large or surplus > 2 * _WORST_READ_BYTES else rows
            held = held if is_large else [concatenate(held)]
            yield from drained(held)
            held_rows = held_bytes = 0
        reader.set_batch_size(min(step, rows - held_rows))
    yield from held


@lru_cache(maxsize=1)
def _metadata(file: InputFile) -> pq.FileMetaData:
    """A file's footer. pyarrow would fetch 64 KB for it, and again for each fragment."""
    with file.open() as stored:
        start = max(file.size - _TAIL_BYTES, 0)
        tail = stored.read_at(file.size - start, start)
        first = file.size - 8 - int.from_bytes(tail[-8:-4], "little")
        if 0 <= first < start and tail.endswith(b"PAR1"):
            tail = stored.read_at(start - first, first) + tail
    return pq.read_metadata(pa.BufferReader(tail))


@contextmanager
def _opened(
    file: InputFile, metadata: pq.FileMetaData, groups: range, leaves: list[int]
) -> Iterator[tuple[Any, Blocks | None]]:
    """The file, and if it is remote, the blocks in which these column chunks are fetched."""
    with fetcher(file) as fetch:
        blocks = None
        if not file.is_local:
            chunks = (metadata.row_group(index).column(leaf) for index in groups for leaf in leaves)
            spans = [span for span in map(_span, chunks) if 0 < span[0] < span[1] <= file.size]
            share = _REMOTE_HELD_BYTES // max(len(leaves), 1)
            blocks = Blocks(fetch, spans, min(max(share, 1 << 20), BLOCK_BYTES))
        with pa.PythonFile(RangeFile(blocks.fetch if blocks else fetch, file.size), "r") as stored:
            yield stored, blocks


def _span(chunk: pq.ColumnChunkMetaData) -> Span:
    start = min(chunk.dictionary_page_offset or chunk.data_page_offset, chunk.data_page_offset)
    return start, start + chunk.total_compressed_size


def _has_far_dates(file: InputFile, metadata: pq.FileMetaData, leaf: int) -> bool:
    """Whether an INT96 column holds a date outside 1677 to 2262. It has no statistics to ask."""
    for batch in _batches(file, metadata, range(metadata.num_row_groups), [leaf], "us"):
        extremes = pc.min_max(_innermost(batch.column(0)).cast(pa.int64())).as_py().values()
        if any(abs(each or 0) > _LATEST_NANOSECOND_IN_MICROSECONDS for each in extremes):
            return True
    return False


def _innermost(array: pa.Array) -> pa.Array:
    """The values of the one leaf that was read of a column."""
    while pa.types.is_nested(array.type):
        array = array.field(0) if pa.types.is_struct(array.type) else array.values
    return array


def _reader(stored: Any, **options: Any) -> pq.ParquetFile:
    # By default pyarrow holds a whole row group in memory, and reads ahead of it.
    return pq.ParquetFile(
        stored, pre_buffer=False, buffer_size=1 << 20, page_checksum_verification=True, **options
    )


def _rows_per_read(stored: Any, metadata: pq.FileMetaData, index: int, leaves: list[int]) -> int:
    """How many rows of row group `index` to read at once, so that a batch stays small."""
    group = metadata.row_group(index)
    average = worst = 1.0
    for leaf in leaves:
        chunk = group.column(leaf)
        values_per_row = chunk.num_values / group.num_rows
        average += max(chunk.total_uncompressed_size / group.num_rows, 4 * values_per_row)
        has_dictionary = any("DICTIONARY" in encoding for encoding in chunk.encodings)
        if chunk.physical_type == "BYTE_ARRAY" and has_dictionary:
            # No value is longer than its chunk. Where that bound would make for many tiny reads,
            # a look at the dictionary is cheaper.
            longest = chunk.total_uncompressed_size
            if group.num_rows > _MOST_ROWS_PER_READ // 2:
                longest = _longest_entry(stored, metadata, index, leaf) or longest
            worst += longest * values_per_row
    return max(int(min(BATCH_BYTES / average, _WORST_READ_BYTES / worst, _MOST_ROWS_PER_READ)), 1)


def _longest_entry(stored: Any, metadata: pq.FileMetaData, index: int, leaf: int) -> int | None:
    """A bound on the length of the values in a column chunk's dictionary, or None without one.

    Reading a few rows is enough, since the whole dictionary comes with the first value.
    """
    reader = _reader(stored, metadata=metadata, read_dictionary=[leaf]).reader
    for batch in reader.iter_batches(_MOST_ROWS_PER_READ // 16, [index], [leaf], use_threads=False):
        array = _innermost(batch.column(0))
        if not pa.types.is_dictionary(array.type):
            return None
        if len(array.dictionary):
            return int(pc.max(pc.binary_length(array.dictionary)).as_py()) + 1
    return 1
