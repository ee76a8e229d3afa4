"""Where the assistant speaks in a rendered conversation, its end-of-turn token included.

A template's `generation` tags say so. Without them, each reply is rendered again between marks.
A turn that is more than its text, such as a tool call, is found by rendering the conversation up
to it. Every finding is checked against the real text, and one that fails is refused.
"""

import re
from functools import cached_property
from typing import TypeAlias

from arrowtok.chat.messages import Message
from arrowtok.chat.template import ChatTemplate, wrapped
from arrowtok.errors import ArrowtokError

Span: TypeAlias = tuple[int, int]

_NONCHARACTERS = [chr(code) for code in range(0xFDD0, 0xFDF0)]
_MORE_THAN_TEXT = ("tool_calls", "function_call", "reasoning_content")
_QUESTION = {"role": "user", "content": "Question"}
_REPLY = {"role": "assistant", "content": "Reply\ufdd0"}


class TurnFinder:
    """For one template. Each call may give it other variables, such as the row's tools."""

    def __init__(self, template: ChatTemplate) -> None:
        self._template = template
        self._tagged = template.has_generation_tags
        spellings = sorted(filter(str.strip, template.special_tokens), key=len, reverse=True)
        self._special = re.compile(rf"\s*?(?:{'|'.join(map(re.escape, spellings)) or '(?!)'})")

    def spans(
        self, template: ChatTemplate, messages: list[Message], text: str, *, last_only: bool = False
    ) -> list[Span]:
        """The character ranges of `text`, which is `template.render(messages)`, in order."""
        turns = [at for at, message in enumerate(messages) if message["role"] == "assistant"]
        marks = _unused_marks(text)
        if self._tagged:
            spans = _between(template.render(messages, marks=marks), marks, text)
            if spans is not None:
                if not (last_only and turns and turns[-1]):
                    return spans
                if len(spans) == len(turns):
                    return spans[-1:]
                return spans[template.render(messages[: turns[-1]], marks=marks).count(marks[0]) :]
        turns = turns[-1:] if last_only else turns
        found = self._by_marks(template, messages, text, turns, marks)
        return [found.get(at) or self._by_prefix(template, messages, text, at) for at in turns]

    def _by_marks(
        self,
        template: ChatTemplate,
        messages: list[Message],
        text: str,
        turns: list[int],
        marks: str,
    ) -> dict[int, Span]:
        plain = [at for at in turns if _is_plain(messages[at])]
        for inside_spaces in (False, True) if plain else ():  # The template may trim the text.
            marked = list(messages)
            for at in plain:
                marked[at] = wrapped(messages[at], marks[0], marks[1], inside_spaces=inside_spaces)
            spans = _between(_try_render(template, marked), marks, text)
            if spans is not None and len(spans) == len(plain):
                return {
                    at: (start, self._turn_end(text, end, at))
                    for at, (start, end) in zip(plain, spans, strict=True)
                }
        return {}

    def _turn_end(self, text: str, content_end: int, at: int) -> int:
        if token := self._special.match(text, content_end):
            return token.end()
        if self._closing is None or not text.startswith(self._closing, content_end):
            raise _lost(at)
        return content_end + len(self._closing)

    def _by_prefix(
        self, template: ChatTemplate, messages: list[Message], text: str, at: int
    ) -> Span:
        prompt = _try_render(template, messages[:at], prompt=True)
        if prompt is None or not text.startswith(prompt) or not self._prompt_opens_turn:
            raise _lost(at)
        start, through = len(prompt), _try_render(template, messages[: at + 1])
        if through is not None and text.startswith(through) and len(through.rstrip()) > start:
            end = len(through.rstrip())
            # A template may go on after the last turn, as with the next turn's header.
            if self._afterword and text.endswith(self._afterword, start, end):
                end -= len(self._afterword)
            return start, end
        # The template writes the last turn in a way of its own, so look for the turn's closing.
        closing = (self._closing or "").strip()
        if closing and closing not in str(messages[at]) and (end := text.find(closing, start)) > 0:
            return start, end + len(closing)
        raise _lost(at)

    @cached_property
    def _ending(self) -> str | None:
        """What the template writes after the text of a last reply."""
        text = _try_render(self._template, [_QUESTION, _REPLY]) or ""
        _, found, ending = text.partition(_REPLY["content"])
        return ending.rstrip() if found else None

    @cached_property
    def _closing(self) -> str | None:
        """That ending, as far as its first special token."""
        token = self._special.search(self._ending or "")
        return token.string[: token.end()] if token else self._ending

    @cached_property
    def _afterword(self) -> str:
        return (self._ending or "").removeprefix(self._closing or "")

    @cached_property
    def _prompt_opens_turn(self) -> bool:
        """Whether the generation prompt covers the header of a reply, which is not trained."""
        prompt = _try_render(self._template, [_QUESTION], prompt=True)
        if prompt != _try_render(self._template, [_QUESTION]):
            return True
        text = _try_render(self._template, [_QUESTION, _REPLY]) or ""
        return text.removeprefix(prompt or "").lstrip().startswith(_REPLY["content"])


def _is_plain(message: Message) -> bool:
    return "content" in message and not any(message.get(key) for key in _MORE_THAN_TEXT)


def _unused_marks(text: str) -> str:
    unused = (mark for mark in _NONCHARACTERS if mark not in text)
    if len(marks := next(unused, "") + next(unused, "")) < 2:
        raise ArrowtokError("The conversation uses the noncharacters U+FDD0 to U+FDEF.")
    return marks


def _try_render(
    template: ChatTemplate, messages: list[Message], *, prompt: bool = False
) -> str | None:
    """A template may reject our variation of a conversation that it accepts."""
    try:
        return template.render(messages, add_generation_prompt=prompt)
    except ArrowtokError:
        return None


def _between(marked: str | None, marks: str, text: str) -> list[Span] | None:
    """The ranges that pairs of marks enclose, if `marked` is `text` but for those pairs."""
    if marked is None:
        return None
    pieces = re.split(f"{marks[0]}([^{marks}]*){marks[1]}", marked)
    if "".join(pieces) != text:
        return None
    spans, position = [], 0
    for outside, inside in zip(pieces[::2], pieces[1::2], strict=False):
        position += len(outside) + len(inside)
        spans.append((position - len(inside), position))
    return spans


def _lost(at: int) -> ArrowtokError:
    return ArrowtokError(
        f"The assistant's turn (message {at}) cannot be located in the chat template's text. Pass "
        "a chat_template with {% generation %} tags around the assistant's turns, or use "
        "train_on='all'."
    )
