"""The step that tokenizes prompts with their completions."""

from collections.abc import Mapping
from dataclasses import KW_ONLY
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowtok.core.columns.buffers import bounds_from
from arrowtok.core.columns.list_arrays import numbers, row_lengths, sums_by_row
from arrowtok.core.columns.text import text_array
from arrowtok.core.template import Slot, Special
from arrowtok.engine.layout.inputs import read_inputs
from arrowtok.errors import ArrowtokError
from arrowtok.kernels.runtime.types import Flags, Positions
from arrowtok.settings import settings
from arrowtok.steps.builtin.conversations import Setting
from arrowtok.steps.builtin.labels import flat_offsets
from arrowtok.steps.builtin.masked import MarkedRow, MarkedTexts, MaskingStep
from arrowtok.steps.builtin.replies import joined, without_eos
from arrowtok.steps.builtin.tokenizing import naming
from arrowtok.tokenizer.chat.dialects import is_trained

# The end of a span that reaches the end of any text.
_TO_THE_END = 2**31


@settings
class TokenizeCompletion(MaskingStep):
    """A step that tokenizes each prompt and its completion as one text, and trains the completion.

    A token gets a label if it has any character of the completion. Lists of messages are rendered
    with the chat template, and the completion's replies are trained.

    Args:
        tokenizer: One of arrowtok, tokenizers or transformers.
        prompt_column, completion_column: Where the two texts, or lists of messages, are read.
        append_eos: By default a text ends in one EOS, if the tokenizer has one. It is trained, but
            not after a completion that was cut. Messages get one only if this is True.
        tools_column, system_column, roles, keys: For messages, as in `TokenizeChat`.
        chat_template, chat_template_kwargs, incomplete_rows: Likewise.
        long_rows, untrained_rows: As in `TokenizeChat`, for texts too.
        add_special_tokens, split_special_tokens: For texts, as in `Tokenize`.
        padding, pad_to_multiple_of, padding_side, pad_token: Likewise.
        truncation, max_length, truncation_side, nulls, output_prefix: Likewise.
        return_attention_mask, return_position_ids, return_length: Likewise.

    Example:
        >>> step = TokenizeCompletion(families.characters("ab"))
        >>> step({"prompt": ["aa"], "completion": ["b"]})["labels"]
        [[-100, -100, 6]]
    """

    _: KW_ONLY
    prompt_column: str = "prompt"
    completion_column: str = "completion"
    add_special_tokens: bool = True
    append_eos: bool | None = None
    split_special_tokens: bool = False

    _behaviour = 2

    @property
    def _columns_read(self) -> tuple[str, ...]:
        return (*self._pair, *self._side_columns)

    @property
    def _pair(self) -> tuple[str, str]:
        return self.prompt_column, self.completion_column

    def _fixed_options(self) -> dict[str, Any]:
        has_eos = self._snapshot.definition.special_id("eos_token") is not None
        return {"append_eos": has_eos if self.append_eos is None else self.append_eos}

    def _check(self, schema: pa.Schema) -> None:
        self._check_pair(schema, *self._pair)

    def _marked(self, batch: pa.RecordBatch) -> MarkedTexts:
        if not self._holds_messages(batch, *self._pair):
            return self._marked_texts(batch)
        self._renderers  # noqa: B018  # A missing template is no row's fault.
        if self.split_special_tokens:
            raise ArrowtokError("split_special_tokens would split the chat template's own tokens.")
        for name in self._pair:
            if self.nulls == "error" and batch[name].null_count:
                with naming(name):
                    nulls = pc.if_else(batch[name].is_null(), None, "")
                    read_inputs(nulls, None, self._options)  # Raises the usual error.
        rows = self._for_each_row(batch, self._pair, self._marked_row)
        with naming(self.prompt_column):
            return MarkedTexts.of(rows)

    def _marked_row(self, setting: Setting, prompt: Any, completion: Any) -> MarkedRow:
        if prompt is None or completion is None:
            return MarkedRow(None)
        self._require_messages(prompt, completion)
        replies = self._read_as("assistant", completion, self.completion_column)
        messages = self._read_as("user", prompt, self.prompt_column) + replies
        rendered = self._render(setting, messages, stop=True, eos=bool(self.append_eos))
        eos = self._snapshot.definition.special_tokens.get("eos_token")
        last = messages[-1].get("content")
        if (
            eos
            and isinstance(last, str)
            and last.endswith(eos)
            and last + eos in rendered.turns.text
        ):
            messages[-1]["content"] = last.removesuffix(eos)  # The template writes one too.
            rendered = self._render(setting, messages, stop=True)
        turns, is_incomplete = rendered.turns, rendered.fault is not None
        if is_incomplete and self.incomplete_rows == "drop":
            return MarkedRow(rendered.text, (), is_incomplete)
        first = len(turns.messages) - len(replies)
        spans = turns.spans(
            {at for at in turns.replies if at >= first and is_trained(turns.messages[at])}
        )
        if spans and is_trained(messages[-1]):
            spans[-1] = spans[-1][0], _TO_THE_END  # As in TRL, all after the last turn is trained.
        return MarkedRow(rendered.text, spans, is_incomplete)

    def _marked_texts(self, batch: pa.RecordBatch) -> MarkedTexts:
        prompts, completions = (self._read(batch, name) for name in self._pair)
        if (eos := self._closing_eos) and not self.split_special_tokens:
            completions = without_eos(completions, eos)
        emptied = 0
        if self.nulls == "empty":
            emptied = pc.or_(prompts.is_null(), completions.is_null()).true_count
            prompts, completions = prompts.fill_null(""), completions.fill_null("")
        texts = joined(prompts, completions)
        starts = np.asarray(pc.utf8_length(prompts).filter(texts.is_valid()), np.int64)
        spans = np.column_stack([starts, np.full(len(starts), _TO_THE_END)])
        counts = np.asarray(texts.is_valid(), np.int64)
        return MarkedTexts(texts, spans, counts, null_rows=emptied)

    @property
    def _closing_eos(self) -> str | None:
        """The EOS, if it is put after every text."""
        last, definition = self._layout.template[-1], self._snapshot.definition
        is_eos = isinstance(last, Special) and last.id == definition.special_id("eos_token")
        return definition.special_tokens["eos_token"] if is_eos else None

    def _read(self, batch: pa.RecordBatch, name: str) -> pa.Array:
        with naming(name):
            if self.nulls == "error" and batch[name].null_count:
                read_inputs(batch[name], None, self._options)  # Raises the usual error.
            return text_array(batch[name])

    def _trained(self, columns: Mapping[str, pa.Array], marked: MarkedTexts) -> Flags:
        """The completion's tokens, and the closing ones such as EOS unless the text was cut."""
        trained = super()._trained(columns, marked)
        if marked.is_rendered:
            return trained
        lengths = row_lengths(columns["input_ids"])
        in_text = numbers(columns["special_tokens_mask"].flatten()) == 0
        text_lengths = sums_by_row(in_text, lengths)
        rows = np.flatnonzero(text_lengths)
        # The last token of each text. The template's closing tokens follow it.
        places = np.flatnonzero(in_text)
        lasts = places[places.searchsorted(bounds_from(lengths)[rows + 1]) - 1]
        whole = ~self._lost_their_ends(columns, marked, rows, lasts, text_lengths)
        template = self._layout.template
        closing = next(at for at, item in enumerate(template[::-1]) if isinstance(item, Slot))
        for distance in range(1, closing + 1):
            trained[lasts[whole] + distance] = True
        return trained

    def _lost_their_ends(
        self,
        columns: Mapping[str, pa.Array],
        marked: MarkedTexts,
        rows: Positions,
        lasts: Positions,
        text_lengths: Positions,
    ) -> Flags:
        """Which of `rows` were truncated on the right. `lasts` has each one's last text token."""
        truncation = self._layout.truncation
        if truncation is None or truncation.side == "left":
            return np.zeros(len(rows), np.bool_)
        texts = pc.utf8_rtrim_whitespace(marked.texts.take(rows))
        ends = flat_offsets(columns["offset_mapping"])[lasts, 1]
        short = ends < np.asarray(pc.utf8_length(texts))
        lost: Flags = short & (text_lengths[rows] == truncation.text_budget)
        return lost
