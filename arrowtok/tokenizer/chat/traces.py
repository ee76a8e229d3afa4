"""Where each text of a conversation stands in what a template made of it.

The conversation is rendered again with numbered marks in its texts. Without the marks, that must be
the real text; a mark that changes anything else is left out. Marks are digits, which pass through
every escaping and change of case.
"""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from itertools import count, islice
from typing import Any, Literal

from arrowtok.tokenizer.chat.messages import (
    REASONING_KEYS,
    Message,
    arguments_key,
    function_of,
    is_parts,
    reasoning_of,
)
from arrowtok.tokenizer.chat.template import ChatTemplate

Kind = Literal["content", "reasoning", "call", "argument"]

_NUMBER_DIGITS = 8
_LONGEST_TAG = 40
# Templates look for tags such as <think> at the ends of a text, so the marks go inside them.
_LEADING_TAGS = re.compile(rf"(?:<[^<>\s]{{1,{_LONGEST_TAG}}}>\s*)*+")
_TAG_OR_BLANK = re.compile(rf"<[^<>\s]{{1,{_LONGEST_TAG}}}>|\s+")
_MOST_HALVES = 64


@dataclass(slots=True)
class Trace:
    """One text of a message, without the whitespace at its ends, and where it was written."""

    message: int
    kind: Kind
    text: str
    # The ranges of characters, which are empty where only one end is known.
    spans: list[tuple[int, int]]
    # Whether the template left out anything before its end, and whether its end.
    lost: tuple[bool, bool] = (False, False)


def find_traces(template: ChatTemplate, messages: list[Message], text: str) -> list[Trace]:
    """The texts of `messages`, in order. `text` is `template.render(messages)`."""
    # No end of such a key is also its start, so a text's own digits cannot shift a mark.
    key = next(key for n in count(1000) if (key := f"9{n:o}8{n:o}8") not in text)
    pattern, left_out = re.compile(rf"{key}(\d{{{_NUMBER_DIGITS}}})"), set[int]()

    def attempt(without: Collection[int]) -> tuple["_Marker", list[str] | None]:
        marker = _Marker(key, without)
        pieces = pattern.split(template.try_render(marker.messages(messages)) or "")
        return marker, pieces if "".join(pieces[::2]) == text else None

    marker, pieces = attempt(left_out)
    if pieces is None:
        left_out = _harmful(
            marker.kinds_of_marks(), lambda without: attempt(without)[1] is not None
        )
        marker, pieces = attempt(left_out)
    places: dict[int, list[int]] = {}
    position = 0
    for before, number in zip((pieces or [])[::2], (pieces or [])[1::2], strict=False):
        position += len(before)
        places.setdefault(int(number), []).append(position)
    for index, (trace, edges) in enumerate(zip(marker.traces, marker.edges, strict=True)):
        numbers = (2 * index, 2 * index + 1)
        _place(
            trace, text, edges, [places.get(n, []) if n in marker.used else None for n in numbers]
        )
    return marker.traces


