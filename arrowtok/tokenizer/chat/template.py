"""A tokenizer's chat template, ready to render conversations."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from jinja2 import Template

from arrowtok.core.definition import Definition
from arrowtok.errors import ArrowtokError, did_you_mean
from arrowtok.settings import check_value
from arrowtok.tokenizer.chat.limits import Meter, Runaway, meter
from arrowtok.tokenizer.chat.messages import REASONING_KEYS, Message, as_json_types
from arrowtok.tokenizer.chat.sandbox import GENERATION_MARKS, compiled

_GENERATION_TAG = re.compile(r"\{%[-+]?\s*generation\s*[-+]?%\}")
_QUOTED_WORD = re.compile(r"""['"]([\w-]+)(?=['"])""")
_SHAREGPT_KEY = re.compile(r"""(?:[\[(]\s*['"]|\w\.)from\b""")
_END_MARK = "\ufdd0end\ufdd0"


@dataclass(frozen=True)
class ChatTemplate:
    """A template's source with its variables, which include any tools and documents."""

    source: str
    variables: Mapping[str, Any]
    special_tokens: tuple[str, ...]
    # The added tokens that take the whitespace after them.
    stripping_tokens: tuple[str, ...]

    @classmethod
    def of(
        cls, definition: Definition, chat_template: str | None = None, *, has_tools: bool = False
    ) -> "ChatTemplate":
        """The tokenizer's template, or `chat_template`: Jinja source or a template's name."""
        source = choose_source(definition.chat_templates, chat_template, has_tools)
        compiled(source)  # A syntax error is raised now.
        added = (token.content for token in definition.added_tokens.values() if token.special)
        special = tuple({*added, *definition.special_tokens.values()})
        stripping = (token.content for token in definition.added_tokens.values() if token.rstrip)
        unset = {"tools": None, "documents": None, "add_generation_prompt": False}
        variables = {**unset, **definition.special_tokens}
        return cls(source, variables, special, tuple(stripping))

    @property
    def has_generation_tags(self) -> bool:
        return _has(_GENERATION_TAG, self.source)

    @property
    def reads_sharegpt(self) -> bool:
        """Whether the template looks up a message's "from"."""
        return _has(_SHAREGPT_KEY, self.source)

    @property
    def quoted_words(self) -> set[str]:
        """The single words that the template has in quotes. Its roles are among them."""
        return set(_QUOTED_WORD.findall(self.source))

    def with_variables(self, variables: Mapping[str, Any]) -> "ChatTemplate":
        """This template with more variables, such as `tools` or `enable_thinking`."""
        return replace(self, variables={**self.variables, **as_json_types(variables)})

    def render(
        self,
        messages: list[Message],
        *,
        add_generation_prompt: bool = False,
        marks: str = "",
        compiler: Callable[[str], Template] = compiled,
    ) -> str:
        """The conversation's text, with the two `marks`, if any, around `generation` blocks."""
        variables = {**self.variables, "messages": messages, GENERATION_MARKS: marks}
        if add_generation_prompt:
            variables["add_generation_prompt"] = True
        meter.set(Meter(len(messages)))
        try:
            return compiler(self.source).render(variables)
        except Runaway:
            raise
        except RecursionError:
            raise Runaway("The chat template nests too deeply: a macro or loop recurs.") from None
        except Exception as error:  # A template can raise whatever Python's operators can.
            raise ArrowtokError(f"The chat template failed: {error}") from None

    def try_render(self, messages: list[Message], *, prompt: bool = False) -> str | None:
        """`render`, or None if it fails. A template may reject an altered conversation."""
        try:
            return self.render(messages, add_generation_prompt=prompt)
        except Runaway:
            raise
        except ArrowtokError:
            return None

    def render_open(self, messages: list[Message], field: str) -> str:
        """Render up to the end of a field of the last message, for `continue_final_message`."""
        *earlier, last = messages
        if field in last:
            # The template may read the reasoning under any of its names.
            names = REASONING_KEYS if field in REASONING_KEYS else (field,)
            # A template that trims the mark's space would have trimmed the content's too.
            marked = _ended(last[field], _END_MARK + " ")
            changes = {name: marked for name in (*names, "value") if last.get(name) == last[field]}
            text = self.render([*earlier, last | changes])
            before, found, after = text.rpartition(_END_MARK)
            if found:
                return before if after.startswith(" ") else before.rstrip()
        raise ArrowtokError(
            f"The last message has no text in the chat under {field!r}, so it cannot be continued."
        )


def _ended(content: Any, mark: str) -> Any:
    """`content` with a mark after its text, which may be in a list of typed parts."""
    if not isinstance(content, list):
        return content + mark if isinstance(content, str) else content
    parts = list(content)
    texts = [at for at, part in enumerate(parts) if isinstance(part, dict) and "text" in part]
    for at in texts[-1:]:
        parts[at] = {**parts[at], "text": _ended(parts[at]["text"], mark)}
    return parts


@lru_cache(maxsize=64)
def _has(pattern: re.Pattern[str], source: str) -> bool:
    return bool(pattern.search(source))


def choose_source(templates: Mapping[str, str], chosen: str | None, has_tools: bool) -> str:
    """The source to render with: `chosen` or the template of that name, or else the usual one."""
    check_value("chat_template", chosen, str | None)
    if chosen is not None:
        if chosen not in templates and "{" not in chosen:
            raise ArrowtokError(
                f"chat_template {chosen!r:.80} is neither Jinja source nor the name of one of "
                f"the tokenizer's templates. {did_you_mean(chosen, templates)}"
            )
        return templates.get(chosen, chosen)
    name = "tool_use" if has_tools and "tool_use" in templates else "default"
    if name in templates:
        return templates[name]
    if templates:
        names = ", ".join(sorted(templates))
        raise ArrowtokError(f"The tokenizer has no default chat template. Name one of: {names}.")
    raise ArrowtokError("The tokenizer has no chat template. Pass Jinja source as chat_template.")
