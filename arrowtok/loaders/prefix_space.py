"""`add_prefix_space`: whether a text's first word is encoded as if a space stood before it."""

from dataclasses import replace
from typing import Any

from arrowtok import decoders, normalizers, pre_tokenizers, processors
from arrowtok.components.component import Json
from arrowtok.components.definition import Definition
from arrowtok.errors import ArrowtokError

_READERS: dict[str, Any] = {
    "pre_tokenizer": pre_tokenizers._from_json,
    "post_processor": processors._from_json,
    "decoder": decoders._from_json,
}
_DROP_SPACES = {"BertPreTokenizer", "Whitespace", "WhitespaceSplit"}


def with_prefix_space(definition: Definition, wanted: bool) -> Definition:
    components = {role: getattr(definition, role) for role in _READERS}
    described = {role: each._to_json() for role, each in components.items() if each is not None}
    splitters = _members(described.get("pre_tokenizer"))
    _require_switch(splitters, definition.normalizer, wanted)
    for role, description in described.items():
        for member in _members(description):
            if member["type"] == "Metaspace":
                if wanted == (member["prepend_scheme"] == "never"):
                    member["prepend_scheme"] = "always" if wanted else "never"
            elif member["type"] == (
                "ByteLevel" if role == "pre_tokenizer" else "RobertaProcessing"
            ):
                member["add_prefix_space"] = wanted
    return replace(definition, **{role: _READERS[role](each) for role, each in described.items()})


def _require_switch(splitters: list[Json], normalizer: Any, wanted: bool) -> None:
    kinds = [member["type"] for member in splitters]
    steps = _members(None if normalizer is None else normalizer._to_json())
    if any(step["type"] == normalizers.Prepend.__name__ for step in steps):
        possible = wanted and not {"ByteLevel", "Metaspace"} & set(kinds)
    elif "ByteLevel" in kinds:
        # After another split, it would put a space before every piece.
        possible = not wanted or kinds[0] == "ByteLevel"
    else:
        possible = "Metaspace" in kinds or bool(_DROP_SPACES & set(kinds))
    if not possible:
        raise ArrowtokError(
            f"add_prefix_space={wanted} is not supported for this tokenizer: it needs a pipeline "
            "that starts with ByteLevel or uses Metaspace."
        )


def _members(description: Json | None) -> list[Json]:
    if description is None:
        return []
    if description["type"] != "Sequence":
        return [description]
    (nested,) = (value for value in description.values() if isinstance(value, list))
    return [member for each in nested for member in _members(each)]
