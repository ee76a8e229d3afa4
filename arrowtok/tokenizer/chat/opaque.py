"""Rendering a conversation whose texts the template cannot see, to prove what it does with any.

A hole is one private-use character. It stands for any text that has no whitespace at its ends, and
is not empty. A template may join such a text to others, strip it, and ask whether it is empty or
holds a word. The answer is no, and the word is noted. Whatever else it tries ends the proof.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache, lru_cache, wraps
from typing import Any, NoReturn

import jinja2
from jinja2 import nodes
from jinja2.visitor import NodeTransformer

from arrowtok.tokenizer.chat import sandbox
from arrowtok.tokenizer.chat.messages import Message
from arrowtok.tokenizer.chat.template import ChatTemplate

FIRST_HOLE, MOST_HOLES = 0xF0000, 0x1000
HOLE = re.compile(f"([{chr(FIRST_HOLE)}-{chr(FIRST_HOLE + MOST_HOLES - 1)}])")

# The tests that give one answer for all strings.
_TYPE_TESTS = (
    *("string", "iterable", "sequence", "mapping", "defined", "undefined", "none"),
    *("number", "integer", "float", "boolean", "true", "false"),
)
# The filters that hand a string on without looking into it.
_BLIND_FILTERS = ("default", "d", "_bounded")
# These escape or gather output in ways of their own.
_UNFOLLOWED = (nodes.EvalContextModifier, nodes.Block)


class Unprovable(BaseException):
    """The template looked into a text. It is no `Exception`, since filters swallow some."""


@dataclass
class Assumptions:
    """What must hold for a real conversation to be rendered as the one with holes was."""

    # For each hole, the words that its text must not hold.
    absent: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    # What the template read from the clock: each format with its result.
    times: set[tuple[str, str]] = field(default_factory=set)


_assumptions: ContextVar[Assumptions] = ContextVar("arrowtok.assumptions")


def render_opaque(
    template: ChatTemplate, messages: list[Message], assumptions: Assumptions, marks: str = ""
) -> str:
    """`template.render` for messages with holes, adding to `assumptions`. Or else `Unprovable`."""
    _assumptions.set(assumptions)
    text = template.render(_hidden(messages), marks=marks, compiler=_compiled)
    return _spelled(text)  # type: ignore[no-any-return]


def _refuse(*_: Any, **__: Any) -> NoReturn:
    raise Unprovable


class _Unknown:
    """A value of which nothing is known but that it is true."""

    __getattr__ = __getitem__ = __iter__ = __len__ = __index__ = _refuse
    __str__ = __repr__ = __format__ = __hash__ = _refuse

    def __bool__(self) -> bool:
        return True


class _Length(_Unknown):
    """The length of a string with holes, which can only be compared with 0."""

    def __gt__(self, other: Any) -> bool:
        return (type(other) is int and other == 0) or _refuse()

    def __eq__(self, other: object) -> bool:
        return not self > other

    __hash__ = _refuse


class _Opaque(_Unknown):
    """A string with holes. It is no `str`, so nothing can read it but through these methods."""

    def __init__(self, text: str) -> None:
        self._text = text

    __hash__ = _refuse

    def __add__(self, other: Any) -> "_Opaque":
        return _Opaque(self._text + _plain(_spelled(other)))

    def __radd__(self, other: Any) -> "_Opaque":
        return _Opaque(_plain(other) + self._text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, str | _Opaque) and bool(_plain(other).strip()) and other in self

    def __contains__(self, word: Any) -> bool:
        hole, word = self._text.strip(), _plain(word).strip()
        # Traces put digits into a text, and those must not change the answer.
        if not (HOLE.fullmatch(hole) and word) or any(map(str.isdigit, word)):
            raise Unprovable
        _assumptions.get().absent[hole].add(word)
        return False

    startswith = endswith = __contains__

    def replace(self, old: Any, new: Any) -> "_Opaque":
        _plain(new)
        return _refuse() if old in self else self

    def split(self, separator: Any) -> list["_Opaque"]:
        return _refuse() if separator in self else [self]

    def strip(self, blanks: Any = None, /) -> "_Opaque":
        return self.lstrip(blanks).rstrip(blanks)

    def lstrip(self, blanks: Any = None, /) -> "_Opaque":
        return _Opaque(self._text.lstrip(_only_blanks(blanks)))

    def rstrip(self, blanks: Any = None, /) -> "_Opaque":
        return _Opaque(self._text.rstrip(_only_blanks(blanks)))


def _plain(value: Any) -> str:
    return value if type(value) is str else _refuse()


def _only_blanks(characters: Any) -> str | None:
    """The argument of `strip`, unless it could take anything from a hole."""
    if characters is None:
        return None
    blanks = _plain(characters)
    return _refuse() if blanks.strip() else blanks


def _hidden(value: Any) -> Any:
    """A JSON value in which each string with a hole is opaque."""
    if isinstance(value, dict):
        return {key: _hidden(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_hidden(item) for item in value]
    return _Opaque(value) if isinstance(value, str) and HOLE.search(value) else value


def _spelled(value: Any) -> Any:
    return value._text if isinstance(value, _Opaque) else value


def _joined(values: Iterable[Any], separator: Any = "") -> Any:
    """Jinja's `~` and `join`, and the output of a macro or a block, which is a string too."""
    return _hidden(_plain(separator).join(str(_spelled(value)) for value in values))


