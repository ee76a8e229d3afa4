"""What the chat and completion steps share: text in which only some characters are trained."""

import warnings
from abc import abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa

from arrowtok.core.caching import cached_property
from arrowtok.core.columns.list_arrays import numbers, row_lengths, sums_by_row
from arrowtok.core.columns.text import text_array
from arrowtok.core.definition import Side
from arrowtok.engine.encoder import Encoded
from arrowtok.engine.layout.options import EncodeOptions, Nulls, PaddingStrategy
from arrowtok.errors import ArrowtokError, ArrowtokWarning
from arrowtok.kernels.runtime.types import Flags, Positions
from arrowtok.settings import settings
from arrowtok.steps.builtin import Longest
from arrowtok.steps.builtin.conversations import ConversationStep
from arrowtok.steps.builtin.labels import in_spans, trained_where
from arrowtok.steps.builtin.tokenizing import naming
from arrowtok.steps.output import Output
from arrowtok.tokenizer.chat.turns import Span

_FOR_LABELS: dict[str, Any] = {"return_special_tokens_mask": True, "return_offsets_mapping": True}
_FOR_CHATS = {"add_special_tokens": False, "append_eos": False, "split_special_tokens": False}
_UNPADDED: dict[str, Any] = {"padding": False, "pad_to_multiple_of": None}


class MarkedRow(NamedTuple):
    """One conversation's text, and the spans of characters in it to train on."""

    text: str | None
    spans: Sequence[Span] = ()
    is_incomplete: bool = False


class MarkedTexts(NamedTuple):
    """Texts, and the spans of characters in them to train on. Row `i` has the next `counts[i]`."""

    texts: pa.Array
    spans: Positions
    counts: Positions
    # For texts that a chat template made: the rows of which it left something out.
    incomplete: Flags | None = None
    # How many null rows were already replaced by empty text.
    null_rows: int = 0

    @classmethod
    def of(cls, rows: Sequence[MarkedRow]) -> "MarkedTexts":
        return cls(
            text_array([row.text for row in rows]),
            np.array([span for row in rows for span in row.spans], np.int64).reshape(-1, 2),
            np.array([len(row.spans) for row in rows], np.int64),
            np.array([row.is_incomplete for row in rows], np.bool_),
        )

    @property
    def is_rendered(self) -> bool:
        return self.incomplete is not None

    def filter(self, keep: Flags) -> "MarkedTexts":
        return self._replace(
            texts=self.texts.filter(keep),
            spans=self.spans[keep.repeat(self.counts)],
            counts=self.counts[keep],
            incomplete=None if self.incomplete is None else self.incomplete[keep],
        )


