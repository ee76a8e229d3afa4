"""What a job that appends to a folder must know of the rows that are there."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from arrowtok.core.columns.nested import field_paths, is_list_type
from arrowtok.errors import ArrowtokError, ArrowtokWarning
from arrowtok.io.schemas import conform
from arrowtok.io.store.drafts import File
from arrowtok.io.store.folder import OutputFolder
from arrowtok.io.widening import has_text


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
            if field.name in batch.schema.names and not _fits(batch.select([field.name]), field):
                raise ArrowtokError(
                    f"Column {field.name!r} holds {field.type} in {self.folder}, but "
                    f"{batch[field.name].type} in the new rows. Write them all to a new folder."
                )
        return conform(batch, self.schema)


def _fits(column: pa.RecordBatch, field: pa.Field) -> bool:
    """Whether a batch's only column can be stored as `field` with no value changed."""
    try:
        stored = conform(column, pa.schema([field]))
        return _is_same(column[0], column.field(0), stored[0], field)
    except (pa.ArrowException, ValueError):
        return False


def _is_same(given: pa.Array, own: pa.Field, stored: pa.Array, field: pa.Field) -> bool:
    """Arrow's safe casts still make 7 of "007", true of 5, and a date of a time."""
    if given.type == stored.type or given.null_count == len(given):
        return True
    if pa.types.is_struct(own.type) and pa.types.is_struct(field.type):
        kept = dict(
            zip(field.type.names, zip(stored.flatten(), field.type, strict=True), strict=True)
        )
        parts = zip(given.flatten(), own.type, strict=True)
        return all(_is_same(*part, *kept[part[1].name]) for part in parts if part[1].name in kept)
    if is_list_type(own.type) and is_list_type(field.type):
        return _is_same(
            given.flatten(), own.type.value_field, stored.flatten(), field.type.value_field
        )
    if has_text(own) or has_text(field):
        return has_text(field)
    back = stored.cast(given.type)
    if pa.types.is_floating(given.type):
        return np.array_equal(np.array(back), np.array(given), equal_nan=True)
    return bool(back.equals(given))
