"""Mistral's tekken.json: tiktoken's ranks, with a block of special tokens numbered before them."""

from base64 import b64decode

from arrowtok.core.component import Json
from arrowtok.core.definition import Definition
from arrowtok.core.regex import from_tiktoken_syntax
from arrowtok.errors import ArrowtokError
from arrowtok.loaders import rank_file
from arrowtok.loaders.class_defaults import ClassDefaults
from arrowtok.loaders.config import configured
from arrowtok.loaders.templates import with_bos_and_eos
from arrowtok.loaders.tokenizer_json import checked_int
from arrowtok.models.merge_list import BpeTables

FILE = "tekken.json"
_ROLES = {"unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>", "pad_token": "<pad>"}
# Files of these versions may list no special tokens, and then have the ones below.
_EARLY_VERSIONS = ("v1", "v2", "v3", "v7")
_EARLY_SPECIALS = (
    *("<unk>", "<s>", "</s>", "[INST]", "[/INST]", "[AVAILABLE_TOOLS]", "[/AVAILABLE_TOOLS]"),
    *("[TOOL_RESULTS]", "[/TOOL_RESULTS]", "[TOOL_CALLS]", "[IMG]", "<pad>", "[IMG_BREAK]"),
    *("[IMG_END]", "[PREFIX]", "[MIDDLE]", "[SUFFIX]", "[SYSTEM_PROMPT]", "[/SYSTEM_PROMPT]"),
    "[TOOL_CONTENT]",
)


def is_tekken(content: Json) -> bool:
    return isinstance(content.get("config"), dict) and isinstance(content.get("vocab"), list)


def take_tables(content: Json) -> BpeTables:
    """Empty the vocabulary of a parsed tekken.json, and return it with the merges it implies."""
    specials = _special_ids(content)
    size = checked_int("default_vocab_size", content["config"]["default_vocab_size"])
    # The file ranks more tokens than the model uses.
    entries = content["vocab"][: max(size - len(specials), 0)]
    if [entry["rank"] for entry in entries] != list(range(size - len(specials))):
        raise ArrowtokError(f"Its vocab does not rank {size - len(specials):,} tokens from 0 up.")
    tokens = (b64decode(entry["token_bytes"], validate=True) for entry in entries)
    ranks = rank_file.ranks_of(dict(enumerate(tokens, len(specials))))
    for spelling in specials.keys() & ranks.keys():
        raise ArrowtokError(f"{spelling!r} is both a special token and an ordinary one.")
    content["vocab"] = []
    return rank_file.implied_tables(specials | ranks, first=len(specials))


def define(
    content: Json, tables: BpeTables | None, config: Json, defaults: ClassDefaults
) -> Definition:
    """The definition in a parsed tekken.json. `config` is as in tokenizer_config.json."""
    tables, specials = tables or take_tables(content), _special_ids(content)
    pattern = from_tiktoken_syntax(content["config"]["pattern"])
    pipeline = rank_file.define(tables, pattern, specials)
    roles = {role: spelling for role, spelling in _ROLES.items() if spelling in specials}
    config = {**roles, "add_bos_token": True, **config}
    return with_bos_and_eos(configured(pipeline, config, defaults), config)


def _special_ids(content: Json) -> dict[str, int]:
    """The id of each token in the special block. Those that the file leaves out are numbered."""
    settings, listed = content["config"], content.get("special_tokens")
    if listed is not None:
        named = {entry["rank"]: entry["token_str"] for entry in listed}
    elif settings["version"] in _EARLY_VERSIONS:
        named = dict(enumerate(_EARLY_SPECIALS))
    else:
        raise ArrowtokError(f"It lists no special_tokens, which {settings['version']!r:.20} needs.")
    count = checked_int("default_num_special_tokens", settings["default_num_special_tokens"], 2**20)
    ids = {named.get(id, f"<SPECIAL_{id}>"): id for id in range(count)}
    if len(ids) < count or not named.keys() <= set(range(count)):
        raise ArrowtokError(f"Its special tokens must differ, and have ranks below {count:,}.")
    return ids
