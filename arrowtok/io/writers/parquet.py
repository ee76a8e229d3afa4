"""Parquet parts, encoded for token columns."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import IO, Any, Literal

import pyarrow as pa
import pyarrow.parquet as pq

from arrowtok.core.columns.nested import is_list_type
from arrowtok.errors import ArrowtokError
from arrowtok.io.batching import BATCH_BYTES, Gatherer
from arrowtok.io.store.drafts import File
from arrowtok.io.store.folder import OutputFolder
from arrowtok.io.widening import field_of, widened, with_empty_as_text
from arrowtok.io.writers.base import BatchWriter, TableWriter

ParquetEncoding = Literal["byte_stream_split", "plain"]

_ROWS_READ = 256


@dataclass(frozen=True)
class ParquetWriter(TableWriter):
    # The other is faster to write, but DuckDB 1.4 and pyarrow 15 cannot read it.
    parquet_encoding: ParquetEncoding = "plain"

    suffix = ".parquet"
    options = ("parquet_encoding",)

    def stored(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        batch = super().stored(batch)
        for index, field in enumerate(batch.schema):  # Parquet cannot hold an empty struct.
            if (kind := with_empty_as_text(field.type)) != field.type:
                text = widened(batch.column(index), kind)
                batch = batch.set_column(index, field_of(field.name, kind), text)
        return batch

    def open(self, file: IO[bytes], schema: pa.Schema) -> BatchWriter:
        try:
            writer = pq.ParquetWriter(file, schema, **_options(schema, self.parquet_encoding))
        except pa.ArrowNotImplementedError as error:  # As for a union.
            raise ArrowtokError(
                f"Parquet cannot hold a column of the output: {error} Leave it out with "
                "remove_columns, or write format='arrow'."
            ) from None
        return Gatherer(writer, BATCH_BYTES, writer.write_table)  # So that no row group is tiny.

    def read(self, file: IO[bytes]) -> Iterable[pa.RecordBatch]:
        yield from pq.ParquetFile(file).iter_batches(_ROWS_READ, use_threads=False)

    def schema(self, file: IO[bytes]) -> pa.Schema:
        return pq.read_schema(file)

    def count(self, folder: OutputFolder, file: File) -> int:
        with folder.open(file.name) as opened:
            return int(pq.read_metadata(opened).num_rows)


def _options(schema: pa.Schema, encoding: ParquetEncoding) -> dict[str, Any]:
    # A dictionary and statistics cost a hash and two comparisons for every token, and save
    # nothing there. Masks stay plain: zstd reduces a run to a few bytes at the speed of a copy.
    flat = [field.name for field in schema if not pa.types.is_nested(field.type)]
    leaves = (_int32_leaf(field.name, field.type) for field in schema if field.name not in flat)
    split = {leaf: "BYTE_STREAM_SPLIT" for leaf in leaves if leaf and encoding != "plain"}
    return {
        "compression": "zstd",
        "use_dictionary": flat,
        "write_statistics": flat,
        "column_encoding": split or None,
        "write_batch_size": 1 << 16,  # A mask takes a third longer in batches of 1 << 14.
    }


def _int32_leaf(path: str, kind: pa.DataType) -> str | None:
    """Parquet's name for the numbers in nested lists. An encoding under the bare name is unused."""
    if is_list_type(kind):
        return _int32_leaf(f"{path}.list.element", kind.value_type)
    return path if kind == pa.int32() else None
