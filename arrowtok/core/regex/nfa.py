"""A pattern's tree as a nondeterministic automaton (NFA), whose branches have priorities."""

from collections.abc import Iterable
from typing import NamedTuple

from arrowtok.core.regex import tree
from arrowtok.core.regex.alphabet import CharacterClasses
from arrowtok.core.unicode.classes import CodeSet

MOST_STEPS = 5000
MATCHED = 0


class NeedsBacktracking(Exception):
    """The pattern is beyond a finite automaton of a reasonable size."""


class NfaState(NamedTuple):
    """One step of the NFA. It leads to `targets`, of which the earlier have priority."""

    targets: list[int]
    # What the next character must be, if that matters. The text's end is class `alphabet.size`.
    classes: frozenset[int] | None = None
    consumes: bool = False


class Nfa:
    """Thompson's construction. A thread is the index of a step that a search has reached."""

    def __init__(self, node: tree.Node, alphabet: CharacterClasses) -> None:
        self._members = alphabet.members
        self._every_class = frozenset(range(alphabet.size + 1))
        self._steps = [NfaState([])]
        self.start = self._build(node, MATCHED)

    def advance(self, threads: Iterable[int], upcoming: int) -> tuple[tuple[int, ...], bool]:
        """The threads after a character of class `upcoming`, and whether one matched before it.

        A match ends all threads of lower priority: backtracking would never have tried them.
        """
        pending, seen = list(threads)[::-1], set()
        advanced: dict[int, None] = {}
        while pending:
            index = pending.pop()
            if index == MATCHED:
                return tuple(advanced), True
            targets, classes, consumes = self._steps[index]
            if index not in seen and (classes is None or upcoming in classes):
                seen.add(index)
                if consumes:
                    advanced[targets[0]] = None
                else:
                    pending += reversed(targets)
        return tuple(advanced), False

    def _add(self, step: NfaState) -> int:
        if len(self._steps) == MOST_STEPS:
            raise NeedsBacktracking
        self._steps.append(step)
        return len(self._steps) - 1

    def _build(self, node: tree.Node, then: int) -> int:
        """The step that matches `node` and goes on to `then`."""
        match node:
            case CodeSet():
                return self._add(NfaState([then], self._members[node], consumes=True))
            case tree.Concatenation(parts):
                for part in reversed(parts):
                    then = self._build(part, then)
                return then
            case tree.Choice(parts):
                return self._add(NfaState([self._build(part, then) for part in parts]))
            case tree.Capture(body):
                return self._build(body, then)
            case tree.Look(CodeSet() as members, behind=False, negated=negated):
                return self._look(members, negated, then)
            case tree.Atomic(tree.Repeat(CodeSet() as members, lazy=False) as repeat):
                # Never giving back is the same as stopping only where no more can be taken.
                return self._repeat(repeat, then, early=self._look(members, True, then))
            case tree.Repeat(body, most=most) if most == 1 or not tree.may_be_empty(body):
                return self._repeat(node, then, early=then)
        raise NeedsBacktracking

    def _look(self, members: CodeSet, negated: bool, then: int) -> int:
        classes = self._members[members]
        return self._add(NfaState([then], self._every_class - classes if negated else classes))

    def _repeat(self, repeat: tree.Repeat, then: int, early: int) -> int:
        """Build a repetition. `early` is the step that follows if it stops short of the most."""
        order = -1 if repeat.lazy else 1
        if repeat.most is None:
            then = self._add(loop := NfaState([]))
            loop.targets.extend([self._build(repeat.body, then), early][::order])
        else:
            for _ in range(repeat.most - repeat.least):
                then = self._add(NfaState([self._build(repeat.body, then), early][::order]))
        for _ in range(repeat.least):
            then = self._build(repeat.body, then)
        return then
