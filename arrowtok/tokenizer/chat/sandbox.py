"""The Jinja environment for chat templates. It is a sandbox, because they are untrusted code."""

import json
from collections.abc import Callable
from datetime import datetime
from functools import cache, lru_cache
from typing import Any, NoReturn

import jinja2
from jinja2 import nodes
from jinja2.exceptions import SecurityError
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import Namespace

from arrowtok.errors import ArrowtokError
from arrowtok.tokenizer.chat import limits

# The variable that holds the two characters to put around each `generation` block, if any.
GENERATION_MARKS = "arrowtok_generation_marks"


@lru_cache(maxsize=32)
def compiled(source: str) -> jinja2.Template:
    """Compile a template's source. A syntax error is an `ArrowtokError`."""
    try:
        return environment().from_string(with_limits(environment().parse(source)))
    except jinja2.TemplateSyntaxError as error:
        place = f"The chat template is not valid Jinja, at line {error.lineno}"
        raise ArrowtokError(f"{place}: {error.message}") from None
    except (RecursionError, SyntaxError, MemoryError):  # Python's compiler has limits too.
        raise ArrowtokError("The chat template nests too deeply to be compiled.") from None


def with_limits(tree: nodes.Template) -> nodes.Template:
    """A template whose loops are metered, and whose stored values are bounded."""
    for loop in list(tree.find_all(nodes.For)):
        loop.iter = filtered(loop.iter, "_metered")
    for assignment in list(tree.find_all(nodes.Assign)):
        if any(assignment.find_all((nodes.Add, nodes.Concat, nodes.Filter))):
            assignment.node = filtered(assignment.node, "_bounded")
    return tree


def filtered(node: nodes.Node, name: str) -> nodes.Filter:
    return nodes.Filter(
        node, name, [], [], None, None, lineno=node.lineno, environment=environment()
    )


class _Sandbox(ImmutableSandboxedEnvironment):
    """Jinja's sandbox, with calls metered, and products and powers bounded."""

    intercepted_binops = frozenset(("*", "**"))

    def call(self, context: Any, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        limits.meter.get().step()
        return super().call(context, function, *args, **kwargs)

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        limits.check_operation(operator, left, right)
        return super().call_binop(context, operator, left, right)


class _Generation(Extension):
    """transformers' `{% generation %}` tag, which encloses what the assistant says."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> nodes.Node:
        line = next(parser.stream).lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        call = self.call_method("_marked", [nodes.Name(GENERATION_MARKS, "load")])
        return nodes.CallBlock(call, [], [], body).set_lineno(line)

    def _marked(self, marks: str, caller: Callable[[], str]) -> str:
        return marks[0] + caller() + marks[1] if marks else caller()


class _PublicNamespace(Namespace):
    """Jinja's `namespace`, but it refuses names that start with an underscore.

    Python looks some of those up by itself, which would bypass the sandbox.
    """

    def __init__(self, /, *args: Any, **kwargs: Any) -> None:
        Namespace.__init__(self)
        for name, value in dict(*args, **kwargs).items():
            self[name] = value

    def __setitem__(self, name: str, value: Any) -> None:
        if str(name).startswith("_"):
            raise SecurityError(f"a namespace cannot have the attribute {name!r}")
        Namespace.__setitem__(self, name, value)


class _Dict:
    """A stand-in for `dict`, so that templates can make dicts but cannot reach the class."""

    fromkeys = staticmethod(dict.fromkeys)

    def __call__(self, /, *args: Any, **kwargs: Any) -> dict[Any, Any]:
        return dict(*args, **kwargs)


@cache
def environment() -> ImmutableSandboxedEnvironment:
    sandbox = _Sandbox(trim_blocks=True, lstrip_blocks=True, extensions=[_Generation, loopcontrols])
    sandbox.filters.update(tojson=_to_json, _metered=limits.metered, _bounded=limits.bounded)
    sandbox.globals.update(
        dict=_Dict(),
        namespace=_PublicNamespace,
        raise_exception=_raise_exception,
        strftime_now=strftime_now,
    )
    return sandbox


def strftime_now(pattern: str) -> str:
    return datetime.now().strftime(pattern)


def _raise_exception(message: str) -> NoReturn:
    raise jinja2.TemplateError(message)


def _to_json(
    value: Any,
    ensure_ascii: bool = False,
    indent: int | None = None,
    separators: tuple[str, str] | None = None,
    sort_keys: bool = False,
) -> str:
    """transformers' `tojson` filter. Jinja's own escapes for HTML and sorts keys."""
    return json.dumps(
        value, ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys
    )
