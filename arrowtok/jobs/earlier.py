"""What a job that appends to a folder must know of the rows that are there."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from arrowtok.core.columns.nested import field_paths
from arrowtok.errors import ArrowtokError, ArrowtokWarning
from arrowtok.io.schemas import conform
from arrowtok.io.store.drafts import File
from arrowtok.io.store.folder import OutputFolder


@dataclass(frozen=True)
class Earlier:
    """The finished output that a job follows. By default there is none."""

    folder: OutputFolder | None = None
    # Tells this output from any other.
    digest: str = ""
    # How many numbers its parts and its flat files have used up, and the digits of a part's.
    parts: int = 0
    flat_files: int = 0
    digits: int = 0
    # How many rows each step was given.
    step_rows: tuple[int, ...] = ()
    hashes: Sequence[File] = ()
    # That of its parts, unless its format is flat.
    schema: pa.Schema | None = None

    def fitted(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """New rows with the columns and types of the earlier ones, which readers need."""
        if self.schema is None or batch.schema.equals(self.schema):
            return batch
        known = set(field_paths(self.schema))
        if new := [name for name in field_paths(batch.schema) if name not in known]:
            warnings.warn(
                f"The parts in {self.folder} have no column {new[0]!r}, so it is left out of the "
                "appended ones too. To keep it, write all the files to a new folder.",
                ArrowtokWarning,
                stacklevel=2,
            )
        for field in self.schema:
            try:
                conform(batch, pa.schema([field]))
            except (pa.ArrowException, ValueError):
                raise ArrowtokError(
                    f"Column {field.name!r} holds {field.type} in {self.folder}, but "
                    f"{batch[field.name].type} in the new rows. Write them all to a new folder."
                ) from None
        return conform(batch, self.schema)
