"""What the chat and completion steps share: text in which only some characters are trained."""

import warnings
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import KW_ONLY, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa

from arrowtok.core.columns.buffers import valid_rows
from arrowtok.core.columns.list_arrays import numbers, row_lengths, sums_by_row
from arrowtok.core.definition import Side
from arrowtok.engine.layout.options import EncodeOptions, Nulls, PaddingStrategy
from arrowtok.errors import ArrowtokWarning
from arrowtok.kernels.runtime.types import Flags, Positions
from arrowtok.settings import settings
from arrowtok.steps.builtin import Longest
from arrowtok.steps.builtin.labels import in_spans, trained_where
from arrowtok.steps.builtin.tokenizing import TokenizingStep, naming
from arrowtok.steps.output import Output


class MarkedTexts(NamedTuple):
    """Texts, and the spans of characters in them to train on.

    Row `i` has the next `counts[i]` of the `spans`. Without spans, everything is trained.
    """

    texts: pa.Array
    spans: Positions | None = None
    counts: Positions | None = None
    # How many null rows were already replaced by empty text.
    null_rows: int = 0

    def take(self, rows: Positions) -> "MarkedTexts":
        """Only these rows. The others were dropped as null, so they have no spans to remove."""
        counts = None if self.counts is None else self.counts[rows]
        return self._replace(texts=self.texts.take(rows), counts=counts)


@settings
class MaskingStep(TokenizingStep):
    """A step that builds one text for each row, and writes `labels` for some spans of it."""

    tokenizer: Any = field()  # With no default, though `Step` has one.
    _: KW_ONLY
    padding: bool | PaddingStrategy | None = None
    pad_to_multiple_of: int | None = None
    padding_side: Side | None = None
    pad_token: str | None = None
    truncation: bool | Literal["longest_first", "do_not_truncate"] | None = None
    max_length: int | None = None
    truncation_side: Side | None = None
    return_attention_mask: bool = True
    return_position_ids: bool = False
    return_length: bool = False
    nulls: Nulls = "error"
    output_prefix: str = ""

    def __post_init__(self) -> None:
        self._freeze_tokenizer()
        self._layout  # noqa: B018  # Options that do not suit the tokenizer raise now.

    @abstractmethod
    def _marked(self, batch: pa.RecordBatch, *, with_spans: bool) -> MarkedTexts:
        """Each row's text. The spans may be left out unless `with_spans`."""

    @abstractmethod
    def _fixed_options(self) -> dict[str, Any]:
        """The `EncodeOptions` that the step decides itself."""

    def _trained(self, columns: Mapping[str, pa.Array], marked: MarkedTexts) -> Flags:
        """For each flat token, whether it gets a label."""
        if marked.spans is None or marked.counts is None:
            real: Flags = numbers(columns["attention_mask"].flatten()) != 0
            return real
        of_text: Flags = numbers(columns["special_tokens_mask"].flatten()) == 0
        trimmed = bool(self._snapshot.definition.offset_trims)
        offsets = columns["offset_mapping"]
        return of_text & in_spans(offsets, marked.spans, marked.counts, trimmed=trimmed)

    @cached_property
    def _options(self) -> EncodeOptions:
        return self._given_options(return_token_type_ids=False, **self._fixed_options())

    @cached_property
    def _working_options(self) -> EncodeOptions:
        """`_options`, plus the columns that are needed to work out the labels."""
        return replace(
            self._options,
            return_attention_mask=True,
            return_special_tokens_mask=True,
            return_offsets_mapping=True,
        )

    def _produce(self, batch: pa.RecordBatch, longest: Longest) -> Output:
        self._check(batch.schema)
        marked = self._marked(batch, with_spans=True)
        width = longest.get(self.output_prefix + "input_ids")
        with naming(self._columns_read[0]):
            made, rows, count = self._snapshot.encoder.encode(
                marked.texts, None, self._working_options, longest=width
            )
        ids = made["input_ids"]
        trained = self._trained(made, marked if rows is None else marked.take(rows))
        counts = count()
        counts.update(null_rows=marked.null_rows, untrained_rows=_untrained(ids, trained))
        columns = {name: made[name] for name in self._layout.columns}
        columns["labels"] = trained_where(ids, trained)
        return Output(self._prefixed(columns), self._with_rows(rows, len(batch)), counts=counts)

    def _lengths(self, batch: pa.RecordBatch) -> dict[str, Positions]:
        if not self._pads_to_longest:
            return {}
        self._check(batch.schema)
        texts = self._marked(batch, with_spans=False).texts
        with naming(self._columns_read[0]):
            lengths = self._snapshot.encoder.lengths(texts, None, self._options)
        return {self.output_prefix + "input_ids": lengths}


def _untrained(ids: pa.ListArray, trained: Flags) -> int:
    """Count the rows with no trained token, and warn if there are any."""
    untrained, valid = sums_by_row(trained, row_lengths(ids)) == 0, valid_rows(ids)
    count = int(np.count_nonzero(untrained if valid is None else untrained & valid))
    if count:
        # The text never varies, so that Python shows it once however many batches there are.
        warnings.warn(
            "Some rows have no token to train on: all their labels are -100. They have no reply, "
            "or max_length cut it off. A job's report counts them as untrained_rows.",
            ArrowtokWarning,
            stacklevel=1,
        )
    return count
