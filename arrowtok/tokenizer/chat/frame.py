"""What a template writes between the texts of messages, learned from sample conversations."""

import re
from typing import NamedTuple

from arrowtok.core.caching import cached_property
from arrowtok.tokenizer.chat.forms import Forms
from arrowtok.tokenizer.chat.messages import Message
from arrowtok.tokenizer.chat.samples import FIRST, SECOND, call, leading_to, said
from arrowtok.tokenizer.chat.template import ChatTemplate

_QUESTION = said("user", "Question")
_CONTROL_TOKEN = r"<[|｜][^<>\s]+[|｜]>"
_ANY_TAG = r"<[^<>\s]+>|\[[^\[\]\s]+\]"


class Prompt(NamedTuple):
    """What follows a message's text when the assistant is to speak next."""

    # As far as every reply has it: the message's closing, and the reply's header.
    lead: str
    # The rest, which only some replies have, such as `<think>`.
    cue: str


class Frame:
    """The text with which a template opens and closes the assistant's turns.

    A tag is a special token, or anything else in angle or square brackets.
    """

    def __init__(self, template: ChatTemplate, forms: Forms) -> None:
        self._forms = forms
        spellings = sorted(filter(str.strip, template.special_tokens), key=len, reverse=True)
        self._token = re.compile("|".join([*map(re.escape, spellings), _CONTROL_TOKEN]))
        self._tag = re.compile(f"{self._token.pattern}|{_ANY_TAG}")
        self._prompts: dict[str, Prompt] = {}

    def prompt_after(self, role: str) -> Prompt:
        """The generation prompt that follows a message of this role, from the end of its text."""
        if role not in self._prompts:
            self._prompts[role] = self._learn_prompt(role)
        return self._prompts[role]

    @cached_property
    def header(self) -> str:
        """What opens a reply. It may be "", as where a question's closing is all there is."""
        lead, closing = self.prompt_after("user").lead, self._after([said("user", FIRST)])
        if lead.startswith(closing) and lead[len(closing) :].strip():
            return lead[len(closing) :].lstrip()
        replies = self._after([_QUESTION, said("assistant", FIRST), said("assistant", SECOND)])
        return replies.removeprefix(self._earlier_closing).lstrip()

    def shared_start(self, text: str, other: str) -> str:
        """The start that two texts share, without any part of a tag."""
        end = next((n for n, each in enumerate(text) if each != other[n : n + 1]), len(text))
        cut = (tag.start() for tag in self._tag.finditer(text) if tag.start() < end < tag.end())
        return text[: next(cut, end)]

    def last_tag_onward(self, text: str) -> str:
        """The end of `text` from its last tag, or "" if it has none."""
        return text[tags[-1].start() :] if (tags := list(self._tag.finditer(text))) else ""

    @cached_property
    def reply_stops(self) -> tuple[str, ...]:
        """The texts that end a reply, each through the token that stops generation."""
        closings = [self._last_closing.strip(), self._earlier_closing.strip()]
        return _distinct(*closings, *(self.last_tag_onward(each) for each in closings))

    @cached_property
    def call_stop(self) -> str:
        """The tag that ends a turn of tool calls, where none of `reply_stops` does."""
        if not self._last_closing:
            token = self._token.match(self._result_opener)
            return token[0] if token else ""
        closing = self._after([_QUESTION, call(FIRST)]).rstrip()
        return "" if self._ends_in_prompt(closing) else self.last_tag_onward(closing)

    @cached_property
    def openers(self) -> tuple[str, ...]:
        """What may follow a turn that nothing closes: the start of a result, question or reply."""
        question = self._to_question.removeprefix(self._last_closing)
        return _distinct(self._result_opener, question.lstrip(), self.header)

    def missing_stop(self, *, after_call: bool) -> str:
        """The token that a conversation's last turn lacks, if only the next turn writes it."""
        if self._last_closing:
            return ""
        return self.call_stop if after_call and self.call_stop else self._earlier_closing

    def _learn_prompt(self, role: str) -> Prompt:
        messages = [*leading_to(role), said(role, FIRST)]
        if role != "user" and not self._forms.render(messages, prompt=True):
            return self.prompt_after("user")
        prompt = self._after(messages, prompt=True)
        between = self._after([*messages, said("assistant", SECOND), _QUESTION])
        rest = between.removeprefix(prompt)
        if prompt == self._after(messages) and between.startswith(prompt) and rest.strip():
            prompt = between  # The template has no generation prompt, so all this is a header.
        lead = self.shared_start(prompt, between) if between else prompt
        return Prompt(lead, prompt[len(lead) :])

    @cached_property
    def _last_closing(self) -> str:
        """What follows the text of a reply that ends the conversation."""
        closing = self._after([_QUESTION, said("assistant", FIRST)]).rstrip()
        return self._through_first_tag(closing) if self._ends_in_prompt(closing) else closing

    @cached_property
    def _earlier_closing(self) -> str:
        """What ends a reply that a question follows."""
        if not self._last_closing:  # The model stops by starting the user's turn.
            token = self._token.search(self._to_question)
            return self._to_question[: token.end()] if token else ""
        shared = self.shared_start(self._last_closing, self._to_question).rstrip()
        if shared == self._last_closing or self._tag.search(shared):
            return shared
        return self._through_first_tag(self._to_question)

    @cached_property
    def _to_question(self) -> str:
        return self._after([_QUESTION, said("assistant", FIRST), said("user", SECOND)])

    @cached_property
    def _result_opener(self) -> str:
        messages = [_QUESTION, call(FIRST)]
        between = self._after([*messages, said("tool", SECOND)])
        return between.removeprefix(self._after(messages).rstrip()).lstrip()

    def _ends_in_prompt(self, closing: str) -> bool:
        """Whether a template goes on after the last turn with the next one's header."""
        ending = self.last_tag_onward("".join(self.prompt_after("user"))).rstrip()
        return bool(ending) and closing.endswith(ending)

    def _after(self, messages: list[Message], *, prompt: bool = False) -> str:
        """What a sample has after its `FIRST` text: up to its `SECOND`, or else to its end."""
        _, found, rest = self._forms.render(messages, prompt=prompt).rpartition(FIRST)
        return rest.partition(SECOND)[0] if found else ""

    def _through_first_tag(self, text: str) -> str:
        """The start of `text` through its first special token, or else tag. "" if it has none."""
        tag = self._token.search(text) or self._tag.search(text)
        return text[: tag.end()] if tag else ""


def _distinct(*texts: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, texts)))
