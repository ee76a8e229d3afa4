"""Noticing what a template left out of a conversation, with no list of templates."""

import json
import re
import warnings
from bisect import bisect_left
from collections.abc import Iterator
from itertools import groupby

from arrowtok.core.caching import cached_property
from arrowtok.errors import ArrowtokWarning
from arrowtok.tokenizer.chat.forms import Forms
from arrowtok.tokenizer.chat.messages import Message, arguments_key, calls_of, function_of
from arrowtok.tokenizer.chat.samples import FIRST, call, leading_to
from arrowtok.tokenizer.chat.traces import Trace

# As ends the reasoning within a reply: </think>, [/THINK] or <channel|>.
_CLOSING_TAG = re.compile(r"</\w+>|\[/\w+\]|<\w+\|>")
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
        for at, written, own in _around_calls(text, traces):
            for function in map(function_of, calls_of(messages[at])):
                if fault := _fault_of(function, written, own):
                    yield at, fault

    def _is_reasoning(self, trace: Trace, message: Message, is_earlier: bool) -> bool:
        """Whether what is lost is the assistant's reasoning, which templates drop on purpose."""
        if trace.kind != "content" or message["role"] != "assistant":
            return trace.kind == "reasoning"
        if not trace.lost[1] or trace.text.endswith("</think>"):
            return bool(_CLOSING_TAG.search(trace.text))
        return is_earlier and bool(calls_of(message)) and self._writes_text_beside_last_call

    @cached_property
    def _writes_text_beside_last_call(self) -> bool:
        """If so, a template that drops such text from earlier turns takes it for reasoning."""
        sample = call("Value") | {"content": FIRST}
        return FIRST in self._forms.render([*leading_to("assistant"), sample])


def _around_calls(text: str, traces: list[Trace]) -> Iterator[tuple[int, str, list[Trace]]]:
    """Each message with calls: its number, the text up to other messages', and its traces."""
    if not any(trace.kind == "call" for trace in traces):
        return
    spans = sorted((*span, trace.message) for trace in traces for span in trace.spans)
    for at, group in groupby(traces, lambda trace: trace.message):
        own = [*group]
        places = [trace.spans[0][0] for trace in own if trace.kind == "call" and trace.spans]
        if not places:
            continue
        before, after = (bisect_left(spans, (place,)) for place in (min(places), max(places)))
        while before and spans[before - 1][2] == at:
            before -= 1
        while after < len(spans) and spans[after][2] == at:
            after += 1
        end = spans[after][0] if after < len(spans) else len(text)
        yield at, text[spans[before - 1][1] if before else 0 : end], own


def _fault_of(function: Message, text: str, traces: list[Trace]) -> str | None:
    """What is wrong with how `text` has a call, beyond what its strings' traces show."""
    name, arguments = function["name"], function.get(arguments_key(function))
    named = arguments if isinstance(arguments, dict) else {}
    # Some models are meant to write calls in Python's syntax, lists included.
    kinds = dict if f"{name}(" in text else dict | list
    values = (value for value in (function, named, *named.values()) if isinstance(value, kinds))
    for written in (repr(each) for each in values if repr(each) != json.dumps(each)):
        if written in text and not any(written in trace.text for trace in traces):
            return f"writes its call of {name!r} as a Python repr"
    if named and not any(str(key) in text or json.dumps(key) in text for key in named):
        return f"leaves out the arguments of its call of {name!r}"
    return None
