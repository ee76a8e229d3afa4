"""Patterns that no automaton can run, handed to the `regex` library.

Its syntax and Unicode tables are not Oniguruma's, so it sees neither: the pattern is written out
from the tree, and both it and the text are spelled in class numbers.
"""

from collections.abc import Callable, Iterator

import numpy as np
import regex

from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.regex import tree
from arrowtok.core.regex.alphabet import CharacterClasses
from arrowtok.core.regex.matcher import Matcher, Matches
from arrowtok.core.unicode.classes import CodeSet


class Backtracker(Matcher):
    """A matcher that runs the `regex` library. It is slow, and allows no cuts."""

    def __init__(self, node: tree.Node, alphabet: CharacterClasses) -> None:
        # A backreference compares the characters themselves.
        self._by_class = not any(isinstance(each, tree.Backreference) for each in tree.walk(node))
        self._alphabet = alphabet
        # Atomic, or an empty match would be followed by a second try at the same place.
        self._compiled = regex.compile(_spell(tree.Atomic(node), self._spell_set))

    def find(self, pieces: Pieces) -> Matches:
        data, bounds = pieces.joined()
        text = data.tobytes().decode()
        if self._by_class:
            classes = self._alphabet.classes[np.frombuffer(text.encode("utf-32-le"), "<u4")]
            text = classes.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")
        byte_of = np.append(np.flatnonzero(data & 0xC0 != 0x80), len(data))
        found = self._search(text, byte_of.searchsorted(bounds).tolist())
        starts, ends, parents = np.fromiter(found, np.dtype((np.int64, 3))).T.copy()
        shifts = (pieces.starts - bounds[:-1])[parents]
        return Matches(byte_of[starts] + shifts, byte_of[ends] + shifts, parents)

    def _search(self, text: str, bounds: list[int]) -> Iterator[tuple[int, int, int]]:
        for piece, first in enumerate(bounds[:-1]):
            if not (piece_text := text[first : bounds[piece + 1]]):
                continue
            last_end = -1
            for match in self._compiled.finditer(piece_text):
                if match.end() != last_end:
                    last_end = match.end()
                    yield first + match.start(), first + last_end, piece

    def _spell_set(self, members: CodeSet) -> str:
        if self._by_class:
            members = CodeSet.of(self._alphabet.members[members])
        ranges = "".join(rf"\U{start:08x}-\U{stop - 1:08x}" for start, stop in members.ranges())
        return f"[{ranges}]" if ranges else "(?!)"


def _spell(node: tree.Node, spell_set: Callable[[CodeSet], str]) -> str:
    """Write a tree in the syntax of the `regex` library."""
    match node:
        case CodeSet():
            return spell_set(node)
        case tree.Concatenation(parts):
            return "".join(_spell(part, spell_set) for part in parts)
        case tree.Choice(parts):
            return f"(?:{'|'.join(_spell(part, spell_set) for part in parts)})"
        case tree.Repeat(body, least, most, lazy):
            count = f"{{{least},{'' if most is None else most}}}{'?' * lazy}"
            return f"(?:{_spell(body, spell_set)}){count}"
        case tree.Atomic(body):
            return f"(?>{_spell(body, spell_set)})"
        case tree.Look(body, behind, negated):
            return f"(?{'<' * behind}{'!' if negated else '='}{_spell(body, spell_set)})"
        case tree.Capture(body):
            return f"({_spell(body, spell_set)})"
        case tree.Backreference(number):
            return rf"\g<{number}>"
