"""Finding the assistant's turns in a rendered conversation, through the token that ends each.

Traces say where each message's own texts are. What lies between two messages is the template's, and
the frame divides it: a turn starts where the generation prompt would end, and goes on through the
token that stops generation. No turn can thus hold the text of another message.

Stencils rely on no search reaching into a message's own text, but for the two that they rule out.
"""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import TypeAlias

from arrowtok.core.caching import cached_property
from arrowtok.errors import ArrowtokError
from arrowtok.tokenizer.chat.frame import Frame
from arrowtok.tokenizer.chat.messages import Message, calls_of
from arrowtok.tokenizer.chat.template import ChatTemplate
from arrowtok.tokenizer.chat.traces import Trace

Span: TypeAlias = tuple[int, int]

_LONGEST_HEADER = 200
NONCHARACTERS = [chr(code) for code in range(0xFDD0, 0xFDF0)]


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
        starts, kept = [start for start, _ in tagged], []
        for start, end in (span for at, span in self._shares() if at in wanted):
            near = tagged[max(bisect_left(starts, start) - 1, 0) : bisect_left(starts, end)]
            kept += [(max(a, start), min(b, end)) for a, b in near if max(a, start) < min(b, end)]
        return kept

    def _tagged(self) -> list[Span] | None:
        """What the template's `generation` tags enclose. None if it alters what they do."""
        marks = "".join([mark for mark in NONCHARACTERS if mark not in self.text][:2])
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
        turns, start = list(self._turns(strict={*self.replies})), 0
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
            if start is not None and end is not None and self._holds(run, start, end):
                yield run.message, (self._past_swallowed(start, end), position := end)
            elif run.message in strict and run.message in self._texts:
                raise _not_found(run.message)
            else:
                position = last or position

    def _holds(self, run: _Run, start: int, end: int) -> bool:
        """Whether a turn that was found without marks has its message's last text."""
        own = () if run.span else self._texts.get(run.message, ())
        return not own or self.text.find(own[-1].text, start, end) >= 0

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
        ends = {run.message: run.span[1] for run in runs if run.span}
        position, ordered = 0, [(run.span, run.message, run) for run in runs if run.span]
        for at, message in enumerate(self.messages):
            own = self._texts.get(at, ())
            if at not in ends and not (own and all(trace.lost[1] for trace in own)):
                is_other = message["role"] != "assistant"
                span = self._searched(at, position) if is_other and own else None
                run = _Run(at, span, bool(calls_of(message)))
                ordered.append((span or (position, position), at, run))
                ends[at] = span[1] if span else position
            position = ends.get(at, position)
        return [run for *_, run in sorted(ordered, key=lambda each: each[:2])]

    def _searched(self, at: int, since: int) -> Span:
        """The span of a message that cannot be marked, found by its text."""
        first, last = self._texts[at][0].text, self._texts[at][-1].text
        start = self.text.find(first, since)
        end = self.text.find(last, max(start, since))
        if start < 0 or end < 0:
            raise _not_found(at)
        return start, end + len(last)

    @cached_property
    def _texts(self) -> dict[int, list[Trace]]:
        """The traces of each message that says anything but reasoning."""
        said = (trace for trace in self.traces if trace.text and trace.kind != "reasoning")
        return {at: [*own] for at, own in groupby(said, lambda trace: trace.message)}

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
