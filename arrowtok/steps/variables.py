"""The variables of a user's step: setting them aside for a trial run, and noticing changes."""

import copy
import inspect
import sys
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from enum import Enum, EnumType
from functools import partial
from types import BuiltinMethodType, CellType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from arrowtok.core.caching import cached_property
from arrowtok.errors import ArrowtokWarning
from arrowtok.steps.identity import (
    digest_value,
    is_extension,
    is_library,
    names_used,
    step_title,
    unwrapped,
)
from arrowtok.steps.protocol import Step, as_given

Values = dict[str, Any]

# Looking for changes may take one part in this many of a job's time.
_WORK_PER_CHECK = 20
# The first checks are never skipped. A variable that is made on first use needs two.
_SURE_CHECKS = 2
# The tokenizers of these packages change their own settings as they are called.
_RESTLESS = ("tokenizers", "transformers")


class _Scope(NamedTuple):
    """Some variables that live together, such as an object's attributes or a function's globals."""

    read: Callable[[], Values]
    put: Callable[[str, Any], object]
    delete: Callable[[str], object]

    def write(self, values: Values) -> None:
        present = self.read()
        for name in present.keys() - values.keys():
            self.delete(name)
        for name, value in values.items():
            if name not in present or present[name] is not value:
                self.put(name, value)


class _Variables:
    """The scopes that a step reaches through the user's own functions, classes and objects."""

    def __init__(self, step: Step) -> None:
        self.scopes: list[_Scope] = []
        # By id, what is code, has scopes of its own, or is arrowtok's. Any other value is data.
        self.not_data: dict[int, Any] = {}
        # The data that is no container or plain value: the objects of libraries.
        self.objects: list[Any] = []
        self._package = _package(inspect.getmodule(unwrapped(as_given(step))))
        waiting, visited = [as_given(step)], {}
        while waiting:
            if id(value := waiting.pop()) not in visited:
                visited[id(value)] = value
                waiting += (
                    each for each in self._visit(value) if not isinstance(each, str | int | float)
                )

    def data(self) -> Iterator[tuple[int, str, Any]]:
        """Each variable that holds data: the number of its scope, its name and its value."""
        for number, scope in enumerate(self.scopes):
            for name, value in scope.read().items():
                if id(value) not in self.not_data and _package(type(value)) != "arrowtok":
                    yield number, name, value

    def _visit(self, value: Any) -> Iterable[Any]:
        """Note the scopes of `value`, and return what it leads to."""
        if isinstance(value, dict | list | tuple | set | frozenset | deque):
            return value.values() if isinstance(value, dict) else value
        is_code = isinstance(value, FunctionType | type | ModuleType)
        package = _package(value if is_code else type(value))
        is_own = package != "arrowtok" and (package == self._package or not is_library(package))
        is_own &= not (isinstance(value, Enum | EnumType) or is_extension(value))
        scopes, links = list(_scopes_of(value, is_own)), _links_of(value, is_own)
        if is_code or scopes or links or package == "arrowtok" or _is_console(value):
            self.not_data[id(value)] = value
        else:
            self.objects.append(value)
        self.scopes += scopes
        return [*links, *(each for scope in scopes for each in scope.read().values())]


def _is_console(value: Any) -> bool:
    return value is sys.stdout or value is sys.stderr


def _package(code: Any) -> str:
    """The top-level package that defines a module, function or class."""
    if isinstance(code, FunctionType):  # A decorator copies `__module__` from what it wraps.
        return str(code.__globals__.get("__name__", "")).partition(".")[0]
    name = code.__name__ if isinstance(code, ModuleType) else getattr(code, "__module__", "")
    return str(name).partition(".")[0]


def _links_of(value: Any, is_own: bool) -> list[Any]:
    """The code behind a value."""
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, partial | cached_property | property):
        return [value.fget if isinstance(value, property) else value.func]
    if callable(value) and not is_own and (inner := getattr(value, "__wrapped__", None)):
        return [inner]
    if isinstance(value, classmethod):
        return [value.__func__]
    return [*value.__bases__] if is_own and isinstance(value, type) else [type(value)] * is_own


def _scopes_of(value: Any, is_own: bool) -> Iterator[_Scope]:
    if isinstance(value, partial):
        yield _entries(value.keywords, list(value.keywords))
        yield _bound_arguments(value)
    elif is_own:
        yield _attributes(value)
    if is_own and isinstance(value, FunctionType):
        yield _entries(value.__globals__, set(names_used(value.__code__)))
        yield from map(_cell, value.__code__.co_freevars, value.__closure__ or ())


def _entries(holder: Values, names: Iterable[str]) -> _Scope:
    def read() -> Values:
        return {name: holder[name] for name in names if name in holder}

    return _Scope(read, holder.__setitem__, holder.__delitem__)


