"""Giving each template the form of a message that it can render.

Templates disagree: content is a string or a list of parts, arguments an object or its JSON, and the
content beside a call empty, null or absent. Each choice is learned by rendering small samples.
"""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from itertools import product
from typing import Any, NamedTuple, TypeVar

from arrowtok.core.caching import cached_property
from arrowtok.errors import ArrowtokError
from arrowtok.tokenizer.chat.messages import (
    REASONING_KEYS,
    Message,
    arguments_key,
    call_id,
    function_of,
    is_parts,
    parsed,
    reasoning_of,
)
from arrowtok.tokenizer.chat.samples import (
    ARGUMENT,
    FIRST,
    FUNCTION,
    SECOND,
    TOOL,
    call,
    leading_to,
    said,
)
from arrowtok.tokenizer.chat.template import ChatTemplate

Form = TypeVar("Form")

_CONTENT_FORMS = ("string", "parts", "one part")
_SAMPLE_CONTENTS = {
    "string": FIRST,
    "parts": [{"type": "text", "text": FIRST}, {"type": "text", "text": SECOND}],
    "result": {FIRST: SECOND},
}
_SHAREGPT_SPEAKERS = {"user": "human", "assistant": "gpt", "tool": "observation"}


class CallForm(NamedTuple):
    """How a message with tool calls is laid out."""

    # "nested" under "function"; "flat"; or "single", under OpenAI's earlier key "function_call".
    layout: str
    # What stands for no content: "empty", "null" or "absent".
    no_content: str
    arguments_as_json: bool = False
    with_ids: bool = False
    arguments_key: str = "arguments"


