"""Arrow parts, laid out as `datasets`' `save_to_disk` does, for `load_from_disk` to memory-map."""

import hashlib
import posixpath
from collections.abc import Callable, Sequence
from typing import IO, Any

import pyarrow as pa

from arrowtok.io.store.drafts import Drafts, File
from arrowtok.io.store.folder import json_bytes
from arrowtok.io.writers.base import Splits, TableWriter


class ArrowWriter(TableWriter):
    suffix = ".arrow"

    def open(self, file: IO[bytes], schema: pa.Schema) -> pa.ipc.RecordBatchStreamWriter:
        return pa.ipc.new_stream(file, schema)

    def read(self, file: IO[bytes]) -> pa.ipc.RecordBatchStreamReader:
        return pa.ipc.open_stream(file)

    def schema(self, file: IO[bytes]) -> pa.Schema:
        return self.read(file).schema

    def join(self, drafts: Drafts, splits: Splits, advance: Callable[[int], None]) -> None:
        for split, parts in splits.items():
            # `datasets` works the features out from the parts' schema.
            for name, content in (("dataset_info.json", {}), ("state.json", _state(split, parts))):
                drafts.write(posixpath.join(split, name), [json_bytes(content)], split)
        if len(splits) > 1:
            drafts.write("dataset_dict.json", [json_bytes({"splits": list(splits)})])


def _state(split: str, parts: Sequence[File]) -> dict[str, Any]:
    # `map` caches by this fingerprint, in the same folder, so it has to follow the content.
    fingerprint = hashlib.sha256("".join(part.checksum for part in parts).encode()).hexdigest()
    return {
        "_data_files": [{"filename": posixpath.basename(part.name)} for part in parts],
        "_fingerprint": fingerprint[:16],
        "_format_columns": None,
        "_format_kwargs": {},
        "_format_type": None,
        "_output_all_columns": False,
        "_split": split or None,
    }
