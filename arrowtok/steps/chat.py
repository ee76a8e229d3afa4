"""The step that tokenizes conversations."""

from dataclasses import KW_ONLY
from functools import partial
from itertools import chain
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from arrowtok.core.caching import cached_property
from arrowtok.errors import ArrowtokError, RowError
from arrowtok.kernels.runtime.types import Positions
from arrowtok.settings import settings
from arrowtok.steps.adapters.python_values import stored_objects
from arrowtok.steps.builtin.conversations import Setting
from arrowtok.steps.builtin.masked import MarkedRow, MarkedTexts, MaskingStep
from arrowtok.steps.builtin.stencilling import Stencils
from arrowtok.steps.builtin.tokenizing import naming
from arrowtok.tokenizer.chat.control_tokens import control_tokens_of
from arrowtok.tokenizer.chat.dialects import is_trained
from arrowtok.tokenizer.chat.stencils import Stencil, stencil_of
from arrowtok.tokenizer.chat.turns import Span, TurnFinder


@settings
class TokenizeChat(MaskingStep):
    """A step that renders each conversation with the chat template, and tokenizes it with `labels`.

    Args:
        tokenizer: One of arrowtok, tokenizers or transformers.
        column: Holds lists of messages, in OpenAI's dialect or ShareGPT's.
        train_on: "assistant" trains the assistant's turns, each through the token that stops it;
            "last" the last of them; "all" every token. A reply of `weight` 0 is never trained.
        tools_column, system_column: Hold each row's tool schemas, and its system prompt.
        roles: The data's own names of roles, each with ours, such as {"customer": "user"}.
        keys: Our names of a message's keys, each with the data's, such as {"content": "text"}.
        chat_template: Jinja source, or the name of one of the tokenizer's templates.
        chat_template_kwargs: More variables for the template.
        incomplete_rows: What becomes of a conversation of which the template leaves out a text or
            a tool call: an "error", or it is counted and we "keep" or "drop" it.
        long_rows: Whether to "truncate" or to "drop" a row over `max_length`.
        untrained_rows: Whether to "keep" or to "drop" a row with no trained token.
        padding, pad_to_multiple_of, padding_side, pad_token: As in `Tokenize`.
        truncation, max_length, truncation_side, nulls, output_prefix: Likewise.
        return_attention_mask, return_position_ids, return_length: Likewise.

    Example:
        >>> tok = Tokenizer.from_pretrained("fixtures/bpe")
        >>> chat = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
        >>> labels = TokenizeChat(tok)({"messages": [chat]})["labels"][0]
        >>> tok.decode([id for id in labels if id != -100], skip_special_tokens=True)
        'Hello'
    """

    _: KW_ONLY
    column: str = "messages"
    train_on: Literal["assistant", "last", "all"] = "assistant"

    _behaviour = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        self._renderers  # noqa: B018  # A missing template raises now.

    @property
    def _columns_read(self) -> tuple[str, ...]:
        return (self.column, *self._side_columns)

    def _fixed_options(self) -> dict[str, Any]:
        return {"add_special_tokens": False}

    def _check(self, schema: pa.Schema) -> None:
        self._check_conversations(schema, self.column)

    def _marked(self, batch: pa.RecordBatch) -> MarkedTexts:
        if len(batch) < 2 or control_tokens_of(self._snapshot):
            return self._rendered(batch)
        is_bare = np.ones(len(batch), np.bool_)
        for name in self._side_columns:
            is_bare &= [not value for value in stored_objects(batch[name])]
        render = partial(self._rendered_rows, batch)
        return self._stencils.marked(batch[self.column], is_bare, self._stencil, render)

    @cached_property
    def _stencils(self) -> Stencils:
        return Stencils([self._dialect.keys.get("content", "content"), "content", "value"])

    def _stencil(self, sample: Any) -> Stencil | None:
        try:
            rendered = self._renderers[False].render(self._dialect.read(sample), None, stop=True)
            return stencil_of(rendered, self._spans(rendered.turns))
        except ArrowtokError:  # Each row is then rendered, and the first is blamed.
            return None

    def _rendered_rows(self, batch: pa.RecordBatch, rows: Positions) -> MarkedTexts:
        """`_rendered` for some rows of a batch."""
        if len(rows) == len(batch):
            return self._rendered(batch)
        if not len(rows):
            return MarkedTexts.of([])
        read = batch.select(dict.fromkeys(self._columns_read))
        try:  # By slices, since Arrow cannot take rows from every type.
            return self._rendered(pa.concat_batches(read.slice(row, 1) for row in rows))
        except RowError as error:
            raise error.relocated(row=int(rows[error.row])) from None

    def _rendered(self, batch: pa.RecordBatch) -> MarkedTexts:
        """Each row's text, from a rendering of its own."""
        rows = self._for_each_row(batch, (self.column,), self._marked_row)
        with naming(self.column):
            return MarkedTexts.of(rows)

    def _marked_row(self, setting: Setting, conversation: Any) -> MarkedRow:
        if conversation is None:
            return MarkedRow(None)
        rendered = self._render(setting, self._dialect.read(conversation), stop=True)
        is_incomplete = rendered.fault is not None
        if is_incomplete and self.incomplete_rows == "drop":
            return MarkedRow(rendered.text, (), is_incomplete)
        return MarkedRow(rendered.text, self._spans(rendered.turns), is_incomplete)

    def _spans(self, turns: TurnFinder) -> list[Span]:
        replies = turns.replies[-1:] if self.train_on == "last" else turns.replies
        trained = {at for at in replies if is_trained(turns.messages[at])}
        if self.train_on != "all":
            return turns.spans(trained)
        left_out = turns.spans({*replies} - trained) if len(trained) < len(replies) else []
        bounds = [0, *chain.from_iterable(left_out), len(turns.text) + 1]
        return [(a, b) for a, b in zip(bounds[::2], bounds[1::2], strict=True) if a < b]
