"""Conversations of every ordinary shape. Each text is a word that says who wrote it."""

import json

TOOLS = [
    {
        "type": "function",
        "function": {
            "name": name,
            "description": "Does it.",
            "parameters": {
                "type": "object",
                "properties": {"city": {"type": "string", "description": "Where."}},
                "required": ["city"],
            },
        },
    }
    for name in ("lookup", "convert")
]


def said(role, content, **more):
    return {"role": role, "content": content, **more}


def user(number):
    return said("user", f"Asked{number}")


def reply(number, **more):
    return said("assistant", f"Replied{number}", **more)


def thought(number):
    return dict.fromkeys(("reasoning_content", "thinking"), f"Thought{number}")


def calling(*numbers, content="", written=dict, **more):
    calls = [
        {
            "id": f"call{number:05}",
            "type": "function",
            "function": {
                "name": ("convert", "lookup")[number % 2],
                "arguments": written({"city": f"Passed{number}", "days": 3}),
            },
        }
        for number in numbers
    ]
    return said("assistant", content, tool_calls=calls, **more)


def result(number):
    name = ("convert", "lookup")[number % 2]
    return said("tool", f"Returned{number}", tool_call_id=f"call{number:05}", name=name)


def in_parts(messages):
    return [each | {"content": [{"type": "text", "text": each["content"]}]} for each in messages]


def inline(number):
    return said("assistant", f"<think>\nThought{number}\n</think>\n\nReplied{number}")


CONVERSATIONS = {
    "one turn": [user(1), reply(1)],
    "system": [said("system", "Told1"), user(1), reply(1), user(2), reply(2)],
    "question last": [user(1), reply(1), user(2)],
    "blanks": [said("user", " Asked1\n"), said("assistant", "\n Replied1 \n"), user(2), reply(2)],
    "reasoning": [user(1), reply(1, **thought(1)), user(2), reply(2, **thought(2))],
    "inline reasoning": [user(1), inline(1), user(2), inline(2)],
    "typed parts": in_parts([user(1), reply(1), user(2), reply(2)]),
    "consecutive replies": [user(1), reply(1), reply(2), user(2), reply(3)],
    "consecutive questions": [user(1), user(2), reply(1)],
    "greeting first": [said("system", "Told1"), reply(1), user(1), reply(2)],
    "call last": [user(1), calling(1)],
    "call": [user(1), calling(1), result(1), reply(1), user(2), reply(2)],
    "call as OpenAI stores it": [
        *(user(1), calling(1, content=None, written=json.dumps), result(1), reply(1)),
    ],
    "call with text": [user(1), calling(1, content="Replied1"), result(1), reply(2)],
    "call with an object for a result": [
        *(user(1), calling(1), result(1) | {"content": {"Returned1": 7}}, calling(2)),
        *(result(2) | {"content": ""}, reply(1)),
    ],
    "call after reply": [user(1), reply(1), calling(1), result(1), reply(2)],
    "calls at once": [user(1), calling(1, 2), result(1), result(2), reply(1)],
    "calls in a row": [
        *(user(1), calling(1, **thought(1)), result(1), calling(2, **thought(2)), result(2)),
        *(reply(1, **thought(3)), user(2), calling(3, **thought(4)), result(3)),
    ],
}
