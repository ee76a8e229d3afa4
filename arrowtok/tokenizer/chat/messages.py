"""Conversations and tools as users store them, turned into the plain data that templates expect."""

import json
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from arrowtok.errors import ArrowtokError

Message: TypeAlias = dict[str, Any]

_SHAREGPT_ROLES = {
    "human": "user",
    "gpt": "assistant",
    "chatgpt": "assistant",
    "model": "assistant",
    "bot": "assistant",
    "observation": "tool",
}
REASONING_KEYS = ("reasoning_content", "thinking", "reasoning")


def read_messages(conversation: Any) -> list[Message]:
    """A conversation as plain dicts with "role" and "content".

    It may be a list or its JSON, and may use ShareGPT's "from" and "value".
    """
    messages = _read_objects(conversation, "conversation")
    if not messages:
        raise ArrowtokError("The conversation has no messages.")
    return [_read_message(message, number) for number, message in enumerate(messages)]


def read_tools(tools: Any) -> list[dict[str, Any]] | None:
    """Tools' JSON schemas as plain dicts, from a list or its JSON."""
    return None if tools is None else _read_objects(tools, "list of tools")


def as_json_types(value: Any) -> Any:
    """`value` in JSON's types, so that a template can call no method of a user's object."""
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, Mapping):
        return {as_json_types(key): as_json_types(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json_types(item) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        return as_json_types(value.tolist())
    if isinstance(value, str):
        return str.__str__(value)  # A plain copy of a subclass, whatever that overrides.
    raise ArrowtokError(f"A chat template takes JSON's types only, not {type(value).__name__}.")


def _read_objects(value: Any, what: str) -> list[dict[str, Any]]:
    listed = _parsed(as_json_types(value), what)
    if isinstance(listed, list):
        objects = [_parsed(each, what) for each in listed]
        if all(isinstance(each, dict) for each in objects):
            return objects
    raise ArrowtokError(f"A {what} must be a list of dicts, not {value!r:.80}.")


def _parsed(value: Any, what: str) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        raise ArrowtokError(f"Expected a {what} or its JSON, not the text {value!r:.80}.") from None


def _read_message(stored: Message, number: int) -> Message:
    message = {key: value for key, value in stored.items() if value is not None}
    if "role" not in message and isinstance(speaker := message.pop("from", None), str):
        message["role"] = _SHAREGPT_ROLES.get(speaker, speaker)
        if "value" in message:
            message["content"] = message.pop("value")
    if not isinstance(message.get("role"), str):
        raise ArrowtokError(f"Message {number} has no 'role' or 'from'. It has {list(stored)}.")
    for key in REASONING_KEYS:  # Templates disagree on the name.
        if key in message:
            return {"thinking": message[key], **message, "reasoning_content": message[key]}
    return message
