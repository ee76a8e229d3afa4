"""Conversations and tools as plain data: lists of dicts in JSON's types."""

import json
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from arrowtok.errors import ArrowtokError

Message: TypeAlias = dict[str, Any]

# Templates and datasets disagree on the name.
REASONING_KEYS = ("reasoning_content", "thinking", "reasoning")

TEXT_PARTS = ("text", "input_text", "output_text")

_MEDIA_PARTS = ("image", "image_url", "input_image", "audio", "input_audio", "video")
# As OpenAI, Llama, LangChain and Anthropic have it.
_ARGUMENTS_KEYS = ("arguments", "parameters", "args", "input")
_DEEPEST = 100


def as_json_types(value: Any, depth: int = 0) -> Any:
    """`value` in JSON's types, so that a template can call no method of a user's object."""
    if value is None or type(value) in (str, int, float, bool):
        return value
    if depth == _DEEPEST:
        raise _too_deep()
    if isinstance(value, Mapping):
        return {as_json_types(key): as_json_types(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json_types(item, depth + 1) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        return as_json_types(value.tolist(), depth + 1)
    if isinstance(value, str):
        return str.__str__(value)  # A plain copy of a subclass, whatever that overrides.
    raise ArrowtokError(f"A chat template takes JSON's types only, not {type(value).__name__}.")


def parsed(value: Any, what: str) -> Any:
    """What a text holds as JSON. Any other value is returned as it is."""
    try:
        return as_json_types(json.loads(value)) if isinstance(value, str) else value
    except ValueError:
        raise ArrowtokError(f"Expected {what} or its JSON, not the text {value!r:.80}.") from None
    except RecursionError:
        raise _too_deep() from None


def read_objects(value: Any, what: str) -> list[dict[str, Any]]:
    """A list of dicts, from a list, its JSON, or a list of each dict's JSON."""
    listed = parsed(as_json_types(value), what)
    if isinstance(listed, list):
        objects = [parsed(each, what) for each in listed]
        if all(isinstance(each, dict) for each in objects):
            return objects
    raise ArrowtokError(f"{what.capitalize()} must be a list of dicts, not {value!r:.80}.")


def read_tools(tools: Any) -> list[dict[str, Any]] | None:
    """Tools' JSON schemas as plain dicts, from a list or its JSON."""
    return None if tools is None else read_objects(tools, "a list of tools")


def reasoning_of(message: Message) -> str | None:
    texts = [text for key in REASONING_KEYS if isinstance(text := message.get(key), str)]
    return max(texts, key=len, default=None)


def is_parts(content: Any) -> bool:
    """Whether content is a list of typed parts. A tool's result may be any other list."""
    return isinstance(content, list) and any(map(is_part, content))


def is_part(item: Any) -> bool:
    """Whether a value is a part of some content: a text, or an image or the like."""
    if not isinstance(item, dict) or not isinstance(kind := item.get("type"), str):
        return False
    if kind in TEXT_PARTS:
        return "text" in item or "value" in item
    keys = {key for key, value in item.items() if value is not None}
    return kind in _MEDIA_PARTS and keys <= {"type", "url", "path", "source", *_MEDIA_PARTS}


def arguments_key(function: dict[str, Any]) -> str:
    """The key under which a call has its arguments."""
    return next((key for key in _ARGUMENTS_KEYS if function.get(key) is not None), "arguments")


def call_id(message: int, call: int) -> str:
    """An id for a call that has none. Mistral's templates want nine letters and digits."""
    return f"c{message:05}{call:03}"


def function_of(call: dict[str, Any]) -> dict[str, Any]:
    """The dict with a tool call's name and arguments, which may or may not be nested."""
    return inner if isinstance(inner := call.get("function"), dict) else call


def calls_of(message: Message) -> list[dict[str, Any]]:
    """A message's tool calls, under today's key or OpenAI's earlier one."""
    calls = message.get("tool_calls") or [message.get("function_call")]
    return [call for call in calls if isinstance(call, dict)] if isinstance(calls, list) else []


def _too_deep() -> ArrowtokError:
    return ArrowtokError(f"A conversation or its tools can be nested at most {_DEEPEST} deep.")
