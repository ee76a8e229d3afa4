"""The step that tokenizes conversations."""

from dataclasses import KW_ONLY
from itertools import chain
from typing import Any, Literal

import pyarrow as pa

from arrowtok.settings import settings
from arrowtok.steps.builtin.conversations import Setting
from arrowtok.steps.builtin.masked import MarkedRow, MarkedTexts, MaskingStep
from arrowtok.steps.builtin.tokenizing import naming
from arrowtok.tokenizer.chat.dialects import is_trained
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
