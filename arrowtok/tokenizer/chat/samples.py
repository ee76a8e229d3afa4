"""Small conversations from which a template's habits are learned."""

from typing import Any

from arrowtok.tokenizer.chat.messages import Message

# Words that no template has of its own.
FIRST, SECOND = "Sample1x", "Sample2x"
FUNCTION, ARGUMENT = "sample_function", "sample_argument"

TOOL: dict[str, Any] = {
    "type": "function",
    "function": {
        "name": FUNCTION,
        "description": "A sample.",
        "parameters": {
            "type": "object",
            "properties": {ARGUMENT: {"type": "string", "description": "A sample."}},
            "required": [ARGUMENT],
        },
    },
}
_CALL_ID = "sample001"


def said(role: str, content: Any) -> Message:
    answered = {"tool_call_id": _CALL_ID, "name": FUNCTION} if role == "tool" else {}
    return {"role": role, "content": content, **answered}


def call(value: str, *, with_id: bool = True) -> Message:
    """A message that calls the sample tool with one argument."""
    function = {"name": FUNCTION, "arguments": {ARGUMENT: value}}
    one = {"type": "function", "function": function} | ({"id": _CALL_ID} if with_id else {})
    return said("assistant", "") | {"tool_calls": [one]}


def leading_to(role: str) -> list[Message]:
    """The shortest conversation that a message of this role can follow."""
    if role in ("system", "developer", "user"):
        return []
    question = said("user", "Question")
    return [question, call("Value")] if role == "tool" else [question]
