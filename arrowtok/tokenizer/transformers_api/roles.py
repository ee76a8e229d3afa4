"""Giving a role, such as "eos_token", to another token."""

from dataclasses import replace
from typing import Any

from arrowtok import processors
from arrowtok.core.component import to_json
from arrowtok.core.definition import Definition
from arrowtok.models import SentencePiece
from arrowtok.processors import TemplateProcessing


def role_changes(definition: Definition, role: str, spelling: Any) -> dict[str, Any]:
    """The fields of `definition` to replace to give `role` to `spelling`, or to none if None.

    As in transformers, a template from tokenizer.json keeps its tokens. transformers' SentencePiece
    classes look roles up on each call, so with such a model the new token also takes the old one's
    place in the template.
    """
    named = {**definition.special_tokens, role: spelling}
    roles = {role: token for role, token in named.items() if token is not None}
    old = definition.special_tokens.get(role)
    is_replaced = old is not None and spelling is not None and old not in roles.values()
    if is_replaced and isinstance(definition.model, SentencePiece):
        return {"special_tokens": roles, **_token_replaced(definition, old, spelling)}
    return {"special_tokens": roles}


def _token_replaced(definition: Definition, old: str | None, new: str) -> dict[str, Any]:
    """The fields to replace so that the template uses `new`, and `old` is no longer special."""
    processor = definition.post_processor
    if isinstance(processor, TemplateProcessing):
        description = to_json(processor)
        for group in description["special_tokens"].values():
            if group["tokens"] == [old]:
                group |= {"tokens": [new], "ids": [definition.vocabulary[new]]}
        processor = processors.from_json(description)
    added = {
        id: replace(token, special=False) if token.content == old else token
        for id, token in definition.added_tokens.items()
    }
    return {"post_processor": processor, "added_tokens": added}
