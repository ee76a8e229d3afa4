"""The post-processor whose layout is spelled out."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY
from typing import Any, NamedTuple, Self

from arrowtok.core.component import Json
from arrowtok.core.template import Slot, Special, Template
from arrowtok.errors import ArrowtokError
from arrowtok.processors.base import Processor, spelling_and_id, texts_of, with_type
from arrowtok.settings import refuse_unknown, settings

_MAX_TYPE_ID = 127  # Type ids are int8.
_TEXT = re.compile(r"\$(?:([AaBb])|(\d+))?")


class _Item(NamedTuple):
    """One word of a template: a text ("A" or "B"), or the name of a `_Group`."""

    kind: str  # "Sequence" or "SpecialToken", as in tokenizer.json
    name: str
    type_id: int


class _Group(NamedTuple):
    """The tokens that one name in a template stands for."""

    name: str
    ids: tuple[int, ...]
    tokens: tuple[str, ...]


@settings
class TemplateProcessing(Processor):
    """Adds special tokens by a template such as `"[CLS] $A [SEP] $B:1 [SEP]:1"`.

    `$A` and `$B` are the texts, and a number after a colon is a type id.

    Args:
        single, pair: The templates for one text and for two, as strings or lists of items.
        special_tokens: The ids of the other names in the templates. Each is like `("[CLS]", 101)`
            or, for a name that stands for several, `{"id": name, "ids": [...], "tokens": [...]}`.

    Example:
        >>> end = processors.TemplateProcessing(single="$A </s>", special_tokens=[("</s>", 2)])
        >>> end([[7, 8]]).to_pylist()
        [[7, 8, 2]]
    """

    _: KW_ONLY
    single: str | Iterable[Any] = "$A"
    pair: str | Iterable[Any] = "$A $B:1"
    special_tokens: Iterable[Any] = ()

    def __post_init__(self) -> None:
        groups = {group.name: group for group in map(_group, self.special_tokens)}
        object.__setattr__(self, "special_tokens", tuple(sorted(groups.values())))
        for name, texts in (("single", {"A"}), ("pair", {"A", "B"})):
            written = getattr(self, name)
            items = tuple(map(_item, written.split() if isinstance(written, str) else written))
            _check(name, items, texts, groups)
            object.__setattr__(self, name, items)

    def _wrap(self, inner: Template) -> Template:
        texts = texts_of(inner)
        items: Any = self.single if len(texts) == 1 else self.pair
        return tuple(part for item in items for part in self._expand(item, texts))

    def _expand(self, item: _Item, texts: list[Template]) -> Iterator[Special | Slot]:
        if item.kind == "Sequence":
            yield from with_type(texts["AB".index(item.name)], item.type_id)
            return
        group = next(group for group in self.special_tokens if group.name == item.name)
        for id, spelling in zip(group.ids, group.tokens, strict=True):
            yield Special(id, item.type_id, spelling)

    def _to_json(self) -> Json:
        def written(items: Any) -> list[Json]:
            return [{kind: {"id": name, "type_id": type_id}} for kind, name, type_id in items]

        return {
            "type": "TemplateProcessing",
            "single": written(self.single),
            "pair": written(self.pair),
            "special_tokens": {
                name: {"id": name, "ids": list(ids), "tokens": list(tokens)}
                for name, ids, tokens in self.special_tokens
            },
        }

    @classmethod
    def _from_json(cls, options: Json) -> Self:
        groups = options.get("special_tokens", {})
        listed = groups.values() if isinstance(groups, dict) else [groups]
        return cls(**options | {"special_tokens": listed})


def _item(written: Any) -> _Item:
    match written:
        case _Item():
            return written
        case {"Sequence": {"id": "A" | "B" as name, "type_id": int(type_id)}}:
            return _Item("Sequence", name, type_id)
        case {"SpecialToken": {"id": str(name), "type_id": int(type_id)}}:
            return _Item("SpecialToken", name, type_id)
        case str() if parts := re.fullmatch(r"([^:]+)(?::(\d+))?", written):
            if text := _TEXT.fullmatch(parts[1]):
                return _Item("Sequence", (text[1] or "A").upper(), int(parts[2] or text[2] or 0))
            return _Item("SpecialToken", parts[1], int(parts[2] or 0))
    raise ArrowtokError(f"{written!r:.80} is not an item of a template, such as '$A' or '[SEP]:1'.")


def _group(written: Any) -> _Group:
    match written:
        case _Group():
            return written
        case {"id": str(name), "ids": [*ids], "tokens": [*tokens]} if len(ids) == len(tokens):
            refuse_unknown("A template's special token", written, ("id", "ids", "tokens"))
            for token in zip(tokens, ids, strict=True):
                spelling_and_id(name, token)
            return _Group(name, tuple(ids), tuple(tokens))
    spelling, id = spelling_and_id("A template's special token", written)
    return _Group(spelling, (id,), (spelling,))


def _check(role: str, items: tuple[_Item, ...], texts: set[str], groups: dict[str, _Group]) -> None:
    if {item.name for item in items if item.kind == "Sequence"} != texts:
        wanted = " and ".join(f"${text}" for text in sorted(texts))
        raise ArrowtokError(f"The {role} template must use {wanted}, and no other text.")
    for kind, name, type_id in items:
        if kind == "SpecialToken" and name not in groups:
            raise ArrowtokError(f"The {role} template uses {name!r}, which special_tokens lacks.")
        if not 0 <= type_id <= _MAX_TYPE_ID:
            raise ArrowtokError(f"Type id {type_id} is not supported: the most is {_MAX_TYPE_ID}.")
