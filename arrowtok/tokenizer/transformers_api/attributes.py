"""A tokenizer's components and settings, as attributes."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from arrowtok.core.definition import Definition, Side
from arrowtok.core.roles import Decoder, Model, Normalizer, PostProcessor, PreTokenizer
from arrowtok.errors import ArrowtokError
from arrowtok.loaders.config import lone_template, read_chat_templates, read_input_names, read_limit
from arrowtok.loaders.files import FilePath
from arrowtok.settings import check_value
from arrowtok.tokenizer.transformers_api.holder import Holder, Setting
from arrowtok.tokenizer.transformers_api.roles import role_changes

_UNLIMITED = int(1e30)  # transformers' value, which scripts compare and take minimums with.


class _Role(Setting[str | None]):
    """An attribute such as `pad_token`: the token that has a role."""

    def read(self, definition: Definition) -> str | None:
        return definition.special_tokens.get(self.name)

    def changes(self, definition: Definition, value: object) -> dict[str, Any]:
        spelling = getattr(value, "content", value)
        check_value(self.name, spelling, str | None)
        if spelling is not None and spelling not in definition.vocabulary:
            raise ArrowtokError(
                f"{spelling!r} is not in the vocabulary. To add it, call "
                f"add_special_tokens({{{self.name!r}: {spelling!r}}})."
            )
        return role_changes(definition, self.name, spelling)


class _RoleId(Setting[int | None]):
    """An attribute such as `pad_token_id`: the id of the token that has a role."""

    def read(self, definition: Definition) -> int | None:
        return definition.special_id(self.name.removesuffix("_id"))

    def changes(self, definition: Definition, value: int | None) -> dict[str, Any]:
        if value is not None and value not in definition.spellings:
            raise ArrowtokError(f"{self.name} cannot be {value}: no token has that id.")
        spelling = None if value is None else definition.spellings[value]
        return role_changes(definition, self.name.removesuffix("_id"), spelling)


def _role(purpose: str) -> tuple[_Role, _RoleId]:
    """The two attributes of a role: its token, and that token's id."""
    doc = f"token that {purpose}, or None. It can be set to any in the vocabulary."
    return _Role(Any, f"The {doc}"), _RoleId(int | None, f"The id of the {doc}")


class Attributes(Holder):
    """The mixin for a tokenizer's components, settings and special tokens."""

    __slots__ = ()

    normalizer = Setting[Normalizer | None](Normalizer | None, "Rewrites the text first.")
    pre_tokenizer = Setting[PreTokenizer | None](PreTokenizer | None, "Splits text into words.")
    post_processor = Setting[PostProcessor | None](PostProcessor | None, "Adds special tokens.")
    decoder = Setting[Decoder | None](Decoder | None, "Joins tokens back into text.")

    padding_side = Setting[Side](Side, "Where padding goes: 'right' or 'left'.")
    truncation_side = Setting[Side](Side, "Which end of a long row is cut: 'right' or 'left'.")
    clean_up_tokenization_spaces = Setting[bool](bool, "Whether `decode` tidies spaces by default.")

    bos_token, bos_token_id = _role("starts a text")
    eos_token, eos_token_id = _role("ends a text")
    unk_token, unk_token_id = _role("stands for unknown text")
    sep_token, sep_token_id = _role("separates two texts")
    pad_token, pad_token_id = _role("pads short rows")
    cls_token, cls_token_id = _role("starts a classifier's input")
    mask_token, mask_token_id = _role("hides a token from a masked language model")

    is_fast = True  # Scripts check this before they ask for offsets or word ids.

    @property
    def name_or_path(self) -> str:
        """What it was loaded from, or "". It is no part of equality, and a pickle leaves it out."""
        return getattr(self, "_name", "")

    @name_or_path.setter
    def name_or_path(self, name: FilePath) -> None:
        check_value("name_or_path", name, str | os.PathLike)
        self._name = os.fspath(name)

    @property
    def model(self) -> Model:
        """Turns words into ids. Unlike the other components, it cannot be assigned."""
        return self._definition.model

    @property
    def model_max_length(self) -> int:
        """The length that `truncation=True` cuts to. As in transformers, 1e30 means no limit."""
        return self._definition.model_max_length or _UNLIMITED

    @model_max_length.setter
    def model_max_length(self, limit: int | None) -> None:
        self._change(model_max_length=read_limit(limit))

    @property
    def model_input_names(self) -> list[str]:
        """The columns that encoding returns by default. Assign a new list to change them."""
        return list(self._definition.model_input_names)

    @model_input_names.setter
    def model_input_names(self, names: Sequence[str]) -> None:
        self._change(model_input_names=read_input_names(names))

    @property
    def chat_template(self) -> str | dict[str, str] | None:
        """The chat template's Jinja source, a dict of several by name, or None."""
        templates = dict(self._definition.chat_templates)
        return lone_template(templates) or templates or None

    @chat_template.setter
    def chat_template(self, source: str | Mapping[str, str] | None) -> None:
        self._change(chat_templates=read_chat_templates(source))
