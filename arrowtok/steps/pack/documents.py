"""Tokenized rows on their way to being packed."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from arrowtok.core.columns.buffers import bounds_from, list_array
from arrowtok.core.columns.list_arrays import gather, real_tokens, row_lengths, sums_by_row
from arrowtok.core.columns.nested import is_list_type
from arrowtok.core.columns.text import require_column
from arrowtok.errors import ArrowtokError, RowError
from arrowtok.kernels.runtime.types import Positions
from arrowtok.steps.output import take

_STANDARD_TYPES = {
    **dict.fromkeys(("input_ids", "labels", "position_ids", "word_ids"), pa.int32()),
    **dict.fromkeys(("attention_mask", "token_type_ids", "special_tokens_mask"), pa.int8()),
    "sequence_ids": pa.int8(),
    "offset_mapping": pa.list_(pa.int32(), 2),
}


@dataclass
class Documents:
    """Tokenized rows: each per-token column's values end to end, and the rows' lengths.

    There is no padding, and no document is empty.
    """

    columns: dict[str, pa.Array]
    lengths: Positions
    # The columns with one value for each document. Every piece of a document has that value.
    tags: dict[str, pa.Array] = field(default_factory=dict)

    @classmethod
    def read(cls, batch: pa.RecordBatch, names: Sequence[str], tags: Sequence[str]) -> "Documents":
        """The per-token columns `names` and the `tags` of a batch, less padding and empty rows."""
        lengths = row_lengths(batch["input_ids"])
        columns = {name: _flat_column(batch, name, lengths) for name in names}
        real = real_tokens(batch["attention_mask"]) if "attention_mask" in names else None
        if real is not None:
            lengths, kept = sums_by_row(real, lengths), pa.array(real)
            columns = {name: values.filter(kept) for name, values in columns.items()}
        filled = np.flatnonzero(lengths)
        return cls(columns, lengths[filled], {name: take(batch[name], filled) for name in tags})

    @classmethod
    def joined(cls, parts: Sequence["Documents"]) -> "Documents":
        names = parts[0].columns
        columns = {name: pa.concat_arrays([part.columns[name] for part in parts]) for name in names}
        tags = {name: pa.concat_arrays([p.tags[name] for p in parts]) for name in parts[0].tags}
        return cls(columns, np.concatenate([part.lengths for part in parts]), tags)

    @property
    def tokens(self) -> int:
        return len(self.columns["input_ids"])

    def cut_at(self, places: Positions) -> "Documents":
        """The same tokens, with a new document starting at each of `places`, which are sorted."""
        old = bounds_from(self.lengths)
        bounds = np.concatenate([old, places])
        bounds.sort(kind="stable")
        lengths = np.diff(bounds)
        origins = old.searchsorted(bounds[:-1][lengths > 0], "right") - 1 if self.tags else old[:0]
        return Documents(self.columns, lengths[lengths > 0], self._tags_of(origins))

    def split(self, count: int) -> tuple["Documents", "Documents"]:
        """The first `count` documents, and the others."""
        at = int(self.lengths[:count].sum())
        return self._run(slice(count), slice(at)), self._run(slice(count, None), slice(at, None))

    def take(self, chosen: Positions, at_most: int | None = None) -> "Documents":
        """The `chosen` documents, in that order, each cut to `at_most` tokens."""
        starts, lengths = bounds_from(self.lengths)[chosen], self.lengths[chosen].clip(0, at_most)
        columns = {name: gather(values, starts, lengths) for name, values in self.columns.items()}
        return Documents(columns, lengths, self._tags_of(chosen))

    def to_batch(self) -> pa.RecordBatch:
        bounds = bounds_from(self.lengths)
        lists = {name: list_array(values, bounds) for name, values in self.columns.items()}
        return pa.record_batch(lists | self.tags)

    def _run(self, documents: slice, tokens: slice) -> "Documents":
        columns = {name: values[tokens] for name, values in self.columns.items()}
        tags = {name: values[documents] for name, values in self.tags.items()}
        return Documents(columns, self.lengths[documents], tags)

    def _tags_of(self, documents: Positions) -> dict[str, pa.Array]:
        return {name: take(values, documents) for name, values in self.tags.items()}


def token_columns(schema: pa.Schema, chosen: Sequence[str] | None) -> list[str]:
    """The columns with a value for each token: those `chosen`, or else all lists of numbers."""
    if "input_ids" not in schema.names:
        names = ", ".join(schema.names) or "none"
        raise ArrowtokError(f"Pack needs 'input_ids': tokenize first. The columns are: {names}.")
    required = ["input_ids", *(chosen or ())]
    required += [name for name in ("attention_mask",) if name in schema.names]
    for name in required:
        if not is_list_type(kind := require_column(schema, name)):
            raise ArrowtokError(f"Column {name!r} holds {kind}, not a list for each row.")
    found = [field.name for field in schema if chosen is None and _looks_per_token(field)]
    return [name for name in schema.names if name in required or name in found]


def _looks_per_token(field: pa.Field) -> bool:
    if not is_list_type(field.type):
        return False
    if field.name in _STANDARD_TYPES:
        return True
    kind = field.type.value_type
    numeric = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)
    return bool(numeric) and not pa.types.is_fixed_size_list(field.type)


def _flat_column(batch: pa.RecordBatch, name: str, lengths: Positions) -> pa.Array:
    """A column's values in its standard type, checked to have one for each token."""
    own = lengths if name == "input_ids" else row_lengths(batch[name])
    if len(uneven := np.flatnonzero(own != lengths)):
        row = int(uneven[0])
        raise RowError(
            row,
            f"{name!r} has {own[row]} values for {lengths[row]} tokens, so it cannot be packed. "
            "Remove the column, or name the ones to pack in token_columns.",
        )
    values = batch[name].flatten()
    if values.null_count and name in ("input_ids", "attention_mask", "labels"):
        first = np.argmax(np.array(values.is_null()))
        row = int(bounds_from(lengths).searchsorted(first, "right")) - 1
        raise RowError(row, f"{name!r} has a null among its values.")
    kind = _STANDARD_TYPES.get(name, values.type)
    try:
        return values if values.type == kind else values.cast(kind)
    except pa.ArrowException as error:
        raise ArrowtokError(f"Column {name!r} must hold lists of {kind}: {error}") from None