class _Marker:
    """Puts marks in messages, in whatever form they are. Text `i` gets `2 * i` and `2 * i + 1`."""

    def __init__(self, key: str, left_out: Collection[int]) -> None:
        self._key, self._left_out = key, left_out
        self.traces: list[Trace] = []
        # Where each text's two marks stand in it.
        self.edges: list[tuple[int, int]] = []
        self.used: set[int] = set()

    def kinds_of_marks(self) -> list[list[int]]:
        """The marks that were used, in groups that a template is likely to treat alike."""
        groups: dict[Any, list[int]] = {}
        for number in sorted(self.used):
            trace = self.traces[number // 2]
            shape = trace.text[:1] in ("", "<"), trace.text.endswith(">"), _is_blank(trace.text)
            groups.setdefault((trace.kind, number % 2, shape), []).append(number)
        return [*groups.values()]

    def messages(self, messages: list[Message]) -> list[Message]:
        return [self._message(dict(each), number) for number, each in enumerate(messages)]

    def _message(self, message: Message, number: int) -> Message:
        if (reasoning := reasoning_of(message)) and reasoning.strip():
            marked = self._text(number, "reasoning", reasoning)
            message |= {key: marked for key in REASONING_KEYS if message.get(key) == reasoning}
        calls = message.get("tool_calls")
        content, mark = message.get("content"), partial(self._text, number, "content")
        is_blank = isinstance(content, str) and _is_blank(content) and len(content) < _LONGEST_TAG
        if content is not None and not (calls and is_blank):
            if isinstance(content, str):
                message["content"] = mark(content)
            elif is_parts(content):
                message["content"] = [_with_text_marked(part, mark) for part in content]
            else:  # A tool's result, which may have no strings but its keys.
                message["content"] = _mapped(content, mark, keys=True)
            if message.get("value") is content:
                message["value"] = message["content"]
        if isinstance(calls, list) and calls:
            message["tool_calls"] = [self._call(number, each) for each in calls]
            if message.get("function_call") is calls[0]:
                message["function_call"] = message["tool_calls"][0]
        return message

    def _call(self, number: int, call: Any) -> Any:
        if not isinstance(call, dict):
            return call
        given = function_of(call)
        function = dict(given)
        for key, kind in (("name", "call"), (arguments_key(given), "argument")):
            if key in function:
                function[key] = _mapped(function[key], partial(self._text, number, kind))  # type: ignore[arg-type]
        return function if given is call else call | {"function": function}

    def _text(self, message: int, kind: Kind, text: str) -> str:
        core = text.strip()
        skipped = len(text) - len(text.lstrip())
        start, end = _inside_tags(core)
        number = 2 * len(self.traces)
        self.traces.append(Trace(message, kind, core, []))
        self.edges.append((start, end))
        # A function's name is often tested for how it starts.
        opening = self._mark(number) if core and kind != "call" else ""
        start, end = skipped + start, skipped + end
        return text[:start] + opening + text[start:end] + self._mark(number + 1) + text[end:]

    def _mark(self, number: int) -> str:
        if number in self._left_out:
            return ""
        self.used.add(number)
        return f"{self._key}{number:0{_NUMBER_DIGITS}}"


def _with_text_marked(part: Any, mark: Callable[[str], str]) -> Any:
    has_text = isinstance(part, dict) and isinstance(part.get("text"), str)
    return part | {"text": mark(part["text"])} if has_text else part


def _mapped(value: Any, mark: Callable[[str], str], *, keys: bool = False) -> Any:
    """A JSON value with each string marked that is not blank, and perhaps each key."""
    if isinstance(value, str):
        return mark(value) if value.strip() else value
    if isinstance(value, list):
        return [_mapped(item, mark, keys=keys) for item in value]
    if isinstance(value, dict):
        return {
            _mapped(key, mark) if keys else key: _mapped(item, mark, keys=keys)
            for key, item in value.items()
        }
    return value


def _inside_tags(text: str) -> tuple[int, int]:
    """Where a text starts and ends without the tags at its ends. All of it, if it has no more."""
    if not (text.startswith("<") or text.endswith(">")):
        return 0, len(text)
    leading = _LEADING_TAGS.match(text)
    start, end = leading.end() if leading else 0, len(text)
    if start == end:
        return 0, end
    while (
        text[end - 1] == ">" and (tag := text.rfind("<", max(end - _LONGEST_TAG, 0), end)) > start
    ):
        end = tag
        while text[end - 1].isspace():
            end -= 1
    return start, end


def _harmful(groups: list[list[int]], is_harmless_without: Callable[[set[int]], bool]) -> set[int]:
    """The marks to leave out, found by halving. Any that are left untried are among them."""
    left_out, most = {number for group in groups for number in group}, len(groups) + _MOST_HALVES
    for group in islice(groups, most):
        if is_harmless_without(left_out.difference(group)):
            left_out.difference_update(group)
        elif len(group) > 1:
            groups += [group[: len(group) // 2], group[len(group) // 2 :]]
    return left_out


def _is_blank(text: str) -> bool:
    return not _TAG_OR_BLANK.sub("", text[: 4 * _LONGEST_TAG])


def _place(trace: Trace, text: str, edges: tuple[int, int], found: list[list[int] | None]) -> None:
    """Fill in a trace from the places of its two marks. One that was left out has None."""
    if found == [None, None]:
        # It cannot be marked, so only the text itself can show that it is there.
        trace.lost = (absent := trace.text not in text), absent
        return
    trace.lost = found[0] == [], found[1] == []
    # A function's name may be repeated in the header of its result.
    starts, ends = ((each or [])[: 1 if trace.kind == "call" else None] for each in found)
    if len(starts) != len(ends):
        wholes = [(at - edges[0], at) for at in starts] + [(at - edges[1], at) for at in ends]
        spans = {_whole(trace, text, start) or (at, at) for start, at in wholes}
    else:  # What the template escaped or altered between the marks is the message's too.
        spans = {
            _whole(trace, text, a - edges[0]) or (a, b) for a, b in zip(starts, ends, strict=True)
        }
    trace.spans = sorted(spans)
    start, end = trace.spans[0] if len(starts) == len(ends) == 1 else (0, 0)
    if 0 < end - start < edges[1] - edges[0]:  # Then something between the marks may be gone.
        own, written = (_TAG_OR_BLANK.sub("", each) for each in (trace.text, text[start:end]))
        trace.lost = len(written) < len(own), False


def _whole(trace: Trace, text: str, start: int) -> tuple[int, int] | None:
    is_there = start >= 0 and text.startswith(trace.text, start)
    return (start, start + len(trace.text)) if is_there else None
