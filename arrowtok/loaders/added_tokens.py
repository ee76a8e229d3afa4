"""Giving ids to added tokens."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from arrowtok.core.added_token import AddedToken
from arrowtok.core.component import Json
from arrowtok.core.definition import Definition


def added_spellings(definition: Definition) -> set[str]:
    return {token.content for token in definition.added_tokens.values()}


def as_special(token: str | AddedToken) -> AddedToken:
    """A special token from a spelling, or from a token whose other flags are kept."""
    if isinstance(token, str):
        return AddedToken(token, special=True)
    return replace(token, special=True)


def number_tokens(
    tokens: Iterable[AddedToken], vocabulary: Mapping[str, int], next_id: int
) -> dict[int, AddedToken]:
    """Give each token an id: its own in `vocabulary`, or else the next from `next_id` up.

    Of tokens with the same spelling, the last wins.
    """
    numbered = {}
    for token in {token.content: token for token in tokens}.values():
        id = vocabulary.get(token.content)
        if id is None:
            id, next_id = next_id, next_id + 1
        numbered[id] = token
    return numbered


def with_tokens(definition: Definition, tokens: Iterable[AddedToken]) -> Definition:
    """`definition` with `tokens` added. New spellings come after the largest id in use."""
    vocabulary = definition.vocabulary
    numbered = number_tokens(tokens, vocabulary, max(vocabulary.values(), default=-1) + 1)
    return replace(definition, added_tokens={**definition.added_tokens, **numbered})


def with_special_tokens(definition: Definition, roles: Mapping[str, str]) -> Definition:
    """`definition` with these spellings by role, each of them a special added token."""
    definition = with_tokens(definition, map(as_special, roles.values()))
    return replace(definition, special_tokens=dict(roles))


def token_from_json(description: Json) -> AddedToken:
    return AddedToken(**{key: description[key] for key in description.keys() - {"id", "__type"}})
