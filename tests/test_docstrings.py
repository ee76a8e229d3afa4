"""`help()` on anything public gives its arguments, and an example that runs."""

import doctest
import inspect
import re
import shutil

import pytest

import arrowtok
from tests.support import FIXTURES
from tests.test_public_surface import RESULTS

# The examples that need a library which the tests may lack.
NEEDS = {"Stream.to_torch": "torch", "BatchEncoding.to": "torch"}


def public(path, thing):
    """Each public function, class and method. A method is listed once, where it is defined."""
    if inspect.ismodule(thing):
        for name in thing.__all__:
            yield from public(name if thing is arrowtok else f"{path}.{name}", getattr(thing, name))
        return
    yield path, thing
    for base in getattr(thing, "__mro__", ()):
        for name, member in vars(base).items() if base.__module__.startswith("arrowtok") else ():
            function = getattr(member, "__func__", member)
            is_public = name[0] != "_" or (name == "__call__" and thing is arrowtok.Tokenizer)
            # help() shows the overridden method's docstring for one that has none.
            inherits = not member.__doc__ and any(name in vars(each) for each in base.__mro__[1:])
            if is_public and inspect.isfunction(function) and not inherits:
                yield f"{path}.{name}", function


FOUND = [*public("", arrowtok), *(each for kind in RESULTS for each in public(kind.__name__, kind))]
PUBLIC = {path: thing for thing, path in {thing: path for path, thing in FOUND[::-1]}.items()}


def arguments(thing):
    if thing in RESULTS or (inspect.isclass(thing) and issubclass(thing, Exception)):
        return []
    names = inspect.signature(thing).parameters
    return [name for name in names if name not in ("self", "cls", "args", "kwargs")]


@pytest.mark.parametrize("path", sorted(PUBLIC))
def test_every_argument_is_described(path):
    text = PUBLIC[path].__doc__ or ""
    entries = re.findall(r"^ +([\w, *]+): ", text.partition("Args:")[2], re.MULTILINE)
    described = {name.strip(" *") for entry in entries for name in entry.split(",")}
    assert text and [name for name in arguments(PUBLIC[path]) if name not in described] == []


def with_needs(path):
    return pytest.param(path, marks=pytest.mark.heavy(NEEDS[path])) if path in NEEDS else path


@pytest.mark.parametrize("path", [with_needs(path) for path in sorted(PUBLIC)])
def test_the_example_runs(path, tmp_path, monkeypatch):
    thing = PUBLIC[path]
    names = {"arrowtok": arrowtok} | {name: getattr(arrowtok, name) for name in arrowtok.__all__}
    example = doctest.DocTestParser().get_doctest(thing.__doc__ or "", names, path, None, 0)
    # A method may leave it to its class to show how it is used.
    owner = PUBLIC.get(path.rpartition(".")[0])
    assert example.examples or (owner and f"{thing.__name__}(" in owner.__doc__)
    shutil.copytree(FIXTURES, tmp_path / "fixtures", ignore=shutil.ignore_patterns("release-*"))
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert runner.run(example).failed == 0
