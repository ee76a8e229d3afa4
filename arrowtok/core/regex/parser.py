"""Oniguruma's syntax, in the Ruby flavour that tokenizer.json uses, read into a tree."""

from functools import lru_cache
from itertools import groupby

from arrowtok.core.regex import tree
from arrowtok.core.regex.case_folding import any_case, caseless_class, caseless_text
from arrowtok.core.regex.characters import CharacterReader, read_brackets, read_escape
from arrowtok.core.regex.tree import Atomic, Backreference, Capture, Look, Node, Repeat
from arrowtok.core.unicode.classes import CodeSet, code_set

MOST_REPEATS = 100_000

_COUNT = r"\{(?=,?\d)(\d*)(,?)(\d*)\}"
_REPEATS = {"?": (0, 1), "*": (0, None), "+": (1, None)}
_LINE_BREAKS = CodeSet.of([0x0A, 0x0B, 0x0C, 0x0D, 0x85, 0x2028, 0x2029])
_ANCHORS: dict[str, Node] = {"^": tree.LINE_START, "$": tree.LINE_END}
_FIXED_ESCAPES: dict[str, Node] = {
    "A": tree.TEXT_START,
    "z": tree.TEXT_END,
    "Z": tree.LAST_LINE_END,
    "N": ~tree.NEWLINE,
    "O": tree.ANY,
    "R": Atomic(tree.choice([tree.literal("\r\n"), _LINE_BREAKS])),
}


@lru_cache(maxsize=64)
def parse(pattern: str) -> Node:
    parser = _Parser(pattern)
    node = parser.alternatives(frozenset())
    if parser.take(r"\)"):
        raise parser.error("a parenthesis closes nothing")
    return node


