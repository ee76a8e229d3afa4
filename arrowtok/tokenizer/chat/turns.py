"""Finding the assistant's turns in a rendered conversation, end-of-turn tokens included.

There are three ways, tried in order:

1. The template's `generation` tags enclose the turns.
2. The conversation is rendered again with marks, two unused characters, around each reply.
3. For a turn that is more than its text, such as a tool call, the conversation is rendered up to
   that turn, with it and without it.

Every result is checked against the real text, and a turn that cannot be found is an error.
"""

import re
from typing import TypeAlias

from arrowtok.errors import ArrowtokError
from arrowtok.tokenizer.chat.frame import ReplyFrame
from arrowtok.tokenizer.chat.messages import Message
from arrowtok.tokenizer.chat.template import ChatTemplate, wrapped

Span: TypeAlias = tuple[int, int]

_NONCHARACTERS = [chr(code) for code in range(0xFDD0, 0xFDF0)]
_MORE_THAN_TEXT = ("tool_calls", "function_call", "reasoning_content")


class TurnFinder:
    """Finds the assistant's turns for one template. Its variables may differ between calls."""

    def __init__(self, template: ChatTemplate) -> None:
        self._tagged = template.has_generation_tags
        self._frame = ReplyFrame(template)

    def spans(
        self, template: ChatTemplate, messages: list[Message], text: str, *, last_only: bool = False
    ) -> list[Span]:
        """The turns' character ranges in `text`, which is `template.render(messages)`."""
        turns = [at for at, message in enumerate(messages) if message["role"] == "assistant"]
        marks = _unused_marks(text)
        if self._tagged:
            spans = _marked_spans(template.render(messages, marks=marks), marks, text)
            if spans is not None:
                if not (last_only and turns and turns[-1]):
                    return spans
                if len(spans) == len(turns):
                    return spans[-1:]
                return spans[template.render(messages[: turns[-1]], marks=marks).count(marks[0]) :]
        turns = turns[-1:] if last_only else turns
        found = self._by_marks(template, messages, text, turns, marks)
        return [
            found.get(at) or self._by_prefix(template, messages, text, at, marks[0]) for at in turns
        ]

    def _by_marks(
        self,
        template: ChatTemplate,
        messages: list[Message],
        text: str,
        turns: list[int],
        marks: str,
    ) -> dict[int, Span]:
        """The spans of the turns that are plain text, by message number. Empty if marks fail."""
        plain = [at for at in turns if _is_plain(messages[at])]
        for inside_spaces in (False, True) if plain else ():  # The template may trim the text.
            marked = list(messages)
            for at in plain:
                marked[at] = wrapped(messages[at], marks[0], marks[1], inside_spaces=inside_spaces)
            spans = _marked_spans(template.try_render(marked), marks, text)
            if spans is not None and len(spans) == len(plain):
                return {
                    at: (self._frame.turn_start(text, start), self._turn_end(text, end, at))
                    for at, (start, end) in zip(plain, spans, strict=True)
                }
        return {}

    def _turn_end(self, text: str, content_end: int, at: int) -> int:
        if token := self._frame.special.match(text, content_end):
            return token.end()
        closing = self._frame.closing
        if closing is None or not text.startswith(closing, content_end):
            raise _not_found(at)
        return content_end + len(closing)

    def _by_prefix(
        self, template: ChatTemplate, messages: list[Message], text: str, at: int, mark: str
    ) -> Span:
        """The span of message `at`, from rendering the conversation only that far."""
        span = self._added_text(template, messages, text, at)
        if span is None and at and (anchor := _locate(template, messages, text, at - 1, "", mark)):
            # Earlier text changes as turns are added, as when the tools go with the last question.
            position, marked = anchor
            span = self._added_text(template, marked, text, at, position, mark)
        following = _locate(template, messages, text, at + 1, mark, "")
        if span is None or (following and span[0] <= following[0] < span[1]):
            raise _not_found(at)
        return span

    def _added_text(
        self,
        template: ChatTemplate,
        messages: list[Message],
        text: str,
        at: int,
        position: int = 0,
        mark: str = "",
    ) -> Span | None:
        """The span that message `at` adds to its prompt, or None if `text` disagrees.

        Only what follows `mark`, which falls at `position` in `text`, is compared.
        """
        frame = self._frame
        prompt = _after(mark, template.try_render(messages[:at], prompt=True))
        if prompt is None or not frame.prompt_opens_turn:
            return None
        if not text.startswith(prompt, position):
            prompt = prompt.removesuffix(frame.prompt_suffix)
            if not text.startswith(prompt, position):
                return None
        start = position + len(prompt)
        through = _after(mark, template.try_render(messages[: at + 1])) or ""
        end = position + len(through.rstrip())
        if end > start and text.startswith(through, position):
            # A template may go on after the last turn, as with the next turn's header.
            return start, start + len(text[start:end].removesuffix(frame.trailer))
        # The template writes the last turn in a way of its own, so look for the turn's closing.
        closing = frame.earlier_closing
        if closing and closing not in str(messages[at]) and (end := text.find(closing, start)) > 0:
            return start, end + len(closing)
        return None


def _is_plain(message: Message) -> bool:
    return "content" in message and not any(message.get(key) for key in _MORE_THAN_TEXT)


def _unused_marks(text: str) -> str:
    unused = (mark for mark in _NONCHARACTERS if mark not in text)
    if len(marks := next(unused, "") + next(unused, "")) < 2:
        raise ArrowtokError("The conversation uses the noncharacters U+FDD0 to U+FDEF.")
    return marks


def _locate(
    template: ChatTemplate, messages: list[Message], text: str, at: int, before: str, after: str
) -> tuple[int, list[Message]] | None:
    """Mark one end of message `at`. Return the mark's position in `text`, and the messages."""
    if at == len(messages) or "content" not in messages[at]:
        return None
    marked = list(messages)
    marked[at] = wrapped(messages[at], before, after, inside_spaces=True)
    head, found, tail = (template.try_render(marked) or "").partition(before + after)
    return (len(head), marked) if found and head + tail == text else None


def _after(mark: str, text: str | None) -> str | None:
    if text is None or mark not in text:
        return None
    return text[text.index(mark) + len(mark) :]


def _marked_spans(marked: str | None, marks: str, text: str) -> list[Span] | None:
    """The ranges of `text` that pairs of marks enclose. None if `marked` differs otherwise."""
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


def _not_found(at: int) -> ArrowtokError:
    return ArrowtokError(
        f"The assistant's turn (message {at}) cannot be located in the chat template's text. Pass "
        "a chat_template with {% generation %} tags around the assistant's turns, or use "
        "train_on='all'."
    )
