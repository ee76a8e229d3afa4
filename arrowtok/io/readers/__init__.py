"""The input formats. A new one is a module with a `Reader`, and a line in `READERS`."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from arrowtok.io.readers.base import Reader

# By the value of `input_format`: the class, which is imported on first use, and the extensions.
READERS = {
    "parquet": ("parquet:ParquetReader", ".parquet", ".pq", ".parq"),
    "arrow": ("arrow:ArrowReader", ".arrow", ".arrows", ".feather", ".ipc"),
    "jsonl": ("jsonl:JsonLinesReader", ".jsonl", ".ndjson", ".json"),
    "json": ("jsonl:JsonLinesReader",),  # Another name, which `ReadOptions` turns into "jsonl".
    "csv": ("csv:CsvReader", ".csv"),
    "tsv": ("csv:CsvReader", ".tsv", ".tab"),
    "text": ("text:TextReader", ".txt", ".text"),
}

EXTENSIONS = {each: name for name, (_, *extensions) in READERS.items() for each in extensions}


def reader_class(name: str) -> type["Reader"]:
    return resolve_name(f"{__name__}.{READERS[name][0]}")  # type: ignore[no-any-return]
