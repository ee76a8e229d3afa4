"""What the steps that read conversations share: their options, and rendering a row."""

import json
import re
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, field, fields
from functools import reduce
from typing import Any, Literal, NamedTuple, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from arrowtok.core.caching import cached_property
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
from arrowtok.tokenizer.chat.messages import Message, as_json_types, parsed, read_tools
from arrowtok.tokenizer.chat.renderer import Rendered, Renderer

Result = TypeVar("Result")

# The columns that datasets commonly have beside their messages, and the option that reads each.
_SIDE_COLUMNS = {"system": "system_column", "tools": "tools_column"}
# How the JSON of a message, or of a list of them, starts.
_JSON = (
    r'^\s*(?:\[\s*)?\{\s*(?:"(?:role|from)"\s*:\s*"[^"]*"\s*,\s*"(?:content|value|tool_calls)"'
    r'|"(?:content|value)"\s*:\s*"(?:[^"\\]|\\.)*"\s*,\s*"(?:role|from)")'
)
_FLOAT_ARGUMENT = re.compile(r"arguments: struct<[^>]*(?:double|float)")
_WHOLE_ARGUMENT = re.compile(r'"arguments": \{[^}]*(?:\d\.0[,}]|NaN)')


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

    def _check_pair(self, schema: pa.Schema, *names: str) -> None:
        """Check columns that hold either texts or messages."""
        if _are_nested(schema, names):
            self._check_conversations(schema, *names)
        else:
            for name in names:
                require_text_column(schema, name)

    def _holds_messages(self, batch: pa.RecordBatch, *names: str) -> bool:
        """Whether these columns hold messages or their JSON, and not plain texts."""
        if _are_nested(batch.schema, names):
            return True
        are_json = (
            pc.match_substring_regex(batch[n].cast(pa.large_string()), _JSON) for n in names
        )
        if pc.any(reduce(pc.and_, are_json)).as_py():
            return True
        own = (each for each in fields(ConversationStep) if each.name != "tokenizer")
        unused = [each.name for each in own if getattr(self, each.name) != each.default]
        if unused and batch[names[0]].null_count < len(batch):
            raise ArrowtokError(
                f"{unused[0]} is for lists of messages, but {names[0]!r} holds text."
            )
        return False

    def _require_messages(self, *values: Any) -> None:
        """Refuse a row of plain texts in columns whose other rows hold messages."""
        if all(value is None or is_plain_text(value) for value in values):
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
                except (ArrowtokError, TypeError, ValueError) as error:
                    raise RowError(number, str(error)) from None
        if any(hasattr(row, "ndim") for row in values):  # NumPy has no integers beside nulls.
            _warn_if_widened(map(as_json_types, values))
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
            columns = [stored_objects(batch[name]) for name in names]
            for name, column in zip(names, columns, strict=True):
                if _FLOAT_ARGUMENT.search(str(batch[name].type)):
                    _warn_if_widened(column)
            for row, values in enumerate(zip(*columns, strict=True)):
                try:
                    results.append(
                        work(Setting(systems[row], read_tools(tools[row] or None)), *values)
                    )
                except ArrowtokError as error:
                    raise RowError(row, str(error)) from None
        return results

    def _read_as(self, role: str, value: Any, column: str) -> list[Message]:
        """A column's value as messages: a list, a single message, or the text that `role` says."""
        if is_plain_text(value):
            return [{"role": role, "content": value}]
        try:
            value = parsed(value, "a conversation")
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


def is_plain_text(value: Any) -> bool:
    return isinstance(value, str) and not re.match(_JSON, value)


def _are_nested(schema: pa.Schema, names: Sequence[str]) -> bool:
    kinds = [require_column(schema, name) for name in names]
    return any(is_list_type(k) or isinstance(k, pa.StructType | pa.JsonType) for k in kinds)


def _warn_if_widened(rows: Iterable[Any]) -> None:
    """Warn of arguments such as 20.0 in rows that had to share one type, since they may mean 20."""
    if any(_WHOLE_ARGUMENT.search(json.dumps(row, default=str)) for row in rows):
        warnings.warn(
            "Some arguments of tool calls are written like 20.0, in a column that gives all rows "
            "one type, so they may have been integers. Store conversations as JSON text, or read "
            "the JSON file with arrowtok; in dataset.map, use the default format.",
            ArrowtokWarning,
            stacklevel=1,
        )


def _storage(kind: pa.DataType) -> pa.DataType:
    return kind.storage_type if isinstance(kind, pa.JsonType) else kind
