"""Packages use each other's named interfaces. import-linter checks which may import which."""

import ast
from collections import defaultdict

import pytest

from tests.support import ROOT

# Of datasets and Numba, which offer no other way. Classes of ours use the same names.
OF_LIBRARIES = ("_fingerprint", "_lock")


def is_private(name):
    return name.startswith("_") and not name.endswith("__") and name not in OF_LIBRARIES


@pytest.mark.slow
def test_no_package_uses_a_private_member_of_another():
    owners, uses = defaultdict(set), []
    for path in ROOT.glob("arrowtok/**/*.py"):
        package = path.relative_to(ROOT).parts[1]
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            match node:
                case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                    owners[name].add(package)
                case ast.Name(id=name, ctx=ast.Store()) | ast.Attribute(attr=name, ctx=ast.Store()):
                    owners[name].add(package)
                case ast.Attribute(value=ast.Name(id="self" | "cls")):
                    pass
                case ast.Attribute(attr=name) | ast.alias(name=name) if is_private(name):
                    uses.append((package, name, f"{path.relative_to(ROOT)}:{node.lineno}"))
    # A name that no package defines is another library's.
    foreign = [f"{at} {name}" for by, name, at in uses if owners[name] and by not in owners[name]]
    assert sorted(foreign) == []
