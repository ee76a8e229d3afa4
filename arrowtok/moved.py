"""Modules that have moved since a release. Pickles and fingerprints name them by their old path."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import TypeVar

Class = TypeVar("Class", bound=type)

# From the old path to the present one. A package takes its modules along.
MOVED = {
    "arrowtok.components": "arrowtok.core",
    "arrowtok.familiar": "arrowtok.tokenizer.transformers_api",
    "arrowtok.jobs.dataset": "arrowtok.integrations.datasets",
    "arrowtok.jobs.streaming": "arrowtok.streaming.stream",
    "arrowtok.patterns": "arrowtok.core.regex",
}


def released_path(module: str) -> str:
    """The path by which fingerprints know one of today's modules."""
    return _translated(module, {new: old for old, new in MOVED.items()})


def keeps_released_path(cls: Class) -> Class:
    """Have a class pickle under its old path, so that steps that hold it keep their fingerprint."""
    old = released_path(cls.__module__)
    sys.modules[old], cls.__module__ = sys.modules[cls.__module__], old
    return cls


def _translated(module: str, table: dict[str, str]) -> str:
    packages = [each for each in table if f"{module}.".startswith(f"{each}.")]
    closest = max(packages, key=len, default="")
    return table.get(closest, "") + module.removeprefix(closest)


class _OldPaths(MetaPathFinder, Loader):
    """Answers the import of an old path with the present module."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return None if _translated(name, MOVED) == name else ModuleSpec(name, self)

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(_translated(module.__name__, MOVED))


# First, or an old path inside a moved package would load a second copy of its file.
sys.meta_path.insert(0, _OldPaths())
