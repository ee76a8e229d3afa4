"""What a step is, for manifests and caches: the same in every process until the step changes."""

import hashlib
import inspect
import re
import sys
import textwrap
from collections.abc import Iterator
from functools import partial
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from arrowtok.steps.builtin import BuiltinStep

_PLAIN = (type(None), bool, int, float, complex, str, bytes, range, PurePath)


def step_name(step: Any) -> str:
    if isinstance(step, partial):
        return step_name(step.func)
    return str(getattr(step, "__qualname__", type(step).__qualname__))


def describe_step(step: Any) -> dict[str, Any]:
    if isinstance(step, BuiltinStep):
        return {"type": step_name(step), **step._describe()}
    module = _installed_module(step)
    source = _digest(step if module is None else [step, _source(module)], ())
    return {"type": "function", "name": step_name(step), "source": source}


def _installed_module(step: Any) -> ModuleType | None:
    """A step is the user's code even if pip installed it, so then its whole module counts."""
    if isinstance(step, partial):
        return _installed_module(step.func)
    module = inspect.getmodule(step)
    return module if module is not None and _is_installed(module.__name__) else None


def _digest(value: Any, within: tuple[int, ...]) -> str:
    """A hash of a value. The user's own code counts by its source and by the values it uses."""
    if id(value) in within:
        return "itself"
    if isinstance(value, _PLAIN):
        parts = [repr(value)]
    elif (contents := _contents(value)) is None:
        parts = [_library_digest(value)]
    else:
        parts = [_digest(each, (*within, id(value))) for each in contents]
        if isinstance(value, set | frozenset):
            parts.sort()
    return hashlib.sha256(ascii([type(value).__name__, parts]).encode()).hexdigest()[:32]


def _contents(value: Any) -> list[Any] | None:
    """What a value is made of, or None for an object of some library."""
    if isinstance(value, list | tuple | set | frozenset):
        return list(value)
    if isinstance(value, dict):
        return [*value, *value.values()]
    if isinstance(value, BuiltinStep):
        return [value._describe()]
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
        return [value.__name__, None if _is_library(value.__name__) else _source(value)]
    if isinstance(value, FunctionType):
        return _function_contents(value)
    if isinstance(value, type):
        return _class_contents(value)
    if not _is_library(type(value).__module__):
        return [type(value), value.__getstate__()]
    return [value.__wrapped__] if hasattr(value, "__wrapped__") else None


def _function_contents(function: FunctionType) -> list[Any]:
    closure = [_cell_value(cell) for cell in function.__closure__ or ()]
    if _is_library(function.__globals__.get("__name__", "")):
        return [function.__module__, function.__qualname__, closure]
    names = sorted(set(_names_used(function.__code__)) & function.__globals__.keys())
    used = {name: function.__globals__[name] for name in names}
    # The source of a lambda is its whole line, which it may share with others.
    source = None if function.__name__ == "<lambda>" else _source(function.__code__)
    defaults = [function.__defaults__, function.__kwdefaults__]
    return [source or function.__code__, defaults, closure, used]


def _class_contents(cls: type) -> list[Any]:
    if _is_library(cls.__module__):
        return [cls.__module__, cls.__qualname__]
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


def _names_used(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_used(constant)


def _source(thing: Any) -> str | None:
    try:
        return textwrap.dedent(inspect.getsource(thing))
    except (OSError, TypeError):
        return None


def _is_library(module: str) -> bool:
    package = module.partition(".")[0]
    return package in {*sys.stdlib_module_names, "arrowtok"} or _is_installed(module)


def _is_installed(module: str) -> bool:
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return module != "__main__" and bool({"site-packages", "dist-packages"} & {*Path(file).parts})


def _library_digest(value: Any) -> str:
    from datasets.fingerprint import Hasher

    try:
        return str(Hasher.hash(value))
    except Exception:  # Pickling a lock or a connection can raise anything.
        return type(value).__qualname__
