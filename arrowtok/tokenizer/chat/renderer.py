"""From a conversation to its text for training, with nothing lost in silence."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from arrowtok.errors import ArrowtokError, ArrowtokWarning
from arrowtok.loaders.snapshot import Snapshot
from arrowtok.tokenizer.chat.control_tokens import control_tokens_of
from arrowtok.tokenizer.chat.forms import Forms
from arrowtok.tokenizer.chat.frame import Frame
from arrowtok.tokenizer.chat.guard import Guard
from arrowtok.tokenizer.chat.messages import Message, calls_of
from arrowtok.tokenizer.chat.samples import TOOL
from arrowtok.tokenizer.chat.template import ChatTemplate
from arrowtok.tokenizer.chat.traces import find_traces
from arrowtok.tokenizer.chat.turns import TurnFinder


@dataclass(frozen=True)
class Rendered:
    """A conversation's text, ready to encode."""

    text: str
    turns: TurnFinder
    # The first message that the text does not hold properly, and what the template did to it.
    fault: tuple[int, str] | None


class Renderer:
    """A chat template, and all that has been learned of it: for rows with tools, or without."""

    def __init__(
        self, snapshot: Snapshot, chosen: str | None, variables: Mapping[str, Any], *, tools: bool
    ) -> None:
        template = ChatTemplate.of(
            snapshot.definition, chosen, has_tools=tools or "tools" in variables
        )
        self.template = template.with_variables(variables)
        # Some templates for tools fail without any.
        sampled = self.template.with_variables({"tools": [TOOL]}) if tools else self.template
        self._forms = Forms(sampled)
        self._frame, self._guard = Frame(sampled, self._forms), Guard(self._forms)
        self._control_tokens = control_tokens_of(snapshot)

    def render(
        self,
        messages: list[Message],
        tools: list[dict[str, Any]] | None,
        *,
        prompt: bool = False,
        stop: bool = False,
        eos: bool = False,
    ) -> Rendered:
        """Render messages as `Dialect` reads them, with the generation `prompt` or not.

        With `stop`, a last reply ends in the token that stops generation even if the template
        leaves that to the next turn. With `eos`, the text ends in one EOS.
        """
        template, fitted = self._with_tools(tools), self._forms.fitted(messages)
        if prompt:
            template = template.with_variables({"add_generation_prompt": True})
        try:
            text = template.render(fitted)
        except ArrowtokError as error:
            if any(map(calls_of, messages)) and not self._forms.writes_calls:
                advice = "It cannot write tool calls: pass a chat_template that can."
                raise ArrowtokError(f"{error} ({advice})") from None
            raise
        traces = find_traces(template, fitted, text)
        fault = min(
            self._guard.faults(fitted, text, traces), key=lambda each: each[0], default=None
        )
        if stop and messages[-1]["role"] == "assistant" and not template.has_generation_tags:
            text += self._frame.missing_stop(after_call=bool(calls_of(messages[-1])))
        if eos and not text.rstrip().endswith(token := template.variables["eos_token"]):
            text += token
        turns = TurnFinder(template, self._frame, fitted, text, traces)
        if self._control_tokens is not None:
            text = self._control_tokens.respelled(text, traces)
        return Rendered(text, turns, fault)

    def _with_tools(self, tools: list[dict[str, Any]] | None) -> ChatTemplate:
        if not tools:
            return self.template
        if not self._forms.writes_tools:
            warnings.warn(
                "The chat template does not write tools, so the model is not shown them. Pass a "
                "chat_template that does.",
                ArrowtokWarning,
                stacklevel=1,
            )
        return self.template.with_variables({"tools": self._forms.fitted_tools(tools)})


def turns_in(template: ChatTemplate, chats: list[list[Message]]) -> Iterator[TurnFinder]:
    """The turns of conversations that go to the template just as they are."""
    template = template.with_variables({"add_generation_prompt": False})
    frame = Frame(template, Forms(template))
    for messages in chats:
        text = template.render(messages)
        yield TurnFinder(template, frame, messages, text, find_traces(template, messages, text))
