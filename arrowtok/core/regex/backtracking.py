"""Patterns that no automaton can run, handed to the `regex` library.

Its syntax and Unicode tables are not Oniguruma's, so it sees neither: the pattern is written out
from the tree, and both it and the text are spelled in class numbers.
"""

import time
from array import array
from collections.abc import Callable
from itertools import chain, pairwise

import numpy as np
import regex

from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.regex import tree
from arrowtok.core.regex.alphabet import CharacterClasses
from arrowtok.core.regex.matcher import Matcher, Matches
from arrowtok.core.unicode.classes import CodeSet
from arrowtok.errors import RowError
from arrowtok.kernels.runtime.types import Positions

# The processor time that one piece may take. An ordinary search needs about a microsecond for each
# character, so only one that backtracks without end comes near it.
_SECONDS, _SECONDS_PER_CHARACTER = 3.0, 20e-6


class Backtracker(Matcher):
    """A matcher that runs the `regex` library. It is slow, and allows no cuts."""

    def __init__(self, node: tree.Node, alphabet: CharacterClasses, name: str) -> None:
        # A backreference compares the characters themselves.
        self._by_class = not any(isinstance(each, tree.Backreference) for each in tree.walk(node))
        self._alphabet, self._name = alphabet, name
        # Atomic, or an empty match would be followed by a second try at the same place.
        self._compiled = regex.compile(_spell(tree.Atomic(node), self._spell_set))
        # Hashes of the texts that ran out of time. The search for their row tries them again.
        self._too_slow: set[int] = set()

    def find(self, pieces: Pieces) -> Matches:
        data, bounds = pieces.joined()
        text = data.tobytes().decode()
        if self._by_class:
            classes = self._alphabet.classes[np.frombuffer(text.encode("utf-32-le"), "<u4")]
            text = classes.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")
        byte_of = np.append(np.flatnonzero(data & 0xC0 != 0x80), len(data))
        starts, ends, parents = self._search(text, byte_of.searchsorted(bounds), pieces.owners)
        shifts = (pieces.starts - bounds[:-1])[parents]
        return Matches(byte_of[starts] + shifts, byte_of[ends] + shifts, parents)

    def _search(self, text: str, bounds: Positions, owners: Positions) -> Matches:
        """The matches in each piece, as characters of `text`."""
        found, totals = array("q"), [0]
        for piece, (first, stop) in enumerate(pairwise(bounds.tolist())):
            if first < stop:
                if (edges := self._edges_in(text[first:stop])) is None:
                    raise self._timeout_error(text[first:stop], owners.item(piece))
                found += edges
            totals.append(len(found))
        parents = np.arange(len(owners)).repeat(np.diff(totals) // 2)
        starts, ends = np.array(found, np.int64).reshape(-1, 2).T + bounds[parents]
        # An empty match right after another does not count.
        kept = (np.diff(ends, prepend=-1) != 0) | (np.diff(parents, prepend=-1) != 0)
        return Matches(starts[kept], ends[kept], parents[kept])

    def _edges_in(self, text: str) -> "array[int] | None":
        """The start and end of each match in turn, or None if the search runs out of time."""
        timeout, started = _seconds_for(text), None
        while not (self._too_slow and hash(text) in self._too_slow):
            try:
                matches = self._compiled.finditer(text, timeout=timeout)
                return array("q", chain.from_iterable(map(regex.Match.span, matches)))
            except TimeoutError:
                # The library's clock counts every thread of the process, so it can run out early.
                # This thread's own is slow to read, so only the later tries are measured.
                if started is not None and time.thread_time() - started > _seconds_for(text):
                    self._too_slow.add(hash(text))
                timeout, started = 2 * timeout, time.thread_time()
        return None

    def _timeout_error(self, text: str, row: int) -> RowError:
        return RowError(
            row,
            f"the pattern {self._name!r:.80} did not finish on {len(text):,} characters in "
            f"{_seconds_for(text):.0f} seconds, because it backtracks too much. Rewrite it so "
            "that it has fewer ways to match, or leave this row out.",
        )

    def _spell_set(self, members: CodeSet) -> str:
        if self._by_class:
            members = CodeSet.of(self._alphabet.members[members])
        ranges = "".join(rf"\U{start:08x}-\U{stop - 1:08x}" for start, stop in members.ranges())
        return f"[{ranges}]" if ranges else "(?!)"


def _seconds_for(text: str) -> float:
    return _SECONDS + _SECONDS_PER_CHARACTER * len(text)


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
