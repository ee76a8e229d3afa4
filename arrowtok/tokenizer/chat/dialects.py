"""The dialects in which people store conversations, brought to one form: OpenAI's.

In that form a message has a known `role`; `content` that is text, a list of text parts, a tool's
JSON result, or null beside tool calls; and a list of `tool_calls`. Its other
keys, and their order, stay as they were. `forms.py` then adapts it to a template.
"""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from arrowtok.errors import ArrowtokError, did_you_mean
from arrowtok.tokenizer.chat.messages import (
    TEXT_PARTS,
    Message,
    arguments_key,
    call_id,
    calls_of,
    function_of,
    is_part,
    is_parts,
    parsed,
    read_objects,
    reasoning_of,
)

ROLES = ("system", "user", "assistant", "tool")
KEYS = ("role", "content", "tool_calls", "reasoning_content", "weight")

_CALLER = "function_call"
_SPEAKERS = {
    "human": "user",
    **dict.fromkeys(("gpt", "chatgpt", "model", "bot"), "assistant"),
    **dict.fromkeys(("observation", "function", "function_response", "tool_response"), "tool"),
    "tool_call": _CALLER,
}
# Roles that some templates know. For the others they are the nearest common one.
_RARE_ROLES = {"developer": "system", "ipython": "tool", "environment": "tool"}
_REASONING_PARTS = ("reasoning", "thinking")
_WEIGHTS = ("weight", "loss_weight")


@dataclass(frozen=True)
class Dialect:
    """Reads the common dialects, and the user's own names.

    `roles` maps the data's names of roles to ours, and `keys` our names of keys to the data's.
    `template_words` are the words that the template quotes, which may be roles of its own.
    """

    roles: Mapping[str, str] = field(default_factory=dict)
    keys: Mapping[str, str] = field(default_factory=dict)
    template_words: Collection[str] = ()

    def __post_init__(self) -> None:
        for option, names in (("roles", self.roles), ("keys", self.keys)):
            if not all(isinstance(name, str) for pair in names.items() for name in pair):
                raise ArrowtokError(f"{option} must map names to names, not {names!r:.80}.")
        for key in self.keys.keys() - {*KEYS}:
            raise ArrowtokError(
                f"keys maps our name of a key to yours, and {key!r} is not one of ours. "
                + did_you_mean(key, KEYS)
            )

    def read(self, conversation: Any) -> list[Message]:
        """The messages of a list, or of its JSON."""
        messages: list[Message] = []
        unanswered: list[dict[str, Any]] = []
        for number, stored in enumerate(read_objects(conversation, "a conversation")):
            try:
                messages.append(message := self._message(stored, number))
            except ArrowtokError as error:
                raise ArrowtokError(f"Message {number} {error}") from None
            if message["role"] != "tool":
                unanswered = calls_of(message)
            elif unanswered:
                _link(message, unanswered.pop(0))
        return messages

    def _message(self, stored: Message, number: int) -> Message:
        """One message. An error's text goes on from the words "Message N"."""
        message = dict(stored)
        for ours, theirs in self.keys.items():
            if theirs in message:
                message[ours] = message.pop(theirs)
        if message.get("role") is None:
            message["role"] = message.pop("from", None)
        if message.get("content") is None and "value" in message:
            message["content"] = message.pop("value")
        if not isinstance(message["role"], str):
            raise ArrowtokError(
                f"has no 'role' or 'from'. It has {list(stored)}. Name the key that says who "
                "speaks, as in keys={'role': 'speaker'}."
            )
        message["role"] = self._role(message["role"])
        content = message.get("content")
        content = [content] if is_part(content) and message["role"] != "tool" else content
        if message["role"] == _CALLER:
            calls = _calls(content, number)
            message |= {"role": "assistant", "content": None, "tool_calls": calls}
        elif is_parts(content) or (isinstance(content, list) and message["role"] != "tool"):
            found = _from_parts(content, number)
            if "tool_calls" in found and message.get("tool_calls"):
                found["tool_calls"] = [*_checked_calls(message["tool_calls"]), *found["tool_calls"]]
            message |= found
        if (call := message.get(_CALLER)) and not message.get("tool_calls"):
            del message[_CALLER]
            message["tool_calls"] = _calls(call, number)
        if message.get("tool_calls"):
            message["tool_calls"] = _checked_calls(message["tool_calls"])
        # OLMo's templates take calls that are written out already.
        if not (message.get("function_calls") and "function_calls" in self.template_words):
            _check(message, stored)
        return message

    def _role(self, name: str) -> str:
        given = self.roles.get(name, name)
        role = given.strip().lower()
        role = _SPEAKERS.get(role, role)
        if role in (*ROLES, _CALLER) or role in self.template_words:
            return role
        if given in self.template_words or self.roles.get(given) == given:
            return given
        if role in _RARE_ROLES:
            return _RARE_ROLES[role]
        raise ArrowtokError(
            f"has the unknown role {given!r:.80}. Say which of {', '.join(ROLES)} it is, as in "
            f"roles={{{name!r:.80}: 'user'}}, or map it to itself to keep it."
        )


