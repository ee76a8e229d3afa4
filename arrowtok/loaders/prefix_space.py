"""`add_prefix_space`: whether a text's first word is encoded as if a space stood before it."""

from dataclasses import replace

from arrowtok.core.component import Json
from arrowtok.core.definition import Definition
from arrowtok.errors import ArrowtokError
from arrowtok.loaders.tokenizer_json import READERS, components_to_json, members

# Pre-tokenizers that turn spaces into a marker, and those that drop them.
_MARK_SPACES = {"Metaspace", "SentencePieceStretches"}
_DROP_SPACES = {"BertPreTokenizer", "Whitespace", "WhitespaceSplit"}
# Puts a space before a text that starts with none, and changes nothing else.
_SPACER = {"type": "Metaspace", "replacement": " ", "prepend_scheme": "always", "split": False}


def with_prefix_space(definition: Definition, wanted: bool) -> Definition:
    """`definition` with the prefix space turned on or off in each component that has one."""
    described = components_to_json(definition, (role for role in READERS if role != "model"))
    if not _can_switch(described, wanted):
        raise ArrowtokError(
            f"add_prefix_space={wanted} is not supported for this tokenizer: it needs a pipeline "
            "with ByteLevel, Metaspace or a SentencePiece model, and no Prepend to contradict it."
        )
    described.pop("normalizer", None)
    splitters = [each for each in members(described.get("pre_tokenizer")) if each != _SPACER]
    if any(each["type"] == "ByteLevel" for each in splitters[1:]):
        described["pre_tokenizer"] = _spaced_before_splitting(splitters, wanted)
        switched = described.keys() - {"pre_tokenizer"}
    else:
        switched = set(described)
    for role in switched:
        for member in members(described[role]):
            _switch(role, member, wanted)
    return replace(definition, **{role: READERS[role](each) for role, each in described.items()})


def _can_switch(described: dict[str, Json], wanted: bool) -> bool:
    """Whether the pipeline can give what is `wanted`. A Prepend normalizer is always on."""
    splitters = [member["type"] for member in members(described.get("pre_tokenizer"))]
    if any(member["type"] == "Prepend" for member in members(described.get("normalizer"))):
        return wanted and not {"ByteLevel", *_MARK_SPACES}.intersection(splitters)
    return bool({"ByteLevel", *_MARK_SPACES, *_DROP_SPACES}.intersection(splitters))


def _spaced_before_splitting(splitters: list[Json], wanted: bool) -> Json:
    """The pre-tokenizer for a pipeline in which another split comes before ByteLevel.

    ByteLevel's own option would put a space before every piece there, so `_SPACER` goes first.
    """
    for member in splitters:
        if not wanted or member["type"] != "ByteLevel":
            _switch("pre_tokenizer", member, wanted)
    has_space = any(
        each.get("add_prefix_space") or each["type"] in _MARK_SPACES for each in splitters
    )
    spacer = [_SPACER] if wanted and not has_space else []
    return {"type": "Sequence", "pretokenizers": [*spacer, *splitters]}


def _switch(role: str, member: Json, wanted: bool) -> None:
    """Turn the prefix space on or off in one component's JSON form, in place."""
    match role, member["type"]:
        case _, "Metaspace" if wanted == (member["prepend_scheme"] == "never"):
            member["prepend_scheme"] = "always" if wanted else "never"
        case ("pre_tokenizer", "ByteLevel") | (_, "RobertaProcessing"):
            member["add_prefix_space"] = wanted
        case "post_processor", "ByteLevel" if wanted and member["trim_offsets"]:
            # Otherwise trimming the added space would take a real character off the offsets.
            member["add_prefix_space"] = True
        case _, "SentencePieceStretches":
            member["normalizer"]["add_dummy_prefix"] = wanted
        case "decoder", "SentencePiece":
            member["add_dummy_prefix"] = wanted
