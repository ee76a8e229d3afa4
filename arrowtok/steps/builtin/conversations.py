"""What the steps that read conversations share: their options, and rendering a row."""

import json
import warnings
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, field, fields
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeVar

import pyarrow as pa

from arrowtok.core.columns.nested import is_list_type
from arrowtok.core.columns.text import is_text_type, require_column, require_text_column, text_array
from arrowtok.engine.encoder import Encoder
from arrowtok.errors import ArrowtokError, ArrowtokWarning, RowError
from arrowtok.settings import settings
from arrowtok.steps.adapters.mappings import require_rows
from arrowtok.steps.adapters.python_values import stored_objects
from arrowtok.steps.builtin.tokenizing import TokenizingStep, naming
from arrowtok.tokenizer.chat.control_tokens import control_tokens_of
from arrowtok.tokenizer.chat.dialects import Dialect
from arrowtok.tokenizer.chat.messages import Message, as_json_types, read_tools
from arrowtok.tokenizer.chat.renderer import Rendered, Renderer

Result = TypeVar("Result")

# The columns that datasets commonly have beside their messages, and the option that reads each.
_SIDE_COLUMNS = {"system": "system_column", "tools": "tools_column"}


class Setting(NamedTuple):
    """What a row has beside its messages."""

    system: str | None
    tools: list[dict[str, Any]] | None


