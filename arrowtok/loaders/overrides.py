"""Keywords of `from_pretrained` that take the place of what a tokenizer's files say."""

from collections.abc import Collection, Mapping
from dataclasses import fields, replace
from typing import Any

from arrowtok import normalizers
from arrowtok.core.added_token import AddedToken
from arrowtok.core.component import Json
from arrowtok.core.definition import Definition, Side
from arrowtok.errors import ArrowtokError
from arrowtok.loaders.config import EXTRAS, ROLES, read_limit
from arrowtok.loaders.templates import with_ends_switched
from arrowtok.settings import check_value

# What any tokenizer takes, named as in tokenizer_config.json.
_COMMON = {
    **dict.fromkeys(ROLES, Any),
    "additional_special_tokens": list | tuple,
    "extra_special_tokens": list | tuple | Mapping,
    **dict.fromkeys(("padding_side", "truncation_side"), Side),
    **dict.fromkeys(("add_bos_token", "add_eos_token", "clean_up_tokenization_spaces"), bool),
    "model_max_length": float,
    "model_input_names": list | tuple,
    "chat_template": str | Mapping,
}
# BERT's own keywords, and the fields of its normalizer that they set.
BERT_FIELDS = {
    "do_lower_case": "lowercase",
    "strip_accents": "strip_accents",
    "tokenize_chinese_chars": "handle_chinese_chars",
}
_OF_FAMILIES = {
    **dict.fromkeys((*BERT_FIELDS, "normalize", "legacy"), bool),
    **dict.fromkeys(("word_delimiter_token", "target_lang"), str),
}
KEYWORDS = _COMMON | _OF_FAMILIES


def read_overrides(given: Mapping[str, Any]) -> Json:
    """Keywords as entries of a tokenizer_config.json. None unsets a role, and is else not given."""
    overrides = {key: value for key, value in given.items() if value is not None or key in ROLES}
    for key, value in overrides.items():
        check_value(key, value, KEYWORDS[key])
        if key in ROLES and value is not None:
            overrides[key] = _token_entry(key, value)
        elif key in EXTRAS and isinstance(value, Mapping):
            overrides[key] = {role: _token_entry(role, each) for role, each in value.items()}
        elif key in EXTRAS:
            overrides[key] = [_token_entry(f"Each of {key}", each) for each in value]
    read_limit(overrides.get("model_max_length"))
    return overrides


def with_pipeline_overrides(
    definition: Definition, overrides: Json, family: str = "", applied: Collection[str] = ()
) -> Definition:
    """`definition` with those overrides that change components. One that fits none is an error.

    `applied` are the keywords that its loader has followed already.
    """
    left = {key: overrides[key] for key in _OF_FAMILIES if key in overrides and key not in applied}
    if isinstance(definition.normalizer, normalizers.BertNormalizer):
        changes = {field: left.pop(key) for key, field in BERT_FIELDS.items() if key in left}
        definition = replace(definition, normalizer=replace(definition.normalizer, **changes))
    if family == "speecht5" and "normalize" in left:
        numbers = normalizers.EnglishNumbers() if left.pop("normalize") else None
        definition = replace(definition, normalizer=numbers)
    for key in left:
        raise ArrowtokError(f"{key} is not supported for this tokenizer: no part of it has that.")
    return with_ends_switched(definition, overrides)


def _token_entry(name: str, token: Any) -> str | Json:
    """A spelling, or an AddedToken of arrowtok or of tokenizers, as a config file holds it."""
    if hasattr(token, "single_word"):
        return {each.name: getattr(token, each.name) for each in fields(AddedToken)}
    if not isinstance(token, str) or not token:
        raise ArrowtokError(f"{name} must be a token's text or an AddedToken, not {token!r:.80}.")
    return token
