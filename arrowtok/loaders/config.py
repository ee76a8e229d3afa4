"""tokenizer_config.json and its companions: what transformers keeps beside the pipeline."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from arrowtok.core.added_token import AddedToken
from arrowtok.core.component import Json
from arrowtok.core.definition import Definition, Side
from arrowtok.core.roles import vocabulary_of
from arrowtok.errors import ArrowtokError
from arrowtok.loaders.added_tokens import added_spellings, token_from_json, with_tokens
from arrowtok.loaders.class_defaults import BY_CLASS, ClassDefaults
from arrowtok.loaders.files import read_text
from arrowtok.loaders.folder import TEMPLATE_FOLDER, TokenizerFolder
from arrowtok.settings import check_at_least, check_value

ROLES = ("bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token")
EXTRAS = ("extra_special_tokens", "additional_special_tokens")
TEMPLATE_FILE = "chat_template.jinja"
_NO_LIMIT = 10**20  # transformers writes a larger number where it means none.


def read_config(folder: TokenizerFolder) -> Json:
    """What all of a folder's files say, in the form of a full tokenizer_config.json."""
    config = dict(folder.config)
    if "added_tokens_decoder" not in config:  # Folders from before that key use two more files.
        config |= folder.json("special_tokens_map.json")
        special = {token.content for token in _special_tokens(config)}
        config["added_tokens_decoder"] = {
            id: {"content": content, "special": content in special}
            for content, id in folder.json("added_tokens.json").items()
        }
    if templates := _template_files(folder):
        config["chat_template"] = templates
    return config


def defaults_of(folder: TokenizerFolder) -> ClassDefaults:
    """The defaults of the folder's class in transformers. An unknown class has none."""
    return BY_CLASS.get(folder.tokenizer_class, ClassDefaults())


def configured(definition: Definition, config: Json, defaults: ClassDefaults) -> Definition:
    """`definition` with the tokens and settings of `config`, or else of `defaults`.

    Added tokens that the definition has already keep their ids and flags.
    """
    if config.get("split_special_tokens"):
        raise ArrowtokError(
            "split_special_tokens is not supported in tokenizer_config.json. "
            "Remove it there, and pass split_special_tokens=True when encoding."
        )
    definition = _with_listed_tokens(definition, config.get("added_tokens_decoder") or {})
    assumed = {
        role: spelling
        for role, spelling in defaults.special_tokens.items()
        if role not in config and role not in definition.special_tokens
        if spelling in vocabulary_of(definition.model) or spelling in added_spellings(definition)
    }
    definition = _with_missing(definition, list(_special_tokens(assumed | config)))
    roles = {**_padding_role(definition), **assumed, **definition.special_tokens}
    roles |= named_roles(config)
    return replace(
        definition,
        special_tokens={role: each for role, each in roles.items() if config.get(role, each)},
        **_settings(definition, config, defaults),
    )


def with_model_roles(definition: Definition, config: Json, model_config: Json) -> Definition:
    """Fill the BOS, EOS and pad roles that nothing else mentions from the model's config.json.

    Its ids are often left at some other model's values, so only special tokens are accepted.
    """
    found = {}
    for role in ("bos_token", "eos_token", "pad_token"):
        id = model_config.get(f"{role}_id")
        token = definition.added_tokens.get(id) if isinstance(id, int) else None
        if role not in config and token and token.special:
            found[role] = token.content
    return replace(definition, special_tokens={**found, **definition.special_tokens})


def named_roles(config: Json) -> dict[str, str]:
    """The spelling that `config` gives to each role."""
    return {role: token.content for role, token in _role_tokens(config).items()}


def read_chat_templates(source: Any) -> dict[str, str]:
    """Templates by name, from one source, a mapping, or a list of {"name", "template"}."""
    if isinstance(source, list | tuple):
        source = {each["name"]: each["template"] for each in source}
    templates = dict(source) if isinstance(source, Mapping) else {"default": source}
    for template in templates.values():
        check_value("A chat template", template, str | None)
    return {name: template for name, template in templates.items() if template}


def lone_template(templates: Mapping[str, str]) -> str | None:
    """The default template if it is the only one, which transformers holds as a plain string."""
    return templates["default"] if list(templates) == ["default"] else None


def read_limit(limit: Any) -> int | None:
    """A checked `model_max_length`, or None for no limit."""
    check_value("model_max_length", limit, float | None)
    check_at_least("model_max_length", limit, 1)
    return None if limit is None or limit > _NO_LIMIT else int(limit)


def read_input_names(names: Any) -> tuple[str, ...]:
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise ArrowtokError(f"model_input_names must be a list of strings, not {names!r:.80}.")
    return tuple(names)


