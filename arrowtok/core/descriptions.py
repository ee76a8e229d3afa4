"""Checks and older spellings that normalizers and decoders share."""

from collections.abc import Mapping

from arrowtok.core.component import Component, Json
from arrowtok.errors import ArrowtokError


def with_type(description: Json, type_by_key: Mapping[str, str]) -> Json:
    """The oldest files give a component no type, and leave it to be told from its keys."""
    if not isinstance(description, dict) or "type" in description:
        return description
    told = [name for key, name in type_by_key.items() if key in description]
    return {"type": told[0], **description} if told else description


def refuse_surrogates(component: Component) -> None:
    for name, value in component.__getstate__().items():
        if isinstance(value, str) and any("\ud800" <= each <= "\udfff" for each in value):
            raise ArrowtokError(f"{name} holds a lone surrogate, which UTF-8 cannot hold.")
