"""Arrow parts, laid out as `datasets`' `save_to_disk` does, for `load_from_disk` to memory-map."""

import hashlib
import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from arrowtok.io.store.folder import OutputFolder, json_bytes
from arrowtok.io.writers.base import Format, Part, TablePart, in_split
from arrowtok.jobs.executors.base import Advance
from arrowtok.jobs.records import Delivery, File


@dataclass(frozen=True)
class Arrow(Format):
    marker = "UNFINISHED.arrow"

    def part(self, delivery: Delivery, split: str, stem: str, schema: pa.Schema) -> Part:
        draft = delivery.open(in_split(split, f"{stem}.arrow"))
        return TablePart(delivery, draft, split, pa.ipc.new_stream(draft, schema))

    def join(
        self,
        delivery: Delivery,
        folder: OutputFolder,
        splits: Mapping[str, Sequence[File]],
        advance: Advance,
    ) -> None:
        for split, parts in splits.items():
            # `datasets` works the features out from the parts' schema.
            delivery.write(in_split(split, "dataset_info.json"), [json_bytes({})], split)
            delivery.write(in_split(split, "state.json"), [json_bytes(_state(split, parts))], split)
        if len(splits) > 1:
            delivery.write("dataset_dict.json", [json_bytes({"splits": list(splits)})])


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
