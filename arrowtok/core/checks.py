"""Checks of their options that several kinds of component share."""

from arrowtok.core.component import Component
from arrowtok.errors import ArrowtokError
from arrowtok.settings import check_value


def refuse_surrogates(component: Component) -> None:
    """Refuse a component if one of its string options cannot be written as UTF-8."""
    for name, value in component.__getstate__().items():
        if isinstance(value, str) and any("\ud800" <= each <= "\udfff" for each in value):
            raise ArrowtokError(f"{name} holds a lone surrogate, which UTF-8 cannot hold.")


def require_one_character(name: str, value: str) -> None:
    if len(value) != 1 or "\ud800" <= value <= "\udfff":
        raise ArrowtokError(f"{name} must be one character, not {value!r:.80}.")


def freeze_members(sequence: Component, role: type) -> None:
    """Check that the one field of a `Sequence` lists components of `role`, and make it a tuple."""
    [(name, members)] = sequence.__getstate__().items()
    if not isinstance(members, list | tuple):
        raise ArrowtokError(f"{name} must be a list, not {members!r:.80}.")
    for each in members:
        check_value(f"Each of {name}", each, role)
    object.__setattr__(sequence, name, tuple(members))