class Forms:
    """The forms that one template renders. Where it renders the data's own, that one is kept."""

    def __init__(self, template: ChatTemplate) -> None:
        self._template = template
        self._reasoning_keys = [key for key in REASONING_KEYS if key in template.source]
        self._content_forms: dict[tuple[str, str], str] = {}
        self._call_forms: dict[CallForm, CallForm | None] = {}

    def fitted(self, messages: Iterable[Message]) -> list[Message]:
        """Messages as `Dialect` reads them, in the template's forms."""
        return [self._fitted(message, number) for number, message in enumerate(messages)]

    def fitted_tools(self, tools: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """Tools' schemas, in or out of OpenAI's wrapper."""
        wrapped, bare = self._tool_forms
        if wrapped == bare:
            return tools
        functions = [(tool, function_of(tool)) for tool in tools]
        if bare:
            return [function for _, function in functions]
        return [_nested(tool) if "name" in function else tool for tool, function in functions]

    @property
    def writes_tools(self) -> bool:
        return any(self._tool_forms)

    @cached_property
    def writes_calls(self) -> bool:
        """Whether any form of a tool call is written with its arguments, and as no Python repr."""
        return self._call_form(CallForm("nested", "empty")) is not None

    def render(self, messages: list[Message], *, prompt: bool = False) -> str:
        """A sample conversation's text, or "" if the template refuses it."""
        return self._template.try_render(self.fitted(messages), prompt=prompt) or ""

    def _fitted(self, given: Message, number: int) -> Message:
        keep_nulls = self._writes_whole_messages
        message = {key: value for key, value in given.items() if keep_nulls or value is not None}
        if (reasoning := reasoning_of(message)) is not None:
            message |= dict.fromkeys(self._reasoning_keys, reasoning)
        if message.get("tool_calls"):
            if form := self._call_form(_form_of(given)):
                message = _with_calls(message, form, number)
                if not message.get("content"):
                    return self._spoken(message)
        elif not keep_nulls:
            message.pop("tool_calls", None)  # Templates ask whether the key is there.
        content = message.get("content")
        kind = _kind_of(content := "" if content is None else content)
        message["content"] = _in_form(content, self._content_form(message["role"], kind))
        return self._spoken(message)

    def _spoken(self, message: Message) -> Message:
        """`message`, with ShareGPT's keys too if the template reads them."""
        if not self._template.reads_sharegpt:
            return message
        speaker = _SHAREGPT_SPEAKERS.get(message["role"], message["role"])
        return message | {"from": speaker, "value": message.get("content")}

    def _content_form(self, role: str, kind: str) -> str:
        if (role, kind) not in self._content_forms:
            forms = dict.fromkeys([kind, *_CONTENT_FORMS])
            works = partial(self._writes_content, role, _SAMPLE_CONTENTS[kind])
            # A template that does not write this role most likely wants what it does for a user.
            usual = "string" if role == "user" else self._content_form("user", "string")
            self._content_forms[role, kind] = _first(forms, works) or usual
        return self._content_forms[role, kind]

    def _writes_content(self, role: str, content: Any, form: str) -> bool:
        message = self._spoken(said(role, _in_form(content, form)))
        after = [said("user", "Question")] if role in ("system", "developer") else []
        messages = [*self.fitted(leading_to(role)), message, *self.fitted(after)]
        text = self._template.try_render(messages) or ""
        wanted = [FIRST] if isinstance(content, str) else [FIRST, SECOND]
        faults = [repr(FIRST), repr(SECOND)]
        if not self._writes_whole_messages:
            faults.append(f'"text": "{FIRST}"')  # Parts dumped as JSON are no better than a repr.
        return all(each in text for each in wanted) and not any(each in text for each in faults)

    def _call_form(self, own: CallForm) -> CallForm | None:
        if own not in self._call_forms:
            layouts = dict.fromkeys([own.layout, "nested", "flat", "single"])
            blanks = dict.fromkeys([own.no_content, "empty", "null", "absent"])
            keys = dict.fromkeys([own.arguments_key, "arguments"])
            choices = product((False, True), keys, layouts, (False, True), blanks)
            forms = (CallForm(lay, blank, text, ids, key) for ids, key, lay, text, blank in choices)
            self._call_forms[own] = _first(forms, self._writes_call)
        return self._call_forms[own]

    def _writes_call(self, form: CallForm) -> bool:
        question = self.fitted(leading_to("assistant"))
        message = self._spoken(_with_calls(call(FIRST, with_id=False), form, 1))
        text = self._template.try_render([*question, message]) or ""
        without = self._template.try_render(question) or ""
        faults = (f"{ARGUMENT!r}:", "'name':", f'\\"{ARGUMENT}\\"', "None")
        is_written = text.count(FUNCTION) > without.count(FUNCTION) and FIRST in text
        return is_written and all(text.count(each) <= without.count(each) for each in faults)

    @cached_property
    def _tool_forms(self) -> tuple[bool, bool]:
        """Whether the template writes a tool in OpenAI's wrapper, and whether a bare one."""
        question = self.fitted(leading_to("assistant"))
        wrapped, bare = (
            self._template.with_variables({"tools": [tool]}).try_render(question) or ""
            for tool in (TOOL, TOOL["function"])
        )
        return FUNCTION in wrapped, FUNCTION in bare

    @cached_property
    def _writes_whole_messages(self) -> bool:
        """Whether the template writes every key of a message, so that a null is data too."""
        return SECOND in (self._template.try_render([said("user", FIRST) | {SECOND: None}]) or "")


def _first(forms: Iterable[Form], works: Callable[[Form], bool]) -> Form | None:
    return next(filter(works, forms), None)


def _kind_of(content: Any) -> str:
    if isinstance(content, str):
        return "string"
    return "parts" if is_parts(content) else "result"


def _in_form(content: Any, form: str) -> Any:
    if (kind := _kind_of(content)) == form:
        return content
    if kind == "parts":
        content = "".join(part["text"] for part in content)
    elif kind == "result":
        content = json.dumps(content, ensure_ascii=False)
    return content if form == "string" else [{"type": "text", "text": content}]


def _form_of(message: Message) -> CallForm:
    first = message["tool_calls"][0]
    no_content = "null" if message.get("content") is None else "empty"
    layout = "flat" if function_of(first) is first else "nested"
    no_content = no_content if "content" in message else "absent"
    return CallForm(layout, no_content, arguments_key=arguments_key(function_of(first)))


def _with_calls(given: Message, form: CallForm, number: int) -> Message:
    message, calls = dict(given), []
    for at, each in enumerate(given["tool_calls"]):
        function = _with_arguments(function_of(each), form)
        each = function if function_of(each) is each else each | {"function": function}
        if form.with_ids and not each.get("id"):
            each = each | {"id": call_id(number, at)}
        calls.append(_nested(each) if form.layout == "nested" else _flat(each))
    message["tool_calls"] = calls
    if form.layout == "single":
        message["function_call"] = calls[0]
    if not message.get("content"):
        message["content"] = None if form.no_content == "null" else ""
        if form.no_content == "absent":
            del message["content"]
    return message


def _with_arguments(function: dict[str, Any], form: CallForm) -> dict[str, Any]:
    """`function` with its arguments under the form's key, as an object or as JSON."""
    own = arguments_key(function)
    arguments = function.get(own) or {}
    if form.arguments_as_json and not isinstance(arguments, str):
        arguments = json.dumps(arguments, ensure_ascii=False)
    elif not form.arguments_as_json:
        with suppress(ArrowtokError):  # Some tools take free text.
            arguments = found if isinstance(found := parsed(arguments, "JSON"), dict) else arguments
    others = {
        key: value for key, value in function.items() if key != own or key == form.arguments_key
    }
    return others | {form.arguments_key: arguments}


def _nested(item: dict[str, Any]) -> dict[str, Any]:
    """A call or a tool in OpenAI's wrapper."""
    if function_of(item) is not item:
        return item if "type" in item else {"type": "function", **item}
    outer: dict[str, Any] = {key: item[key] for key in ("id", "type") if key in item}
    function = {key: value for key, value in item.items() if key not in outer}
    return {"type": "function", **outer, "function": function}


def _flat(item: dict[str, Any]) -> dict[str, Any]:
    function = function_of(item)
    return function | {"id": item["id"]} if "id" in item else function
