"""What a step is, for manifests and caches: the same in every process until the step changes.

Released folders and stream states hold these digests, so no value may come to hash otherwise.
"""

import hashlib
import inspect
import json
import re
import sys
import textwrap
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MethodDescriptorType, MethodType, ModuleType
from typing import Any

from arrowtok.errors import ArrowtokError, ArrowtokWarning
from arrowtok.moved import released_path
from arrowtok.steps.protocol import Step, as_given

_PLAIN = (type(None), bool, int, float, complex, str, bytes, range, PurePath)
# Installed by pip, the first release knew a component that ran as a step by the source of its
# module too. These are the digests of those sources.
_RELEASED_SOURCES = Path(__file__).with_name("released_sources.json")


@dataclass
class _Notes:
    """How a step is being hashed, and what was met on the way."""

    # The first release took some compiled classes for the user's, and so missed their values.
    as_released: bool = False
    # The types of the values that cannot be pickled, and so count by their type alone.
    unhashed: list[str] = field(default_factory=list)


class Description:
    """A list of steps as JSON values, taken before running can change what they hold."""

    def __init__(self, steps: Sequence[Step]) -> None:
        self._given = [as_given(step) for step in steps]
        self._notes = [_Notes() for _ in steps]
        self.steps = list(map(_describe, self._given, self._notes))

    def matches(self, is_recorded: Callable[[list[dict[str, Any]]], bool]) -> bool:
        """Whether `steps` is what was recorded, as we spell it or as the first release did."""
        if is_recorded(self.steps):
            return True
        released = [_describe(step, _Notes(as_released=True)) for step in self._given]
        sources = json.loads(_RELEASED_SOURCES.read_bytes())
        modules = (type(unwrapped(step)).__module__ for step in self._given)
        installed = [
            own | {"source": _combined("list", [own["source"], sources[module]])}
            if module in sources
            else own
            for own, module in zip(released, modules, strict=True)
        ]
        return is_recorded(released) or is_recorded(installed)

    def corrected_since(self, is_recorded: Callable[[list[dict[str, Any]]], bool]) -> str:
        """The steps whose earlier behaviour is all that a record differs in, by name, or ""."""

        def is_recorded_then(steps: list[dict[str, Any]]) -> bool:
            return is_recorded(
                [each | {"behaviour": 1} if "behaviour" in each else each for each in steps]
            )

        names = [step["type"] for step in self.steps if step.get("behaviour", 1) != 1]
        return " and ".join(names) if names and self.matches(is_recorded_then) else ""

    def warn_of_unhashed(self) -> None:
        for index, notes in enumerate(self._notes):
            if types := notes.unhashed:
                warnings.warn(
                    f"A value of type {types[0]} in {step_title(index, self._given[index])} cannot "
                    "be pickled, so a change in it goes unnoticed: a cache, folder or state from "
                    "before is taken for current. Make the value inside the step, or subclass "
                    "arrowtok.Step and define describe().",
                    ArrowtokWarning,
                    stacklevel=2,
                )


def step_title(index: int, step: Any) -> str:
    """How messages name the step at a position."""
    return f"step {index + 1} ({step_name(step)})"


def unwrapped(step: Any) -> Any:
    """The function behind any `functools.partial`."""
    return unwrapped(step.func) if isinstance(step, partial) else step


def digest_value(value: Any, notes: _Notes | None = None, within: tuple[int, ...] = ()) -> str:
    """A hash of a value. The user's own code counts by its source and by the values it uses."""
    if id(value) in within:
        return "itself"
    notes = notes or _Notes()
    if isinstance(value, _PLAIN):
        parts = [repr(value)]
    elif (contents := _contents(value, notes)) is None:
        parts = [_library_digest(value, notes)]
    else:
        parts = [digest_value(each, notes, (*within, id(value))) for each in contents]
        if isinstance(value, set | frozenset):
            parts.sort()
    return _combined(type(value).__name__, parts)


def _combined(kind: str, parts: list[str]) -> str:
    return hashlib.sha256(ascii([kind, parts]).encode()).hexdigest()[:32]


def step_name(step: Any) -> str:
    given = unwrapped(as_given(step))
    return str(getattr(given, "__qualname__", type(given).__qualname__))


