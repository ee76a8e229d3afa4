"""Converting from and to objects of tokenizers and transformers, which are imported on use."""

import json
from dataclasses import replace
from typing import Any

from arrowtok.core.definition import Definition
from arrowtok.errors import ArrowtokError
from arrowtok.loaders import tokenizer_json
from arrowtok.loaders.config import lone_template, read_chat_templates, read_limit, to_config
from arrowtok.loaders.exporting import export, portable_roles
from arrowtok.loaders.files import reading
from arrowtok.loaders.pretrained import from_json_alone


def library_of(thing: object) -> str | None:
    """Which of transformers and tokenizers an object's class comes from, if either."""
    packages = {cls.__module__.partition(".")[0] for cls in type(thing).__mro__}
    return next((name for name in ("transformers", "tokenizers") if name in packages), None)


def from_tokenizers(tokenizer: Any) -> Definition:
    with reading(type(tokenizer).__name__):
        _refuse_splitting(getattr(tokenizer, "encode_special_tokens", False))
        return from_json_alone(_pipeline(tokenizer))


def from_transformers(tokenizer: Any) -> Definition:
    """The definition of a transformers tokenizer that has a tokenizers backend.

    The backend's padding and truncation are dropped, since they are only its last call's.
    """
    with reading(type(tokenizer).__name__):
        _refuse_splitting(tokenizer.split_special_tokens)
        pipeline = _pipeline(tokenizer.backend_tokenizer)
        named = tokenizer.special_tokens_map.items()
        return replace(
            pipeline,
            truncation=None,
            padding=None,
            special_tokens={role: token for role, token in named if token in pipeline.vocabulary},
            model_max_length=read_limit(tokenizer.model_max_length),
            padding_side=tokenizer.padding_side,
            truncation_side=tokenizer.truncation_side,
            model_input_names=tuple(tokenizer.model_input_names),
            clean_up_tokenization_spaces=bool(tokenizer.clean_up_tokenization_spaces),
            chat_templates=read_chat_templates(tokenizer.chat_template),
        )


def to_transformers(definition: Definition) -> Any:
    try:
        import tokenizers
        import transformers
    except ImportError:
        raise ArrowtokError(
            "to_transformers needs transformers: pip install transformers"
        ) from None
    backend = tokenizers.Tokenizer.from_str(json.dumps(export(definition)))
    config = to_config(definition, portable_roles(definition))
    del config["tokenizer_class"]
    templates = dict(definition.chat_templates)
    config["chat_template"] = lone_template(templates) or templates or None
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=backend, **config)
    for role, spelling in definition.special_tokens.items():
        setattr(tokenizer, role, spelling)  # Unlike the constructor, this adds no token.
    return tokenizer


def _pipeline(backend: Any) -> Definition:
    return from_backend_json(backend_json(backend))


def backend_json(backend: Any) -> str:
    """The tokenizer.json of a `tokenizers.Tokenizer`."""
    try:
        return str(backend.to_str())
    except Exception as error:  # tokenizers raises nothing narrower.
        raise ArrowtokError(f"It has no JSON form: {error}") from None


def from_backend_json(text: str) -> Definition:
    description = json.loads(text)
    if description["model"]["type"] == "Unigram":
        description["model"]["exact_scores"] = True  # They are the scores it runs with.
    return tokenizer_json.from_json(description, keep_ids=True)


def _refuse_splitting(splits: bool) -> None:
    if splits:
        raise ArrowtokError(
            "It is set to split special tokens. Turn that off there, and pass "
            "split_special_tokens=True when encoding."
        )