def lightly_read(conversation: Any, *, keep_sharegpt: bool) -> list[Message]:
    """Messages for `apply_chat_template`: as given, with "role" and "content" for ShareGPT's."""
    messages = []
    for number, stored in enumerate(read_objects(conversation, "a conversation")):
        message = {key: value for key, value in stored.items() if value is not None}
        take = message.get if keep_sharegpt else message.pop
        if "role" not in message and isinstance(speaker := take("from", None), str):
            message["role"] = _SPEAKERS.get(speaker, speaker)
            if "value" in message:
                message["content"] = take("value")
        if not isinstance(message.get("role"), str):
            raise ArrowtokError(f"Message {number} has no 'role' or 'from'. It has {list(stored)}.")
        if (reasoning := reasoning_of(message)) is not None:
            message = {"thinking": reasoning, **message, "reasoning_content": reasoning}
        messages.append(message)
    if not messages:
        raise ArrowtokError("The conversation has no messages.")
    return messages


def is_trained(message: Message) -> bool:
    """Whether a message is the assistant's, and no weight of 0 leaves it untrained."""
    return message["role"] == "assistant" and all(message.get(key) != 0 for key in _WEIGHTS)


def _from_parts(parts: Any, number: int) -> Message:
    """The content, and any reasoning and calls, that a list of typed parts holds."""
    texts, thoughts, calls = [], [], list[dict[str, Any]]()
    for given in parts:
        part = given if isinstance(given, dict) else {"text": given}
        kind = part.get("type") or "text"
        values = (part.get(key) for key in ("text", "value", *_REASONING_PARTS))
        value = next((each for each in values if each is not None), None)
        if kind == "tool_call" and value is not None:
            calls += _calls(value, number, len(calls))
        elif kind in TEXT_PARTS and isinstance(value, str):
            texts.append({"type": "text", "text": value})
        elif kind in _REASONING_PARTS and isinstance(value, str):
            thoughts.append(value)
        else:
            raise ArrowtokError(f"has a part that is not text: {given!r:.80}.")
    found = {"reasoning_content": "".join(thoughts), "tool_calls": calls}
    return {"content": texts or None} | {key: value for key, value in found.items() if value}


def _calls(value: Any, number: int, first: int = 0) -> list[dict[str, Any]]:
    """OpenAI's `tool_calls` for one call or a list of them, or their JSON."""
    try:
        functions = parsed(value, "a call")
    except ArrowtokError:
        functions = None
    functions = functions if isinstance(functions, list) and functions else [functions]
    if not all(isinstance(each, dict) for each in functions):
        raise ArrowtokError(f"is a tool call, but not a JSON object: {value!r:.80}.")
    return [
        {"id": call_id(number, at), "type": "function", "function": function_of(each)}
        for at, each in enumerate(functions, first)
    ]


def _checked_calls(calls: Any) -> list[dict[str, Any]]:
    try:
        listed = read_objects(calls, "a list of tool calls")
    except ArrowtokError:
        raise ArrowtokError(f"has tool calls that are not a list: {calls!r:.80}.") from None
    for function in map(function_of, listed):
        if not isinstance(function.get("name"), str):
            raise ArrowtokError(f"has a tool call with no name: {function!r:.80}.")
        others = [key for key, value in function.items() if isinstance(value, dict) and value]
        if others and function.get(arguments_key(function)) is None:
            raise ArrowtokError(f"has a tool call with {others[0]!r}, but no 'arguments'.")
    return listed


def _link(result: Message, call: dict[str, Any]) -> None:
    """Say which call a tool's result answers, if it does not say so itself."""
    if call.get("id") and not (result.get("tool_call_id") or result.get("name")):
        result |= {"tool_call_id": call["id"], "name": function_of(call)["name"]}


def _check(message: Message, stored: Message) -> None:
    content = message.get("content")
    if content is None and not (message.get("tool_calls") or reasoning_of(message)):
        others = [key for key, value in stored.items() if isinstance(value, str)]
        key = next((key for key in others if key not in ("role", "from")), None)
        advice = f" If its text is under {key!r}, pass keys={{'content': {key!r}}}." if key else ""
        raise ArrowtokError(f"has no content. It has the keys {list(stored)}.{advice}")
    if not (isinstance(content, str | None) or is_parts(content)):
        # A tool's result may stay a value, if it has a string or a key by which to find it again.
        text = json.dumps(content, ensure_ascii=False)
        message["content"] = content if message["role"] == "tool" and '"' in text else text
    for key in _WEIGHTS:
        if message["role"] == "assistant" and message.get(key) not in (None, 0, 1):
            raise ArrowtokError(
                f"has the {key} {message[key]!r:.80}. Labels cannot hold a weight: give 0 or 1."
            )
