"""Parquet files. A fragment is a run of row groups."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from arrowtok.errors import ArrowtokError
from arrowtok.io.batching import BATCH_BYTES
from arrowtok.io.readers.base import Reader, Survey
from arrowtok.io.store.input_file import InputFile
from arrowtok.io.units import Fragment

# pyarrow reads by rows, not bytes, and a row group records only its total size. So each read is
# kept to a number of rows that stays small even where the rows are far longer than the average.
_MOST_ROWS_PER_READ = 4096
_WORST_READ_BYTES = 64 << 20


class ParquetReader(Reader):
    def survey(self, file: InputFile, sample_bytes: int) -> Survey:
        with file.open() as stored:
            reader = _reader(stored)
        groups = map(reader.metadata.row_group, range(reader.num_row_groups))
        fragments = [
            Fragment(index, index + 1, group.total_byte_size, group.num_rows)
            for index, group in enumerate(groups)
        ]
        return Survey(self.wanted(reader.schema_arrow), fragments)

    def read(
        self, file: InputFile, fragment: Fragment, schema: pa.Schema, names: list[str]
    ) -> Iterator[pa.RecordBatch]:
        with file.open() as stored:
            reader = _reader(stored)
            # By number, because pyarrow takes a dot in a name for a step into a struct.
            paths = reader.reader.column_paths
            leaves = [leaf for leaf, path in enumerate(paths) if path[0] in names]
            for index in range(fragment.start, fragment.stop):
                if not (missing := reader.metadata.row_group(index).num_rows):
                    continue
                rows = _rows_per_read(stored, reader.metadata, index, leaves)
                for batch in reader.reader.iter_batches(rows, [index], leaves, use_threads=False):
                    missing -= batch.num_rows
                    yield batch
                if missing:
                    raise ArrowtokError(f"{file.name} is damaged: row group {index} lacks rows.")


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
        array = batch.column(0)
        while pa.types.is_nested(array.type):
            array = array.field(0) if pa.types.is_struct(array.type) else array.values
        if not pa.types.is_dictionary(array.type):
            return None
        if len(array.dictionary):
            return int(pc.max(pc.binary_length(array.dictionary)).as_py()) + 1
    return 1