def to_config(definition: Definition, roles: Mapping[str, str]) -> Json:
    """The tokenizer_config.json for `definition`, less chat templates: `configured`'s inverse.

    Roles that are unset are written as null, so that no class default applies.
    """
    named = set(roles.values())
    added = [token for _, token in sorted(definition.added_tokens.items())]
    return {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "added_tokens_decoder": {},  # The pipeline has them. This overrules older files.
        **dict.fromkeys(ROLES),
        **dict(sorted(roles.items())),
        "additional_special_tokens": [
            t.content for t in added if t.special and t.content not in named
        ],
        "model_max_length": definition.model_max_length,
        "padding_side": definition.padding_side,
        "truncation_side": definition.truncation_side,
        "model_input_names": list(definition.model_input_names),
        "clean_up_tokenization_spaces": definition.clean_up_tokenization_spaces,
    }


def _settings(definition: Definition, config: Json, defaults: ClassDefaults) -> Json:
    """The `Definition` fields that `config` sets, or else stored padding or `defaults`."""
    padding, truncation = definition.padding, definition.truncation
    given = {key: value for key, value in config.items() if value is not None}
    fallbacks = {
        "padding_side": padding.side if padding else defaults.padding_side,
        "truncation_side": truncation.side if truncation else None,
        "clean_up_tokenization_spaces": None,
    }
    settings = {
        name: given.get(name, fallback or getattr(definition, name))
        for name, fallback in fallbacks.items()
    }
    for name, value in settings.items():
        check_value(name, value, Side if name.endswith("_side") else bool)
    if limit := given.get("model_max_length", given.get("max_len")):
        settings["model_max_length"] = read_limit(limit)
    if "model_input_names" in given:
        settings["model_input_names"] = read_input_names(given["model_input_names"])
    elif defaults.type_ids:
        settings["model_input_names"] = ("input_ids", "token_type_ids", "attention_mask")
    if "chat_template" in given:
        settings["chat_templates"] = read_chat_templates(given["chat_template"])
    return settings


def _template_files(folder: TokenizerFolder) -> dict[str, str]:
    """The chat templates in a folder's .jinja files, by name."""
    paths = map(PurePosixPath, folder.names)
    files = {
        p.stem: str(p) for p in paths if p.match(f"{TEMPLATE_FOLDER}/*.jinja") and len(p.parts) == 2
    }
    if TEMPLATE_FILE in folder:
        files["default"] = TEMPLATE_FILE
    texts = {name: read_text(folder.path(file)) for name, file in sorted(files.items())}
    return {name: text.replace("\r\n", "\n") for name, text in texts.items()}


def _role_tokens(config: Json) -> dict[str, AddedToken]:
    """The seven usual roles, and any that a model adds, such as "image_token"."""
    extras = config.get("extra_special_tokens")
    entries = {key: value for key, value in config.items() if key.endswith("_token")}
    entries |= extras if isinstance(extras, dict) else {}
    return {
        role: _special(value)
        for role, value in entries.items()
        if value and (role in ROLES or isinstance(value, str | dict))
    }


def _special_tokens(config: Json) -> Iterator[AddedToken]:
    """Every special token that `config` names, in the order that transformers numbers them."""
    roles = _role_tokens(config)
    yield from (roles[role] for role in dict.fromkeys((*ROLES, *roles)) if role in roles)
    for key in EXTRAS:
        if isinstance(config.get(key), list):
            yield from map(_special, config[key])


def _special(value: str | Json) -> AddedToken:
    if isinstance(value, dict):
        return token_from_json(value | {"special": True})
    check_value("A special token", value, str)
    return AddedToken(value, special=True)


def _with_missing(definition: Definition, tokens: list[AddedToken]) -> Definition:
    """`definition` with those of `tokens` that are not yet added tokens."""
    present = added_spellings(definition)
    missing = [token for token in tokens if token.content not in present]
    return with_tokens(definition, missing) if missing else definition


def _with_listed_tokens(definition: Definition, listed: Json) -> Definition:
    """`definition` with the tokens of an "added_tokens_decoder" that it lacks, in order of id."""
    entries = sorted(listed.items(), key=lambda entry: int(entry[0]))
    present = added_spellings(definition)
    missing = [entry for _, entry in entries if entry["content"] not in present]
    return _with_missing(definition, [token_from_json(each) for each in missing if each["content"]])


def _padding_role(definition: Definition) -> dict[str, str]:
    """The pad token that tokenizer.json's stored padding implies, if its id is right."""
    padding = definition.padding
    if padding and definition.id_of(padding.token) == padding.id:
        return {"pad_token": padding.token}
    return {}