class _Parser(CharacterReader):
    """A recursive-descent parser.

    Methods take the options in force: "i" ignores case, "m" lets "." match a newline, and "x"
    ignores spaces and comments.
    """

    def __init__(self, pattern: str) -> None:
        super().__init__(pattern)
        self.group_names: list[str | None] = []
        self.closed_groups: set[int] = set()

    def alternatives(self, options: frozenset[str]) -> Node:
        with self.nested():
            branches = [self._branch(options)]
            while self.take(r"\|"):
                branches.append(self._branch(options))
        return tree.choice(branches)

    def _branch(self, options: frozenset[str]) -> Node:
        items: list[Node | str] = []
        while self._skip_comments(options) and not self.peek(r"[|)]"):
            if found := self.take(r"\(\?([imx-]+)\)"):
                # The options open a group that lasts as long as this one, "|" included.
                items.append(self.alternatives(_changed(options, found[1])))
            else:
                items.append(self._repeated(self._atom(options), options))
        parts: list[Node] = []
        for is_text, run in groupby(items, lambda item: isinstance(item, str)):
            members = list(run)
            merged = ["".join(map(str, members))] if is_text else members
            parts += (_resolved(item, options) for item in merged)
        return tree.chain(parts)

    def _skip_comments(self, options: frozenset[str]) -> bool:
        """Skip comments, and return whether anything is left."""
        spacing = r"|[ \t\n\r\f]|#[^\n]*" if "x" in options else ""
        self.take(rf"(?:\(\?#(?:\\.|[^\\)])*\){spacing})*")
        return self.position < len(self.pattern)

    def _repeated(self, item: Node | str, options: frozenset[str]) -> Node | str:
        """Apply any quantifiers that follow `item`."""
        self._skip_comments(options)
        if found := self.take(r"([?*+])([?+]?)"):
            item = Repeat(self._target(item, options), *_REPEATS[found[1]], found[2] == "?")
            item = Atomic(item) if found[2] == "+" else item
        elif found := self.take(_COUNT):
            item = self._counted(self._target(item, options), *found.groups())
        else:
            return item
        with self.nested():
            return self._repeated(item, options)

    def _target(self, item: Node | str, options: frozenset[str]) -> Node:
        if isinstance(item, Look) or item is tree.LINE_START:
            raise self.error("an anchor or look-around cannot be repeated")
        return _resolved(item, options)

    def _counted(self, body: Node, low: str, comma: str, high: str) -> Node:
        largest = max(float(low or 0), float(high or 0))
        if largest > MOST_REPEATS:
            raise self.error(f"a count may be at most {MOST_REPEATS}")
        if largest > 1 and tree.may_skip_early(body):
            # Whether an empty iteration ends Oniguruma's loop depends on how it compiles the group.
            raise self.error("counting a group that may match nothing is not supported")
        least = int(low or 0)
        if not comma:
            return Repeat(body, least, least)  # A "?" after "{n}" makes it optional, not lazy.
        if high and int(high) < least:
            return Atomic(Repeat(body, int(high), least))
        return Repeat(body, least, int(high) if high else None, bool(self.take(r"\?")))

    def _atom(self, options: frozenset[str]) -> Node | str:
        """Read one item. A plain character stays a string, as it may case-fold with the next."""
        if self.peek(f"[?*+]|{_COUNT}"):
            raise self.error("there is nothing to repeat")
        match character := self.next_character():
            case "(":
                return self._group(options)
            case "[":
                members, negated = read_brackets(self)
                if "i" in options:
                    return ~any_case(members) if negated else caseless_class(members)
                return ~members if negated else members
            case "\\":
                return self._escape(options)
            case ".":
                return tree.ANY if "m" in options else ~tree.NEWLINE
        return _ANCHORS.get(character, character)

    def _group(self, options: frozenset[str]) -> Node:
        if found := self.take(r"\?([imx-]*):"):
            return self._group_body(_changed(options, found[1]))
        if found := self.take(r"\?(<?)([=!])"):
            return Look(self._group_body(options), bool(found[1]), found[2] == "!")
        if self.take(r"\?>"):
            return Atomic(self._group_body(options))
        named = self.take(r"\?(?:<(?!\d)(\w+)>|'(?!\d)(\w+)')")
        if not named and (found := self.take(r"\?.?")):
            raise self.error(f"a group that starts with ({found[0]} is not supported")
        self.group_names.append(named[1] or named[2] if named else None)
        number = len(self.group_names)
        body = self._group_body(options)
        self.closed_groups.add(number)
        return Capture(body)

    def _group_body(self, options: frozenset[str]) -> Node:
        body = self.alternatives(options)
        if not self.take(r"\)"):
            raise self.error("a parenthesis is never closed")
        return body

    def _escape(self, options: frozenset[str]) -> Node | str:
        if found := self.take("[AzZNOR]"):
            return _FIXED_ESCAPES[found[0]]
        if found := self.take("[bB]"):
            return tree.word_boundary(code_set(r"onig:\w"), negated=found[0] == "B")
        if found := self.take(r"([1-9])(?!\d)|k[<'](\w+)[>']"):
            return self._backreference(found[1] or found[2], options)
        if found := self.take(r"[GKXyY]|[gk][<']|[1-9]\d(?!\d)"):
            raise self.error(f"\\{found[0]} is not supported")
        meaning = read_escape(self, bracketed=False)
        return chr(meaning) if isinstance(meaning, int) else meaning

    def _backreference(self, name: str, options: frozenset[str]) -> Node:
        if "i" in options:
            raise self.error("a backreference that ignores case is not supported")
        if name.isdigit() and not any(self.group_names):
            number = int(name)
        else:
            number = self.group_names.index(name) + 1 if self.group_names.count(name) == 1 else 0
        if number not in self.closed_groups:
            raise self.error(f"the backreference {name} must name one group that ends before it")
        return Backreference(number)


def _resolved(item: Node | str, options: frozenset[str]) -> Node:
    """Turn plain text into a node, now that its neighbours are known."""
    if not isinstance(item, str):
        return item
    return caseless_text(item) if "i" in options else tree.literal(item)


def _changed(options: frozenset[str], change: str) -> frozenset[str]:
    added, _, removed = change.partition("-")
    return options.union(added).difference(removed)