@settings
class ConversationStep(TokenizingStep):
    """A step that renders messages with a chat template."""

    tokenizer: Any = field()  # With no default, though `Step` has one.
    _: KW_ONLY
    tools_column: str | None = None
    system_column: str | None = None
    roles: Mapping[str, str] | None = None
    keys: Mapping[str, str] | None = None
    chat_template: str | None = None
    chat_template_kwargs: Mapping[str, Any] | None = None
    incomplete_rows: Literal["error", "keep", "drop"] = "error"

    def __post_init__(self) -> None:
        for name in ("roles", "keys", "chat_template_kwargs"):
            if (given := getattr(self, name)) is not None:
                if not isinstance(given, Mapping):
                    raise ArrowtokError(f"{name} must be a dict, not {given!r:.80}.")
                object.__setattr__(self, name, as_json_types(given))
        Dialect(self.roles or {}, self.keys or {})
        self._freeze_tokenizer()
        self._layout  # noqa: B018  # Options that do not suit the tokenizer raise now.
        if self.chat_template is not None:
            self._renderers  # noqa: B018  # So does a broken template.

    @property
    def columns_as_written(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(name for name in self._columns_read if name != self.system_column)

    @property
    def _side_columns(self) -> tuple[str, ...]:
        return tuple(name for name in (self.tools_column, self.system_column) if name is not None)

    @cached_property
    def _renderers(self) -> list[Renderer]:
        """For rows without tools, and for rows with them."""
        given = self._snapshot, self.chat_template, self.chat_template_kwargs or {}
        return [Renderer(*given, tools=tools) for tools in (False, True)]

    @cached_property
    def _dialect(self) -> Dialect:
        words = {word for each in self._renderers for word in each.template.quoted_words}
        return Dialect(self.roles or {}, self.keys or {}, words)

    @cached_property
    def _chat_encoder(self) -> Encoder:
        """The encoder of what `_render` makes."""
        control_tokens = control_tokens_of(self._snapshot)
        return (control_tokens.snapshot if control_tokens else self._snapshot).encoder

    def _check_conversations(self, schema: pa.Schema, *names: str) -> None:
        """Check the columns `names`, which hold messages, and those beside them."""
        for name in (*names, *filter(None, [self.tools_column])):
            kind = require_column(schema, name)
            is_single = pa.types.is_struct(kind) and len(names) > 1
            if not (is_list_type(kind) or is_single or is_text_type(_storage(kind))):
                of = "tools" if name == self.tools_column else "messages"
                raise ArrowtokError(f"Column {name!r} holds {kind}, not lists of {of}.")
        if self.system_column is not None:
            require_text_column(schema, self.system_column)
        for name, option in _SIDE_COLUMNS.items():
            is_unused = name not in self._columns_read and getattr(self, option) is None
            if is_unused and name in schema.names and name not in (self.chat_template_kwargs or ()):
                warnings.warn(
                    f"The input has a column {name!r} that the conversations are rendered without. "
                    f"To use it, pass {option}={name!r}.",
                    ArrowtokWarning,
                    stacklevel=1,
                )

    def _refuse_chat_options(self, schema: pa.Schema, *names: str) -> None:
        """Raise if an option is set that does nothing for the columns `names`, which hold text."""
        if all(pa.types.is_null(schema.field(name).type) for name in names):
            return
        own = (each for each in fields(ConversationStep) if each.name != "tokenizer")
        for option in (each.name for each in own if getattr(self, each.name) != each.default):
            raise ArrowtokError(f"{option} is for lists of messages, but {names[0]!r} holds text.")

    def _require_messages(self, *values: Any) -> None:
        """Refuse a row of plain texts in columns whose other rows hold messages."""
        if all(isinstance(value, str | None) for value in values):
            raise ArrowtokError("It holds texts, and other rows messages. Tokenize the two apart.")

    def _to_arrow(self, name: str, values: Any) -> pa.Array | None:
        """Convert messages and tools to JSON, since Arrow would force one shape on all rows."""
        if name in _SIDE_COLUMNS and name not in self._columns_read and hasattr(values, "__len__"):
            return pa.nulls(len(values))  # Only to be warned of.
        if name not in self.columns_as_written or isinstance(values, pa.Array | pa.ChunkedArray):
            return super()._to_arrow(name, values)
        require_rows(name, values)
        if not any(
            isinstance(row, Mapping | list | tuple) or getattr(row, "ndim", 0) for row in values
        ):
            return super()._to_arrow(name, values)
        texts = []
        with naming(name):
            for number, row in enumerate(values):
                try:
                    texts.append(None if row is None else json.dumps(as_json_types(row)))
                except ArrowtokError as error:
                    raise RowError(number, str(error)) from None
        return pa.ExtensionArray.from_storage(pa.json_(pa.large_string()), text_array(texts))

    def _for_each_row(
        self, batch: pa.RecordBatch, names: tuple[str, ...], work: Callable[..., Result]
    ) -> list[Result]:
        """`work(setting, *values)` for each row's values of the columns `names`."""
        tools, systems = (
            [None] * len(batch) if name is None else stored_objects(batch[name])
            for name in (self.tools_column, self.system_column)
        )
        results = []
        with naming(names[0]):
            for row, values in enumerate(
                zip(*(stored_objects(batch[n]) for n in names), strict=True)
            ):
                try:
                    results.append(
                        work(Setting(systems[row], read_tools(tools[row] or None)), *values)
                    )
                except ArrowtokError as error:
                    raise RowError(row, str(error)) from None
        return results

    def _read_as(self, role: str, value: Any, column: str) -> list[Message]:
        """A column's value as messages: a list, a single message, or the text that `role` says."""
        if isinstance(value, str):
            return [{"role": role, "content": value}]
        try:
            return self._dialect.read([value] if isinstance(value, dict) else value)
        except ArrowtokError as error:
            raise ArrowtokError(f"In column {column!r}: {error}") from None

    def _render(self, setting: Setting, messages: list[Message], **options: bool) -> Rendered:
        """Render `messages`, after the row's system prompt. They are the last of its `turns`."""
        system = [{"role": "system", "content": setting.system}] if setting.system else []
        if messages[:1] and messages[0]["role"] == "system":
            system = [each for each in system if each["content"] != messages[0].get("content")]
        if not messages:
            raise ArrowtokError("The conversation has no messages.")
        renderer = self._renderers[bool(setting.tools)]
        rendered = renderer.render([*system, *messages], setting.tools, **options)
        if rendered.fault is not None:
            at, fault = rendered.fault
            at -= len(system)
            self._meet(f"message {at} ({messages[at]['role']})" if at >= 0 else "the system", fault)
        return rendered

    def _meet(self, turn: str, fault: str) -> None:
        """Deal with a turn that the template does not write properly, as `incomplete_rows` says."""
        if self.incomplete_rows == "error":
            raise ArrowtokError(
                f"Of {turn}, the chat template {fault}. Pass a chat_template that writes it, or "
                "say what becomes of such rows: incomplete_rows='drop' or incomplete_rows='keep'."
            )
        # The text never varies, so that Python shows it once however many rows there are.
        warnings.warn(
            "The chat template leaves out part of some conversations, which are "
            f"{'kept so' if self.incomplete_rows == 'keep' else 'dropped'}. A job's report counts "
            "them as incomplete_rows; incomplete_rows='error' names the first.",
            ArrowtokWarning,
            stacklevel=1,
        )


def holds_messages(schema: pa.Schema, *names: str) -> bool:
    """Whether any of these columns holds something other than plain text."""
    kinds = [require_column(schema, name) for name in names]
    return any(is_list_type(k) or isinstance(k, pa.StructType | pa.JsonType) for k in kinds)


def _storage(kind: pa.DataType) -> pa.DataType:
    return kind.storage_type if isinstance(kind, pa.JsonType) else kind
