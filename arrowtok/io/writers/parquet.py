"""Parquet parts, encoded for token columns."""

from dataclasses import dataclass
from typing import Any, Literal

import pyarrow as pa
import pyarrow.parquet as pq

from arrowtok.errors import ArrowtokError
from arrowtok.io.writers.base import Format, Part, TablePart, in_split
from arrowtok.jobs.records import Delivery

ParquetEncoding = Literal["byte_stream_split", "plain"]

_ROW_GROUP_BYTES = 4 << 20


@dataclass(frozen=True)
class Parquet(Format):
    encoding: ParquetEncoding = "byte_stream_split"

    marker = "UNFINISHED.parquet"

    def part(self, delivery: Delivery, split: str, stem: str, schema: pa.Schema) -> Part:
        draft = delivery.open(in_split(split, f"{stem}.parquet"))
        return TablePart(delivery, draft, split, _Writer(draft, schema, self.encoding))

    def join(self, *_: Any) -> None:
        """The parts are the whole."""


class _Writer:
    """Gathers small batches, so that no row group is tiny."""

    def __init__(self, file: Any, schema: pa.Schema, encoding: ParquetEncoding) -> None:
        try:
            self._writer = pq.ParquetWriter(file, schema, **_options(schema, encoding))
        except pa.ArrowNotImplementedError as error:  # As for a JSON field that is always {}.
            raise ArrowtokError(
                f"Parquet cannot hold a column of the output: {error} Leave it out with "
                "remove_columns, or write format='arrow'."
            ) from None
        self._batches: list[pa.RecordBatch] = []
        self._held_bytes = 0

    def write(self, batch: pa.RecordBatch) -> None:
        self._batches.append(batch)
        self._held_bytes += batch.nbytes
        if self._held_bytes >= _ROW_GROUP_BYTES:
            self._write_row_group()

    def close(self) -> None:
        with self._writer:
            self._write_row_group()

    def _write_row_group(self) -> None:
        batches, self._batches, self._held_bytes = self._batches, [], 0
        if batches:
            self._writer.write_table(pa.Table.from_batches(batches))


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
        "write_batch_size": 1 << 14,
    }


def _int32_leaf(path: str, kind: pa.DataType) -> str | None:
    """Parquet's name for the numbers in nested lists. An encoding under the bare name is unused."""
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        return _int32_leaf(f"{path}.list.element", kind.value_type)
    return path if kind == pa.int32() else None