def _guarded(function: Callable[..., Any], instead: Callable[..., Any] = _refuse) -> Any:
    """`function`, but `instead` where an argument is opaque and it could take that for no text."""

    @wraps(function)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        sees_text = any(isinstance(each, _Unknown) for each in (*args, *kwargs.values()))
        return (instead if sees_text else function)(*args, **kwargs)

    return guarded


def _noted_time(pattern: str) -> str:
    _assumptions.get().times.add((pattern, time := sandbox.strftime_now(pattern)))
    return time


@cache
def _environment() -> jinja2.Environment:
    usual: Any = sandbox.environment()
    own = usual.overlay(finalize=_spelled)
    own.concat, own.getitem = _joined, _guarded(usual.getitem)
    own.globals = usual.globals | {"strftime_now": _noted_time, "lipsum": _refuse}
    own.tests = {name: _guarded(test) for name, test in usual.tests.items()}
    for name, test in ((name, usual.tests[name]) for name in _TYPE_TESTS):
        own.tests[name] = _guarded(test, lambda text, test=test: test(text._text))
    own.filters = {
        name: each if name in _BLIND_FILTERS else _guarded(each)
        for name, each in usual.filters.items()
    }
    own.filters.update(
        join=_joined,
        length=_guarded(len, lambda text: text._text and _Length()),
        random=wraps(usual.filters["random"])(lambda *_: _refuse()),
        string=_guarded(usual.filters["string"], lambda text: text),
        trim=_guarded(usual.filters["trim"], lambda text, *blanks: text.strip(*blanks)),
        replace=_guarded(usual.filters["replace"], lambda _, text, *pair: text.replace(*pair)),
    )
    return own  # type: ignore[no-any-return]


class _ConcatAsFilter(NodeTransformer):
    def visit_Concat(self, node: nodes.Concat) -> nodes.Node:
        operands = nodes.List([self.visit(each) for each in node.nodes], lineno=node.lineno)
        return sandbox.filtered(operands, "join")


@lru_cache(maxsize=32)
def _compiled(source: str) -> jinja2.Template:
    tree = sandbox.with_limits(_environment().parse(source))
    if any(tree.find_all(_UNFOLLOWED)):
        raise Unprovable
    _ConcatAsFilter().visit(tree)
    return _environment().from_string(tree.set_environment(_environment()))  # type: ignore[arg-type]
