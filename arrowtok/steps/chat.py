"""The step that tokenizes conversations."""

import json
from collections.abc import Mapping
from dataclasses import KW_ONLY
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from arrowtok.core.columns.nested import is_list_type
from arrowtok.core.columns.text import is_text_type, require_column, text_array
from arrowtok.errors import ArrowtokError, RowError
from arrowtok.settings import settings
from arrowtok.steps.adapters.mappings import require_rows
from arrowtok.steps.adapters.python_values import stored_objects
from arrowtok.steps.builtin.masked import MarkedTexts, MaskingStep
from arrowtok.steps.builtin.tokenizing import naming
from arrowtok.tokenizer.chat.messages import as_json_types, read_messages, read_tools
from arrowtok.tokenizer.chat.template import ChatTemplate
from arrowtok.tokenizer.chat.turns import Span, TurnFinder


@settings
class TokenizeChat(MaskingStep):
    """A step that renders each conversation with the chat template, and tokenizes it with `labels`.

    Args:
        tokenizer: One of arrowtok, tokenizers or transformers.
        column: Holds lists of messages, with `role` and `content` or ShareGPT's `from` and `value`.
        train_on: "assistant" trains the assistant's turns, each with its end-of-turn token; "last"
            the last of them; "all" every token.
        tools_column: Holds each row's tool schemas.
        chat_template: Jinja source, or the name of one of the tokenizer's templates.
        chat_template_kwargs: More variables for the template.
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
    tools_column: str | None = None
    chat_template: str | None = None
    chat_template_kwargs: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        if (variables := self.chat_template_kwargs) is not None:
            if not isinstance(variables, Mapping):
                raise ArrowtokError(f"chat_template_kwargs must be a dict, not {variables!r:.80}.")
            object.__setattr__(self, "chat_template_kwargs", as_json_types(variables))
        super().__post_init__()
        self._templates  # noqa: B018  # A missing or broken template raises now.

    @cached_property
    def _templates(self) -> list[tuple[ChatTemplate, TurnFinder]]:
        """The template and its turn finder: for rows without tools, then for rows with them."""
        definition, variables = self._snapshot.definition, self.chat_template_kwargs or {}
        templates = []
        for has_tools in ("tools" in variables, True):
            chosen = ChatTemplate.of(definition, self.chat_template, has_tools=has_tools)
            templates.append(chosen.with_variables(variables))
        return [(template, TurnFinder(template)) for template in templates]

    @property
    def _columns_read(self) -> tuple[str, ...]:
        return (self.column,) if self.tools_column is None else (self.column, self.tools_column)

    def _fixed_options(self) -> dict[str, Any]:
        return {"add_special_tokens": False}  # The template writes its own.

    def _check(self, schema: pa.Schema) -> None:
        for name, of in zip(self._columns_read, ("messages", "tools"), strict=False):
            kind = require_column(schema, name)
            if not (is_list_type(kind) or is_text_type(getattr(kind, "storage_type", kind))):
                raise ArrowtokError(f"Column {name!r} holds {kind}, not lists of {of}.")

    def _to_arrow(self, name: str, values: Any) -> pa.Array | None:
        """Convert messages and tools to JSON, since Arrow would force one shape on all rows."""
        if name not in self._columns_read or isinstance(values, pa.Array | pa.ChunkedArray):
            return super()._to_arrow(name, values)
        require_rows(name, values)
        rows = (as_json_types(row) for row in values)
        texts = [row if row is None or isinstance(row, str) else json.dumps(row) for row in rows]
        with naming(name):
            return text_array(texts)

    def _marked(self, batch: pa.RecordBatch, *, with_spans: bool) -> MarkedTexts:
        with_spans = with_spans and self.train_on != "all"
        conversations = stored_objects(batch[self.column])
        tools = [None] * len(batch)
        if self.tools_column is not None:
            tools = stored_objects(batch[self.tools_column])
        rendered = []
        with naming(self.column):
            for row, given in enumerate(zip(conversations, tools, strict=True)):
                try:
                    rendered.append(self._render(*given, with_spans=with_spans))
                except ArrowtokError as error:
                    raise RowError(row, str(error)) from None
            texts = text_array([text for text, _ in rendered])
        if not with_spans:
            return MarkedTexts(texts)
        spans = np.array([span for _, own in rendered for span in own], np.int64).reshape(-1, 2)
        return MarkedTexts(texts, spans, np.array([len(own) for _, own in rendered], np.int64))

    def _render(
        self, conversation: Any, tools: Any, *, with_spans: bool
    ) -> tuple[str | None, list[Span]]:
        """One conversation's text, and the spans of its trained turns."""
        if conversation is None:
            return None, []
        messages, schemas = read_messages(conversation), read_tools(tools or None)
        template, finder = self._templates[bool(schemas)]
        if schemas:
            template = template.with_variables({"tools": schemas})
        text = template.render(messages)
        if not with_spans:
            return text, []
        return text, finder.spans(template, messages, text, last_only=self.train_on == "last")
