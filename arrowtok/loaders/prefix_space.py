"""`add_prefix_space`: whether a text's first word is encoded as if a space stood before it."""

from dataclasses import replace

from arrowtok.components.component import Json
from arrowtok.components.definition import Definition
from arrowtok.errors import ArrowtokError
from arrowtok.loaders.tokenizer_json import READERS

_MARK_SPACES = {"Metaspace", "SentencePieceStretches"}
_DROP_SPACES = {"BertPreTokenizer", "Whitespace", "WhitespaceSplit"}


def with_prefix_space(definition: Definition, wanted: bool) -> Definition:
    components = {role: getattr(definition, role) for role in READERS if role != "model"}
    described = {role: each._to_json() for role, each in components.items() if each is not None}
    if not _can_switch(described, wanted):
        raise ArrowtokError(
            f"add_prefix_space={wanted} is not supported for this tokenizer: it needs a pipeline "
            "that starts with ByteLevel, or uses Metaspace or a SentencePiece model."
        )
    described.pop("normalizer", None)
    for role, description in described.items():
        for member in _members(description):
            _switch(role, member, wanted)
    return replace(definition, **{role: READERS[role](each) for role, each in described.items()})


def _can_switch(described: dict[str, Json], wanted: bool) -> bool:
    splitters = [member["type"] for member in _members(described.get("pre_tokenizer"))]
    if any(member["type"] == "Prepend" for member in _members(described.get("normalizer"))):
        return wanted and not {"ByteLevel", *_MARK_SPACES}.intersection(splitters)
    if "ByteLevel" in splitters:
        # After another split, it would put a space before every piece.
        return not wanted or splitters.index("ByteLevel") == 0
    return bool((_MARK_SPACES | _DROP_SPACES).intersection(splitters))


def _switch(role: str, member: Json, wanted: bool) -> None:
    match role, member["type"]:
        case _, "Metaspace" if wanted == (member["prepend_scheme"] == "never"):
            member["prepend_scheme"] = "always" if wanted else "never"
        case ("pre_tokenizer", "ByteLevel") | (_, "RobertaProcessing"):
            member["add_prefix_space"] = wanted
        case _, "SentencePieceStretches":
            member["normalizer"]["add_dummy_prefix"] = wanted
        case "decoder", "SentencePiece":
            member["add_dummy_prefix"] = wanted


def _members(description: Json | None) -> list[Json]:
    if description is None:
        return []
    if description["type"] != "Sequence":
        return [description]
    (nested,) = (value for value in description.values() if isinstance(value, list))
    return [member for each in nested for member in _members(each)]
