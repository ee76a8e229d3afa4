"""Finding the assistant's turns in a rendered conversation, through the token that ends each.

Traces say where each message's own texts are. What lies between two messages is the template's, and
the frame divides it: a turn starts where the generation prompt would end, and goes on through the
token that stops generation. No turn can thus hold the text of another message.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import TypeAlias

from arrowtok.errors import ArrowtokError
from arrowtok.tokenizer.chat.frame import Frame
from arrowtok.tokenizer.chat.messages import Message, calls_of
from arrowtok.tokenizer.chat.template import ChatTemplate
from arrowtok.tokenizer.chat.traces import Trace

Span: TypeAlias = tuple[int, int]

_LONGEST_HEADER = 200
_NONCHARACTERS = [chr(code) for code in range(0xFDD0, 0xFDF0)]


@dataclass(slots=True)
class _Run:
    """A stretch with texts of one message only. It has no `span` if none of them can be found."""

    message: int
    span: Span | None
    has_call: bool = False


@dataclass(frozen=True)
class TurnFinder:
    """Finds the assistant's turns in `text`, which `template` made of `messages`."""

    template: ChatTemplate
    frame: Frame
    messages: list[Message]
    text: str
    traces: list[Trace]

    @property
    def replies(self) -> list[int]:
        """The numbers of the assistant's messages."""
        return [at for at, message in enumerate(self.messages) if message["role"] == "assistant"]

    def spans(self, wanted: Collection[int]) -> list[Span]:
        """The ranges of characters of the replies with these numbers, in order."""
        tagged = self._tagged() if self.template.has_generation_tags else None
        if tagged is None:
            return [span for at, span in self._turns(strict=wanted) if at in wanted]
        if len(wanted) == len(self.replies):
            return tagged
        shares = [span for at, span in self._shares() if at in wanted]
        cut = ((max(a, start), min(b, end)) for start, end in shares for a, b in tagged)
        return [(start, end) for start, end in cut if start < end]

    def _tagged(self) -> list[Span] | None:
        """What the template's `generation` tags enclose. None if it alters what they do."""
        marks = "".join([mark for mark in _NONCHARACTERS if mark not in self.text][:2])
        if len(marks) < 2:
            return None
        marked = self.template.render(self.messages, marks=marks)
        pieces = re.split(f"{marks[0]}([^{marks}]*){marks[1]}", marked)
        if "".join(pieces) != self.text:
            return None
        spans, position = [], 0
        for outside, inside in zip(pieces[::2], pieces[1::2], strict=False):
            position += len(outside) + len(inside)
            spans.append((position - len(inside), position))
        return spans

    def _shares(self) -> Iterator[tuple[int, Span]]:
        """The whole text divided among the replies, each up to the blanks after its turn."""
        turns, start = list(self._turns(strict=self.replies)), 0
        for number, (at, (_, end)) in enumerate(turns, 1):
            while self.text[end : end + 1].isspace():
                end += 1
            yield at, (start, len(self.text) if number == len(turns) else end)
            start = end

    def _turns(self, strict: Collection[int]) -> Iterator[tuple[int, Span]]:
        """Each reply's number and span. One of `strict` that cannot be found is an error."""
        runs, position, role = self._runs(), 0, None
        limits, limit = [], len(self.text)
        for run in reversed(runs):
            limits.append(limit)
            limit = run.span[0] if run.span else limit
        for run, limit in zip(runs, reversed(limits), strict=True):
            before, role = role, self.messages[run.message]["role"]
            if role != "assistant":
                position = run.span[1] if run.span else position
                continue
            first, last = run.span or (limit, None)
            start = self._start(position, first, before, run)
            end = None if start is None else self._end(max(last or 0, start), limit, run)
            if start is not None and end is not None:
                yield run.message, (self._past_swallowed(start, end), position := end)
            elif run.message in strict and self._has_text(run.message):
                raise _not_found(run.message)
            else:
                position = last or position

    def _runs(self) -> list[_Run]:
        """The messages in the order of the text. A template may write one in several places."""
        found = sorted(
            (span, trace.message, trace.kind in ("call", "argument"))
            for trace in self.traces
            for span in trace.spans
        )
        runs = []
        for at, group in groupby(found, lambda each: each[1]):
            spans, _, calls = zip(*group, strict=True)
            runs.append(_Run(at, (spans[0][0], max(end for _, end in spans)), any(calls)))
        placed = {run.message for run in runs}
        lost = {
            trace.message for trace in self.traces if trace.lost[1] and trace.kind != "reasoning"
        }
        for at, message in enumerate(self.messages):
            if at not in placed and at not in lost:
                after = max((n + 1 for n, run in enumerate(runs) if run.message < at), default=0)
                if message["role"] != "assistant" and self._has_text(at):
                    runs.insert(after, _Run(at, self._searched(at, runs[:after])))
                else:
                    runs.insert(after, _Run(at, None, bool(calls_of(message))))
        return runs

    def _searched(self, at: int, earlier: list[_Run]) -> Span:
        """The span of a message that cannot be marked, found by its text."""
        texts = [trace.text for trace in self.traces if trace.message == at and trace.text]
        since = max((run.span[1] for run in earlier if run.span), default=0)
        start = self.text.find(texts[0], since)
        end = self.text.find(texts[-1], max(start, since))
        if start < 0 or end < 0:
            raise _not_found(at)
        return start, end + len(texts[-1])

    def _has_text(self, at: int) -> bool:
        return any(t.text and t.message == at and t.kind != "reasoning" for t in self.traces)

    def _start(self, since: int, first: int, before: str | None, run: _Run) -> int | None:
        """Where a turn starts, between `since` and its `first` text. `before` spoke before it."""
        frame, text = self.frame, self.text
        lead, cue = frame.prompt_after("user" if before in ("assistant", None) else before)
        leads = (lead, frame.header, frame.last_tag_onward(lead))
        for opener in (frame.header,) if before in ("assistant", None) else leads:
            if opener and (found := text.find(opener, since, first)) >= 0:
                start = found + len(opener)
                return start + len(cue) if text.startswith(cue, start) else start
        if before == "assistant" or (before and not lead):
            return since
        if not run.has_call:
            return first if run.span else None
        # A call has syntax before its name, so it starts where the text leaves the prompt.
        return since + len(frame.shared_start(lead, text[since:first])) if before else None

    def _end(self, last: int, limit: int, run: _Run) -> int | None:
        """Where a turn ends, between its `last` text and the next message's."""
        frame, text = self.frame, self.text
        for stops in (frame.reply_stops, (frame.call_stop,) if run.has_call else ()):
            found = [(text.find(stop, last, limit), -len(stop)) for stop in stops if stop]
            if found := [each for each in found if each[0] >= 0]:
                start, minus_length = min(found)
                return start - minus_length
        if not run.has_call:
            return last if run.span else None
        starts = [at for opener in frame.openers if (at := text.find(opener, last, limit)) >= 0]
        return last + len(text[last : min(starts, default=limit)].rstrip())

    def _past_swallowed(self, start: int, end: int) -> int:
        """`start`, after whitespace that the header's last token takes, or it would be trained."""
        text, before = self.text, self.text[max(start - _LONGEST_HEADER, 0) : start].rstrip()
        is_swallowed = before.endswith(self.template.stripping_tokens)
        return end - len(text[start:end].lstrip()) if is_swallowed else start


def _not_found(at: int) -> ArrowtokError:
    return ArrowtokError(
        f"A turn (message {at}) cannot be located in the chat template's text. Pass a "
        "chat_template with {% generation %} tags around the assistant's turns, or use "
        "train_on='all'."
    )
