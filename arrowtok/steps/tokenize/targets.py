"""The `labels` of sequence-to-sequence data: a second text, encoded on its own."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa

from arrowtok.core.columns.buffers import valid_rows
from arrowtok.core.columns.list_arrays import numbers
from arrowtok.engine.encoder import Encoder
from arrowtok.engine.layout.options import EncodeOptions
from arrowtok.kernels.runtime.types import Flags, Positions
from arrowtok.steps.builtin.labels import trained_where
from arrowtok.steps.builtin.tokenizing import naming
from arrowtok.steps.output import take


class Targets:
    """Encodes the `target_column` of `Tokenize`, with options derived from those of the source.

    A null in either the source or the target drops, or nulls, both sides of the row.
    """

    def __init__(
        self, encoder: Encoder, column: str, source: EncodeOptions, max_length: int | None
    ) -> None:
        self._encoder, self._column = encoder, column
        truncation = source.truncation
        self._options = replace(
            EncodeOptions(**{name: getattr(source, name) for name in _SHARED_OPTIONS}),
            truncation=True if truncation in ("only_first", "only_second") else truncation,
            max_length=max_length or source.max_length,
            return_attention_mask=True,
            return_token_type_ids=False,
            nulls="keep" if source.nulls == "drop" else source.nulls,
        )
        self._shares_nulls = source.nulls in ("keep", "drop")
        self.layout = encoder.layout(self._options, pair=False)

    def sharing_nulls(self, batch: pa.RecordBatch, texts: pa.Array) -> pa.Array:
        """The source `texts`, null also where the target is."""
        return self._nulled(texts, batch[self._column])

    def labels(
        self,
        batch: pa.RecordBatch,
        texts: pa.Array,
        pairs: pa.Array | None,
        rows: Positions | None,
        longest: int | None,
        counts: Counter[str],
    ) -> pa.ListArray:
        """The `labels` column for the output `rows` of these source texts. Updates `counts`."""
        targets = self._nulled(batch[self._column], texts, pairs)
        with naming(self._column):
            columns, _, count = self._encoder.encode(targets, None, self._options, longest=longest)
        own = count()
        counts.update(
            truncated_targets=own["truncated_rows"],
            truncated_tokens=own["truncated_tokens"],
            truncated_target_tokens=own["truncated_tokens"],
            target_tokens=own["tokens"],
        )
        if (valid := _all_valid(targets, texts, pairs)) is not None:
            counts["null_rows"] = max(counts["null_rows"], int(np.count_nonzero(~valid)))
        labels = trained_where(columns["input_ids"], numbers(columns["attention_mask"].values) != 0)
        return labels if rows is None else labels.take(rows)

    def lengths(self, batch: pa.RecordBatch, texts: pa.Array, pairs: pa.Array | None) -> Positions:
        with naming(self._column):
            targets = self._nulled(batch[self._column], texts, pairs)
            return self._encoder.lengths(targets, None, self._options)

    def _nulled(self, column: pa.Array, *others: pa.Array | None) -> pa.Array:
        """`column`, null also where any of `others` is, if the `nulls` option asks for that."""
        valid = _all_valid(*others) if self._shares_nulls else None
        if valid is None:
            return column
        return take(column, pa.array(np.arange(len(column)), mask=~valid))


_SHARED_OPTIONS = (
    *("padding", "pad_to_multiple_of", "padding_side", "pad_token", "truncation_side"),
    *("add_special_tokens", "append_eos", "split_special_tokens"),
)


def _all_valid(*columns: pa.Array | None) -> Flags | None:
    """Which rows are null in none of the columns, or None when all are."""
    masks = (valid_rows(column) for column in columns if column is not None)
    found = [mask for mask in masks if mask is not None]
    return np.logical_and.reduce(found) if found else None
