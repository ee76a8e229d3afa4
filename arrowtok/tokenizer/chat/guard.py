"""Noticing what a template left out of a conversation, with no list of templates."""

import json
import warnings
from collections.abc import Iterator
from functools import cached_property

from arrowtok.errors import ArrowtokWarning
from arrowtok.tokenizer.chat.forms import Forms
from arrowtok.tokenizer.chat.messages import Message, calls_of, function_of
from arrowtok.tokenizer.chat.samples import FIRST, call, leading_to
from arrowtok.tokenizer.chat.traces import Trace

_WHAT = {"content": "its text", "call": "its call of", "argument": "its argument"}


class Guard:
    """Checks that a template wrote every message's content and tool calls."""

    def __init__(self, forms: Forms) -> None:
        self._forms = forms

    def faults(
        self, messages: list[Message], text: str, traces: list[Trace]
    ) -> Iterator[tuple[int, str]]:
        """The numbers of the messages that `text` does not hold properly, each with the fault."""
        last_reply = max(
            (at for at, m in enumerate(messages) if m["role"] == "assistant"), default=0
        )
        for trace in traces:
            if not (trace.text and any(trace.lost)):
                continue
            if not self._is_reasoning(trace, messages[trace.message], trace.message < last_reply):
                yield trace.message, f"leaves out {_WHAT[trace.kind]} {trace.text[:40]!r}"
            elif trace.message == last_reply == len(messages) - 1:
                warnings.warn(
                    "The chat template leaves out the reasoning even of the last reply, so it is "
                    "not trained. Some write it only with a variable such as enable_thinking.",
                    ArrowtokWarning,
                    stacklevel=1,
                )
        for at, message in enumerate(messages):
            for function in map(function_of, calls_of(message)):
                if fault := _fault_of(function, text, traces):
                    yield at, fault

    def _is_reasoning(self, trace: Trace, message: Message, is_earlier: bool) -> bool:
        """Whether what is lost is the assistant's reasoning, which templates drop on purpose."""
        if trace.kind != "content" or message["role"] != "assistant":
            return trace.kind == "reasoning"
        if not trace.lost[1] or trace.text.endswith("</think>"):
            return ">" in trace.text or "]" in trace.text
        return is_earlier and bool(calls_of(message)) and self._writes_text_beside_last_call

    @cached_property
    def _writes_text_beside_last_call(self) -> bool:
        """If so, a template that drops such text from earlier turns takes it for reasoning."""
        sample = call("Value") | {"content": FIRST}
        return FIRST in self._forms.render([*leading_to("assistant"), sample])


def _fault_of(function: Message, text: str, traces: list[Trace]) -> str | None:
    """What is wrong with how a call is written, beyond what its strings' traces show."""
    name, arguments = function["name"], function["arguments"]
    named = arguments if isinstance(arguments, dict) else {}
    objects = (value for value in (function, named, *named.values()) if isinstance(value, dict))
    for written in map(repr, filter(None, objects)):
        if written in text and not any(written in trace.text for trace in traces):
            return f"writes its call of {name!r} as a Python repr"
    if named and not any(str(key) in text or json.dumps(key) in text for key in named):
        return f"leaves out the arguments of its call of {name!r}"
    return None