def _attributes(holder: Any) -> _Scope:
    def read() -> Values:
        own = dict(getattr(holder, "__dict__", {}))
        own = {name: each for name, each in own.items() if not name.startswith(("__", "_abc_"))}
        if isinstance(holder, type):
            return own | {name: vars(holder)[name] for name in vars(holder).keys() & {"__call__"}}
        slots = (name for cls in type(holder).__mro__ for name in vars(cls).get("__slots__", ()))
        more = ("__defaults__", "__kwdefaults__") if isinstance(holder, FunctionType) else slots
        return own | {name: getattr(holder, name) for name in more if hasattr(holder, name)}

    base: Any = type if isinstance(holder, type) else object  # A frozen class's own would refuse.
    return _Scope(read, partial(base.__setattr__, holder), partial(base.__delattr__, holder))


def _cell(name: str, cell: CellType) -> _Scope:
    def read() -> Values:
        with suppress(ValueError):  # The variable is not assigned yet.
            return {name: cell.cell_contents}
        return {}

    def put(_: str, value: Any) -> None:
        cell.cell_contents = value

    return _Scope(read, put, lambda _: delattr(cell, "cell_contents"))


def _bound_arguments(call: Any) -> _Scope:
    def put(_: str, arguments: Any) -> None:
        call.__setstate__((call.func, arguments, call.keywords, vars(call)))

    return _Scope(lambda: {"args": call.args}, put, lambda _: None)


class StandIns:
    """Copies of the steps' variables, on which they can run without keeping a trace of it.

    What cannot be copied, such as a lock or a connection, is shared with the original.
    """

    def __init__(self, steps: Sequence[Step]) -> None:
        found = [_Variables(step) for step in steps]
        memo = {id: value for variables in found for id, value in variables.not_data.items()}
        # Objects first, so that one which fails does not keep its container from being copied.
        for value in (value for variables in found for value in variables.objects):
            memo[id(value)] = _copied(value, memo)
        self._scopes = [scope for variables in found for scope in variables.scopes]
        self._copies = [
            {name: _copied(value, memo) for name, value in scope.read().items()}
            for scope in self._scopes
        ]

    @contextmanager
    def in_place(self) -> Iterator[None]:
        """Swap the copies in. They keep their changes for the next time."""
        originals = [scope.read() for scope in self._scopes]
        try:
            self._write(self._copies)
            yield
        finally:
            self._copies = [scope.read() for scope in self._scopes]
            self._write(originals)

    def _write(self, values: list[Values]) -> None:
        for scope, own in zip(self._scopes, values, strict=True):
            scope.write(own)


def _copied(value: Any, memo: dict[int, Any]) -> Any:
    """A deep copy, or else the value itself."""
    if isinstance(value, BuiltinMethodType) and isinstance(value.__self__, set | list | dict):
        return getattr(_copied(value.__self__, memo), value.__name__)  # Such as `seen.add`.
    known = len(memo)
    try:
        return copy.deepcopy(value, memo)
    except Exception:  # Copying a file or a connection can raise anything.
        while len(memo) > known:  # The half-made copies must not be used.
            memo.popitem()
        return value


class ChangeWatch:
    """Warns of steps whose variables change, where each process has its own copy of them."""

    def __init__(self, steps: Sequence[Step]) -> None:
        self._watched = {step_title(*each): _Variables(each[1]) for each in enumerate(steps)}
        self._digests = {title: _digests(each) for title, each in self._watched.items()}
        self._due, self._checks = 0.0, 0

    def has_changed(self) -> bool:
        return any(_digests(each) != self._digests[title] for title, each in self._watched.items())

    def check(self) -> None:
        """Call it after each batch. Large variables are not looked at every time."""
        self._checks += 1
        if (started := time.monotonic()) < self._due and self._checks > _SURE_CHECKS:
            return
        for title, variables in list(self._watched.items()):
            before, now = self._digests[title], _digests(variables)
            self._digests[title] = now
            if changed := [key[1] for key in before if now.get(key) != before[key]]:
                del self._watched[title]
                warnings.warn(
                    f"In {title}, {changed[0]!r} changes, but each worker, shard or resumed run "
                    "has its own copy of it, which sees only part of the input. Unless it is a "
                    "cache, give the step a parameter `context` for random numbers and counters, "
                    "or make it a StatefulStep to hold rows back. What must see every row, as in "
                    "removing duplicates, needs one unbroken run with num_proc=1.",
                    ArrowtokWarning,
                    stacklevel=2,
                )
        self._due = started + _WORK_PER_CHECK * (time.monotonic() - started)


def _digests(variables: _Variables) -> dict[tuple[int, str], str]:
    """None is left out, so that loading a model on first use is not taken for a change."""
    digests = {
        (number, name): digest_value(value)
        for number, name, value in variables.data()
        if value is not None and _package(type(value)) not in _RESTLESS
    }
    if id(np) in variables.not_data or id(np.random) in variables.not_data:
        state: Any = np.random.get_state()  # Forked workers would all draw the same from it.
        digests[-1, "numpy.random"] = digest_value([state[1].tobytes(), state[2]])
    return digests