def _describe(step: Any, notes: _Notes) -> dict[str, Any]:
    if (own := _own_description(step)) is not None:
        try:
            return dict(json.loads(json.dumps({"type": step_name(step), **own})))  # As read back.
        except (TypeError, ValueError) as error:
            raise ArrowtokError(
                f"{step_name(step)}.describe() must give a dict of JSON: {error}."
            ) from None
    # A step is the user's code even if pip installed it, so then its whole module counts.
    module = inspect.getmodule(unwrapped(step))
    name = module.__name__ if module else "arrowtok"
    whole = _is_installed(name) and name.partition(".")[0] != "arrowtok"
    source = digest_value([step, _source(module)] if whole else step, notes)
    return {"type": "function", "name": step_name(step), "source": source}


def _own_description(value: Any) -> dict[str, Any] | None:
    return value.describe() if isinstance(value, Step) else None


def _contents(value: Any, notes: _Notes) -> list[Any] | None:
    """What a value is made of, or None for an object of some library."""
    if isinstance(value, list | tuple | set | frozenset):
        return list(value)
    if isinstance(value, dict):
        return [*value, *value.values()]
    if (described := _own_description(value)) is not None:
        return [described]
    if isinstance(value, re.Pattern):
        return [value.pattern, value.flags]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, ModuleType):
        return [value.__name__, None if is_library(value.__name__) else _source(value)]
    if isinstance(value, FunctionType):
        return _function_contents(value)
    if isinstance(value, type):
        return _class_contents(value)
    if not is_library(type(value).__module__) and (notes.as_released or not is_extension(value)):
        with suppress(Exception):  # A class may refuse to be pickled in any way.
            return [type(value), value.__getstate__()]
    return [value.__wrapped__] if hasattr(value, "__wrapped__") else None


def _function_contents(function: FunctionType) -> list[Any]:
    closure = [_cell_value(cell) for cell in function.__closure__ or ()]
    if is_library(function.__globals__.get("__name__", "")):
        return [
            function.__module__ and released_path(function.__module__),
            function.__qualname__,
            closure,
        ]
    names = sorted(set(names_used(function.__code__)) & function.__globals__.keys())
    used = {name: function.__globals__[name] for name in names}
    # The source of a lambda is its whole line, which it may share with others.
    source = None if function.__name__ == "<lambda>" else _source(function.__code__)
    defaults = [function.__defaults__, function.__kwdefaults__]
    return [source or function.__code__, defaults, closure, used]


def _class_contents(cls: type) -> list[Any]:
    if is_library(cls.__module__):
        return [released_path(cls.__module__), cls.__qualname__]
    members = {
        name: member
        for name, member in vars(cls).items()
        if isinstance(member, FunctionType) or not name.startswith(("__", "_abc_"))
    }
    return [cls.__qualname__, cls.__bases__, members]


def _cell_value(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # The variable is not assigned yet.
        return None


def names_used(code: CodeType) -> Iterator[str]:
    """The global and attribute names in a function, and in the functions inside it."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from names_used(constant)


def _source(thing: Any) -> str | None:
    try:
        return textwrap.dedent(inspect.getsource(thing))
    except (OSError, TypeError):
        return None


def is_library(module: str) -> bool:
    """Whether a module is Python's, arrowtok's or pip's, and so not the user's own code."""
    package = module.partition(".")[0]
    return package in {*sys.stdlib_module_names, "arrowtok"} or _is_installed(module)


def is_extension(value: Any) -> bool:
    """Whether a value's class is compiled. Some, such as `regex`'s, name no module that exists."""
    members = vars(type(value)).values() if not isinstance(value, type | ModuleType) else ()
    return any(isinstance(member, MethodDescriptorType) for member in members)


def _is_installed(module: str) -> bool:
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return module != "__main__" and bool({"site-packages", "dist-packages"} & {*Path(file).parts})


def _library_digest(value: Any, notes: _Notes) -> str:
    from datasets.fingerprint import Hasher

    try:
        return str(Hasher.hash(value))
    except Exception:  # Pickling a connection can raise anything.
        notes.unhashed.append(type(value).__qualname__)
        return type(value).__qualname__
