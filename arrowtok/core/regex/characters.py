"""Reading the parts of Oniguruma's syntax that stand for one character: escapes and brackets."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from operator import and_

from arrowtok.core.unicode.classes import CODE_POINTS, CodeSet, code_set, has_set
from arrowtok.errors import ArrowtokError

MOST_NESTING = 50

_CONTROLS = {"t": 9, "n": 10, "v": 11, "f": 12, "r": 13, "a": 7, "e": 27, "b": 8}


class CharacterReader:
    """A cursor over a pattern. `peek` and `take` match a Python regex at its position."""

    def __init__(self, pattern: str) -> None:
        self.pattern, self.position = pattern, 0
        self._depth = 0

    @contextmanager
    def nested(self) -> Iterator[None]:
        """Enter a level of nesting. The limit keeps recursion over a pattern within the stack."""
        if self._depth == MOST_NESTING:
            raise self.error(f"more than {MOST_NESTING} levels of nesting are not supported")
        self._depth += 1
        yield
        self._depth -= 1

    def peek(self, expected: str) -> re.Match[str] | None:
        return re.compile(expected, re.DOTALL | re.ASCII).match(self.pattern, self.position)

    def take(self, expected: str) -> re.Match[str] | None:
        if found := self.peek(expected):
            self.position = found.end()
        return found

    def next_character(self) -> str:
        if self.position == len(self.pattern):
            raise self.error("it ends too soon")
        self.position += 1
        return self.pattern[self.position - 1]

    def error(self, cause: str) -> ArrowtokError:
        return ArrowtokError(
            f"Cannot use the regex {self.pattern!r:.200}: {cause}, at character {self.position}."
        )


def read_escape(reader: CharacterReader, *, bracketed: bool) -> int | CodeSet:
    """What follows a backslash: a code point, or a class."""
    if found := reader.take(r"[sdhwSDHW]"):
        name = "\\" + found[0].lower()
        # Outside brackets, a few Latin-1 signs such as "²" count as word characters too.
        members = code_set(r"onig:[\w]" if bracketed and name == r"\w" else f"onig:{name}")
        return ~members if found[0].isupper() else members
    if found := reader.take(r"([pP])\{(\^?)([^}]*)\}"):
        members = _property(reader, found[3], bracketed)
        return ~members if (found[1] == "P") != bool(found[2]) else members
    if found := reader.take(r"x\{([\da-fA-F]{1,8})\}|u([\da-fA-F]{4})"):
        return _below(reader, int(found[1] or found[2], 16), CODE_POINTS, "is not a character")
    if found := reader.take(r"x([\da-fA-F]{1,2})|([0-7]{1,3})"):
        code = int(found[1], 16) if found[1] else int(found[2], 8)
        return _below(reader, code, 0x80, r"as a raw byte is not supported (write \x{...})")
    if found := reader.take(r"[xuc]|[CM]-|[pPo]\{"):
        raise reader.error(f"this use of \\{found[0]} is not supported")
    character = reader.next_character()
    return _CONTROLS.get(character, ord(character))


def read_brackets(reader: CharacterReader) -> tuple[CodeSet, bool]:
    """What follows "[": the characters listed, and whether the class is negated."""
    negated = bool(reader.take(r"\^"))
    operands: list[list[tuple[int, int]]] = [[]]
    first = reader.position
    while reader.position == first or not reader.take(r"\]"):
        if reader.take("&&"):
            operands.append([])
        else:
            operands[-1] += _read_range(reader)
    return reduce(and_, map(CodeSet.from_ranges, operands)), negated


def _read_range(reader: CharacterReader) -> list[tuple[int, int]]:
    low = _read_member(reader)
    if not reader.take(r"-(?!\]|&&)"):
        return low.ranges() if isinstance(low, CodeSet) else [(low, low + 1)]
    high = _read_member(reader)
    if isinstance(low, CodeSet) or isinstance(high, CodeSet) or high < low:
        raise reader.error("a range must run from one character up to another")
    return [(low, high + 1)]


def _read_member(reader: CharacterReader) -> int | CodeSet:
    if found := reader.take(r"\[:(\^?)(\w+):\]"):
        if not has_set(name := f"onig:[:{found[2]}:]"):
            raise reader.error(f"{found[0]} is not a POSIX class")
        return ~code_set(name) if found[1] else code_set(name)
    character = reader.next_character()
    if character == "[":
        with reader.nested():
            members, negated = read_brackets(reader)
        return ~members if negated else members
    return read_escape(reader, bracketed=True) if character == "\\" else ord(character)


def _property(reader: CharacterReader, spelling: str, bracketed: bool) -> CodeSet:
    name = re.sub("[ _-]", "", spelling).lower()
    if not name.isalnum() or not has_set(f"onig:{name}"):
        raise reader.error(f"the property {spelling!r} is not supported")
    return code_set(r"onig:\w" if name == "word" and not bracketed else f"onig:{name}")


def _below(reader: CharacterReader, code: int, limit: int, complaint: str) -> int:
    if code >= limit:
        raise reader.error(f"{code:#x} {complaint}")
    return code