@settings
class MaskingStep(ConversationStep):
    """A step that builds one text for each row, and writes `labels` for some spans of it."""

    _: KW_ONLY
    padding: bool | PaddingStrategy | None = None
    pad_to_multiple_of: int | None = None
    padding_side: Side | None = None
    pad_token: str | None = None
    truncation: bool | Literal["longest_first", "do_not_truncate"] | None = None
    max_length: int | None = None
    truncation_side: Side | None = None
    long_rows: Literal["truncate", "drop"] = "truncate"
    untrained_rows: Literal["keep", "drop"] = "keep"
    return_attention_mask: bool = True
    return_position_ids: bool = False
    return_length: bool = False
    nulls: Nulls = "error"
    output_prefix: str = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.long_rows == "drop" and self._layout.truncation is None:
            raise ArrowtokError("long_rows='drop' needs a max_length, and truncation left on.")

    @abstractmethod
    def _marked(self, batch: pa.RecordBatch) -> MarkedTexts:
        """Each row's text."""

    @abstractmethod
    def _fixed_options(self) -> dict[str, Any]:
        """The `EncodeOptions` that the step decides itself."""

    def _trained(self, columns: Mapping[str, pa.Array], marked: MarkedTexts) -> Flags:
        """For each flat token, whether it gets a label."""
        of_text: Flags = numbers(columns["special_tokens_mask"].flatten()) == 0
        trimmed = bool(self._snapshot.definition.offset_trims)
        offsets = columns["offset_mapping"]
        return of_text & in_spans(offsets, marked.spans, marked.counts, trimmed=trimmed)

    @cached_property
    def _options(self) -> EncodeOptions:
        return self._given_options(return_token_type_ids=False, **self._fixed_options())

    def _produce(self, batch: pa.RecordBatch, longest: Longest) -> Output:
        marked, kept, counts = self._screened(batch)
        width = longest.get(self.output_prefix + "input_ids")
        made, _, count = self._encode(marked, width, **_FOR_LABELS)
        ids, trained = made["input_ids"], self._trained(made, marked)
        counts.update(count())
        counts["untrained_rows"] += _warn_of_untrained(_untrained(ids, trained))
        columns = {name: made[name] for name in self._layout.columns}
        columns["labels"] = trained_where(ids, trained)
        return Output(self._prefixed(columns), kept, counts=counts)

    def _lengths(self, batch: pa.RecordBatch) -> dict[str, Positions]:
        if not self._pads_to_longest:
            return {}
        ids = self._encode(self._screened(batch)[0], **_UNPADDED).columns["input_ids"]
        return {self.output_prefix + "input_ids": row_lengths(ids)}

    def _screened(
        self, batch: pa.RecordBatch
    ) -> tuple[MarkedTexts, Positions | None, Counter[str]]:
        """The texts that the settings keep, their rows if any can be dropped, and the counts."""
        self._check(batch.schema)
        marked = self._marked(batch)
        incomplete = (
            np.zeros(len(batch), np.bool_) if marked.incomplete is None else marked.incomplete
        )
        counts = Counter(null_rows=marked.null_rows, incomplete_rows=int(incomplete.sum()))
        policies = (self.long_rows, self.untrained_rows, self.incomplete_rows)
        if "drop" not in (*policies, self.nulls):
            return marked, None, counts
        dropped = incomplete & (self.incomplete_rows == "drop")
        if "drop" in policies:
            whole = self._encode(marked, truncation=False, **_UNPADDED).columns["input_ids"]
            if self.long_rows == "drop" and (truncation := self._layout.truncation):
                dropped |= row_lengths(whole) > truncation.max_length
            if self.untrained_rows == "drop":
                made = self._encode(marked, **_UNPADDED, **_FOR_LABELS).columns
                untrained = _untrained(made["input_ids"], self._trained(made, marked)) & ~dropped
                counts["untrained_rows"] = int(untrained.sum())
                dropped |= untrained
            counts["dropped_rows"] = int(dropped.sum())
            counts["dropped_tokens"] = int(row_lengths(whole)[dropped].sum())
        if self.nulls == "drop":
            counts["null_rows"] += marked.texts.null_count
            dropped |= np.asarray(marked.texts.is_null())
        return marked.filter(~dropped), np.flatnonzero(~dropped), counts

    def _encode(self, marked: MarkedTexts, longest: int | None = None, **changes: Any) -> Encoded:
        """Encode the texts, one to one, with `changes` to the step's options."""
        encoder, nulls = self._snapshot.encoder, "keep" if self.nulls == "drop" else self.nulls
        if marked.is_rendered:
            # A template writes its own special tokens.
            encoder, changes = self._chat_encoder, changes | _FOR_CHATS
        with naming(self._columns_read[0]):
            options = replace(self._options, nulls=nulls, **changes)
            return encoder.encode(marked.texts, None, options, longest=longest)


def _untrained(ids: pa.ListArray, trained: Flags) -> Flags:
    """The rows that are not null, and have no trained token."""
    untrained: Flags = (sums_by_row(trained, row_lengths(ids)) == 0) & np.asarray(ids.is_valid())
    return untrained


def _warn_of_untrained(untrained: Flags) -> int:
    """Count the rows with no trained token, and warn if there are any."""
    if untrained.any():
        # The text never varies, so that Python shows it once however many batches there are.
        warnings.warn(
            "Some rows have no token to train on: all their labels are -100. They have no reply, "
            "or max_length cut it off. A job's report counts them as untrained_rows; pass "
            "untrained_rows='drop' to leave them out.",
            ArrowtokWarning,
            stacklevel=1,
        )
    return int(untrained.sum())
