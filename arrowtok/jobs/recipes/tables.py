"""Checking the tables and lists of a recipe."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from arrowtok.core.component import Json
from arrowtok.errors import ArrowtokError
from arrowtok.settings import refuse_unknown


@contextmanager
def within(place: str) -> Iterator[None]:
    """Put `place`, a part of the recipe, before the message of any error raised inside."""
    try:
        yield
    except ArrowtokError as error:
        raise ArrowtokError(f"{place}: {error}") from None


def table_of(value: Any, keys: Collection[str] | None = None) -> Json:
    """A copy of a TOML table, which has no keys but `keys` if they are given."""
    if not isinstance(value, dict):
        raise ArrowtokError(f"It must be a table, not {value!r:.80}.")
    if keys is not None:
        refuse_unknown("It", value, keys)
    return dict(value)


def list_of(kind: type, name: str, value: Any) -> list[Any]:
    """Check that `value` is a list of `kind`. A lone string counts as a list of one."""
    values = [value] if isinstance(value, str) else value
    if not isinstance(values, list) or not all(isinstance(each, kind) for each in values):
        what = "tables, each under [[steps]]" if kind is dict else "strings"
        raise ArrowtokError(f"{name} must be a list of {what}, not {value!r:.80}.")
    return values
