"""A pattern's syntax tree, with every option, escape and Unicode table already applied."""

from collections.abc import Iterator
from dataclasses import dataclass

from arrowtok.core.unicode.classes import CodeSet

ANY = ~CodeSet()
NEWLINE = CodeSet.of([0x0A])


@dataclass(frozen=True)
class Concatenation:
    parts: tuple["Node", ...]


@dataclass(frozen=True)
class Choice:
    """Alternation: takes the first of `parts` that lets the whole pattern match."""

    parts: tuple["Node", ...]


@dataclass(frozen=True)
class Repeat:
    body: "Node"
    least: int
    most: int | None
    lazy: bool = False


@dataclass(frozen=True)
class Atomic:
    """`(?>...)`: once `body` has matched, it is not tried another way."""

    body: "Node"


@dataclass(frozen=True)
class Look:
    """A look-ahead or look-behind assertion."""

    body: "Node"
    behind: bool = False
    negated: bool = False


@dataclass(frozen=True)
class Capture:
    body: "Node"


@dataclass(frozen=True)
class Backreference:
    number: int


# A `CodeSet` stands for any one of its characters.
Node = CodeSet | Concatenation | Choice | Repeat | Atomic | Look | Capture | Backreference

TEXT_START = Look(ANY, behind=True, negated=True)
TEXT_END = Look(ANY, negated=True)
LINE_END = Look(~NEWLINE, negated=True)
# A final newline starts no line.
LINE_START = Choice((TEXT_START, Concatenation((Look(NEWLINE, behind=True), Look(ANY)))))
LAST_LINE_END = Look(Concatenation((Repeat(NEWLINE, 0, 1), TEXT_END)))


def chain(parts: list[Node]) -> Node:
    return parts[0] if len(parts) == 1 else Concatenation(tuple(parts))


def choice(parts: list[Node]) -> Node:
    return parts[0] if len(parts) == 1 else Choice(tuple(parts))


def literal(text: str) -> Node:
    return chain([CodeSet.of([ord(character)]) for character in text])


def word_boundary(word: CodeSet, *, negated: bool) -> Node:
    after_word = Concatenation((Look(word, behind=True), Look(word, negated=not negated)))
    elsewhere = Concatenation((Look(word, behind=True, negated=True), Look(word, negated=negated)))
    return Choice((after_word, elsewhere))


def walk(node: Node) -> Iterator[Node]:
    yield node
    if isinstance(node, Concatenation | Choice):
        for part in node.parts:
            yield from walk(part)
    elif isinstance(node, Repeat | Atomic | Look | Capture):
        yield from walk(node.body)


def may_be_empty(node: Node) -> bool:
    match node:
        case CodeSet():
            return False
        case Concatenation(parts):
            return all(map(may_be_empty, parts))
        case Choice(parts):
            return any(map(may_be_empty, parts))
        case Repeat(body, least):
            return least == 0 or may_be_empty(body)
        case Atomic(body) | Capture(body):
            return may_be_empty(body)
    return True


def may_skip_early(node: Node) -> bool:
    """Whether `node` may match nothing, other than as a last resort that is always open."""
    if not may_be_empty(node):
        return False
    match node:
        case Concatenation(parts):
            return any(map(may_skip_early, parts))
        case Choice(parts):
            return any(map(may_be_empty, parts[:-1])) or may_skip_early(parts[-1])
        case Repeat(body, lazy=False) | Capture(body):
            return may_skip_early(body)
    return True
