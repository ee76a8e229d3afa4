"""What a template writes around a reply, learned from two sample conversations."""

import re
from functools import cached_property

from arrowtok.tokenizer.chat.template import ChatTemplate

_QUESTION = {"role": "user", "content": "Question"}
# U+FDD0 is a noncharacter, so this text cannot be mistaken for any of the template's own.
_REPLY = {"role": "assistant", "content": "Reply\ufdd0"}


class ReplyFrame:
    """The text that a template puts before and after an assistant's reply.

    It is learned by rendering sample conversations: one that ends in a reply, and one that goes on
    after it. `special` matches a special token, with any whitespace before it.
    """

    def __init__(self, template: ChatTemplate) -> None:
        self._template = template
        spellings = sorted(filter(str.strip, template.special_tokens), key=len, reverse=True)
        self.special = re.compile(rf"\s*?(?:{'|'.join(map(re.escape, spellings)) or '(?!)'})")

    def turn_start(self, text: str, content_start: int) -> int:
        """Where the turn whose content starts here begins: at the generation prompt's end."""
        start = content_start
        if text.endswith(self._opening, 0, start):
            start -= len(self._opening)
        # Skip whitespace that the header's last token swallows, or that token would be trained on.
        stripping = self._template.stripping_tokens
        if text[start : start + 1].isspace() and text[:start].rstrip().endswith(stripping):
            return len(text) - len(text[start:].lstrip())
        return start

    @cached_property
    def prompt_opens_turn(self) -> bool:
        """Whether the generation prompt includes a reply's header, which is not trained on."""
        if self._prompt != (self._template.try_render([_QUESTION]) or ""):
            return True
        return self._last is not None and not self._last[0].removeprefix(self._prompt).strip()

    @cached_property
    def prompt_suffix(self) -> str:
        """The end of the generation prompt that earlier replies lack, such as `<think>`."""
        if self._earlier is None or not self._prompt.startswith(self._earlier[0]):
            return ""
        return self._prompt.removeprefix(self._earlier[0])

    @cached_property
    def closing(self) -> str | None:
        """What follows the text of a last reply, up to and including the first special token."""
        if self._last is None:
            return None
        return self._through_special(self._last[1]) or self._last[1].rstrip()

    @cached_property
    def earlier_closing(self) -> str:
        """What ends a reply that is not the last. It may differ from `closing`."""
        own = self._through_special(self._earlier[1]) if self._earlier else ""
        return (own if self.special.fullmatch(own) else self.closing or "").strip()

    @cached_property
    def trailer(self) -> str:
        """What follows the `closing` of a last reply, such as the next turn's header."""
        return self._last[1].rstrip().removeprefix(self.closing or "") if self._last else ""

    @cached_property
    def _opening(self) -> str:
        """What stands between the generation prompt and a reply's text, such as empty reasoning."""
        if self._last and self.prompt_opens_turn and self._last[0].startswith(self._prompt):
            return self._last[0].removeprefix(self._prompt) if self._prompt else ""
        return ""

    @cached_property
    def _prompt(self) -> str:
        """The sample question, rendered with the generation prompt."""
        return self._template.try_render([_QUESTION], prompt=True) or ""

    @cached_property
    def _last(self) -> tuple[str, str] | None:
        """The text before and after a reply that ends the conversation."""
        return _around_reply(self._template.try_render([_QUESTION, _REPLY]))

    @cached_property
    def _earlier(self) -> tuple[str, str] | None:
        """The text before and after a reply that another question follows."""
        return _around_reply(self._template.try_render([_QUESTION, _REPLY, _QUESTION]))

    def _through_special(self, text: str) -> str:
        token = self.special.search(text)
        return text[: token.end()] if token else ""


def _around_reply(text: str | None) -> tuple[str, str] | None:
    before, found, after = (text or "").partition(_REPLY["content"])
    return (before, after) if found else None
