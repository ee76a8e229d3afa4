"""Immutable settings objects that check what users pass them."""

import inspect
import types
import typing
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, fields
from functools import cache, wraps
from numbers import Integral, Real
from typing import Any, Literal, ParamSpec, TypeVar, dataclass_transform

from arrowtok.errors import ArrowtokError, did_you_mean

P = ParamSpec("P")
T = TypeVar("T")

_NUMBER_TYPES = {int: Integral, float: Real}


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def settings(cls: type[T]) -> type[T]:
    """Make `cls` a frozen dataclass whose constructor refuses unknown and ill-typed arguments.

    Fields annotated with plain classes, `Literal`s or unions of them are checked before
    `__post_init__` runs. Any other annotation is left to the class.
    """
    cls = dataclass(frozen=True)(cls)
    construct = cls.__init__
    signature = inspect.signature(construct)
    annotations = cache(lambda: _annotations(cls))  # Deferred, for forward references.

    @wraps(construct)
    def checked(self: T, *args: Any, **kwargs: Any) -> None:
        given = _bind(cls.__name__, signature, self, args, kwargs)
        for name, annotation in annotations().items():
            if name in given:
                check_value(name, given[name], annotation)
        construct(self, *args, **kwargs)

    cls.__init__ = checked  # type: ignore[assignment, method-assign]
    return cls


def strict_options(function: Callable[P, T]) -> Callable[P, T]:
    """Make a public function answer an unknown option with its nearest spelling."""
    signature = inspect.signature(function)
    owner = function.__qualname__.removesuffix(".__init__")

    @wraps(function)
    def checked(*args: P.args, **kwargs: P.kwargs) -> T:
        refuse_unknown(owner, kwargs, signature.parameters)
        return function(*args, **kwargs)

    return checked


def refuse_unknown(owner: str, given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            choices = (choice for choice in known if choice not in ("self", "cls"))
            raise ArrowtokError(f"{owner} has no option {name!r}. {did_you_mean(name, choices)}")


def check_value(name: str, value: object, annotation: Any) -> None:
    if not _fits(value, annotation):
        raise ArrowtokError(f"{name} must be {_describe(annotation)}, not {value!r:.80}.")


def check_choice(name: str, value: object, choices: Iterable[object]) -> None:
    check_value(name, value, Literal[*choices])


def check_at_least(name: str, value: float | None, least: float) -> None:
    """None passes, as an option that is not set."""
    if value is not None and value < least:
        raise ArrowtokError(f"{name} must be at least {least}, not {value}.")


def _bind(
    owner: str, signature: inspect.Signature, self: object, args: Any, kwargs: dict[str, Any]
) -> dict[str, Any]:
    refuse_unknown(owner, kwargs, signature.parameters)
    try:
        return signature.bind(self, *args, **kwargs).arguments
    except TypeError as error:
        raise ArrowtokError(f"{owner}: {error}.") from None


def _annotations(cls: Any) -> dict[str, Any]:
    hints = typing.get_type_hints(cls)
    return {each.name: hints[each.name] for each in fields(cls)}


def _fits(value: object, annotation: Any) -> bool:
    origin, members = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Union, types.UnionType):
        return any(_fits(value, member) for member in members)
    if origin is Literal:
        return any(type(value) is type(member) and value == member for member in members)
    if annotation in _NUMBER_TYPES:
        return isinstance(value, _NUMBER_TYPES[annotation]) and not isinstance(value, bool)
    if origin is None and annotation is not Any and isinstance(annotation, type):
        return isinstance(value, annotation)
    return True


def _describe(annotation: Any) -> str:
    origin, members = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Literal:
        return " or ".join(map(repr, members))
    if origin in (typing.Union, types.UnionType):
        return " or ".join(map(_describe, members))
    return "None" if annotation is types.NoneType else str(annotation.__name__)
