"""Patterns as deterministic automata over classes of characters, which one kernel runs."""

import numpy as np

from arrowtok.core.caching import cached_property
from arrowtok.core.columns.buffers import allocate
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.cuts import PRINTABLES, Cuts
from arrowtok.core.regex.alphabet import CharacterClasses
from arrowtok.core.regex.matcher import Matcher, Matches
from arrowtok.core.regex.nfa import NeedsBacktracking, Nfa
from arrowtok.core.regex.tree import Node, may_be_empty
from arrowtok.kernels.runtime.types import Flags, Positions
from arrowtok.kernels.text.matching import DEAD, START, Dfa, find_matches

# Some patterns have exponentially many states. Building gives up after this many NFA steps.
MOST_WORK = 100_000
MOST_CLASSES = 256


class Automaton(Matcher):
    """A matcher that runs a DFA, and derives from its tables where text may be cut.

    Reading a character of class `c` in state `s` leads to `_next[s, c]`, and `_accepts[s, c]` says
    whether a match ends just before it. The last column stands for the end of the text.
    """

    def __init__(self, node: Node, alphabet: CharacterClasses) -> None:
        if alphabet.size > MOST_CLASSES:
            raise NeedsBacktracking
        self._classes = alphabet.classes
        self._may_be_empty = may_be_empty(node)
        width = alphabet.size + 1
        self._next, self._accepts = _determinize(Nfa(node, alphabet), width)
        rows = (self._next * width).astype(np.int32).ravel()
        self._dfa = Dfa(self._classes, rows, self._accepts.ravel(), width)

    def find(self, pieces: Pieces) -> Matches:
        found = allocate(3 * (pieces.byte_count() + len(pieces)), np.int64).reshape(3, -1)
        dead_ends = allocate(len(pieces.data), np.int32)
        count = find_matches(pieces.text_ranges(), self._dfa, dead_ends, found)
        return Matches(found[0, :count], found[1, :count], found[2, :count])

    @cached_property
    def tiles(self) -> bool:
        return not self._may_be_empty and not self._may_fail_on.any()

    def cuts(self, joins: Flags) -> tuple[Cuts, Cuts]:
        if self._may_be_empty:
            return Cuts.none(), Cuts.none()
        firsts, at_end = self._next[START, :-1], self._accepts[:, -1]
        sealed = ~(self._follows @ ~self._stops)
        # [class, whether it may be in a gap and in a match], on the left and on the right.
        lefts = np.stack([~at_end[firsts], self._follows @ at_end], axis=1)
        rights = np.stack([self._may_fail_on, firsts != DEAD], axis=1)
        apart = sealed & ~(lefts @ joins @ rights.T)
        return Cuts.by_class(self._classes, apart), Cuts.by_class(self._classes, sealed)

    def halving_cuts(self) -> Cuts:
        if self._may_be_empty:
            return Cuts.none()
        steps = self._next[:, :-1]
        # The match could end here, and goes on just as a new one, sure to succeed, would start.
        resumes = self._accepts[:, -1:] & (steps == steps[START]) & ~self._may_fail_on
        return Cuts.by_class(self._classes, ~(self._follows @ ~(self._stops | resumes)))

    @cached_property
    def ends_before_last_space(self) -> bool:
        blanks, printables = self._classes[list(b" \t\n\r")], np.unique(self._classes[PRINTABLES])
        states, space = self._follows[blanks].any(axis=0), blanks[0]
        then = np.ix_(self._next[states, space], printables)
        same_verdict = self._accepts[states, space] == self._accepts[states, -1]
        goes_on = (self._next[then] != DEAD) | self._accepts[then]
        return bool(self.tiles and same_verdict.all() and not goes_on.any())

    @cached_property
    def _follows(self) -> Flags:
        """`[class, state]`: whether reading that class can lead to that state."""
        return states_after(self._next[:, :-1])

    @cached_property
    def _stops(self) -> Flags:
        """`[state, class]`: whether such a character ends the search as the text's end would."""
        same_verdict = self._accepts[:, :-1] == self._accepts[:, -1:]
        stops: Flags = (self._next[:, :-1] == DEAD) & same_verdict
        return stops

    @cached_property
    def _may_fail_on(self) -> Flags:
        """For each class, whether a search that starts at it may find no match."""
        may_fail = np.arange(len(self._next)) == DEAD
        while True:
            failing: Flags = ~self._accepts & may_fail[self._next]
            if np.array_equal(may_fail, grown := failing.any(axis=1)):
                return failing[START, :-1]
            may_fail = grown


def states_after(targets: Positions) -> Flags:
    """Invert `targets[state, class]` to `[class, state]`: whether that class ever leads there."""
    follows = np.zeros(targets.T.shape, np.bool_)
    follows[np.arange(len(follows)), targets] = True
    return follows


def _determinize(nfa: Nfa, width: int) -> tuple[Positions, Flags]:
    """The subset construction. Returns the DFA's `_next` and `_accepts`."""
    states: list[tuple[int, ...]] = [(), (nfa.start,)]
    numbers = {(): DEAD, (nfa.start,): START}
    targets, accepts, work = [], [], 0
    for threads in states:  # The list grows as states are found.
        work += len(threads) * width
        if work > MOST_WORK:
            raise NeedsBacktracking
        for upcoming in range(width):
            advanced, matched = nfa.advance(threads, upcoming)
            if advanced not in numbers:
                numbers[advanced] = len(states)
                states.append(advanced)
            targets.append(numbers[advanced])
            accepts.append(matched)
    return np.array(targets, np.int64).reshape(-1, width), np.array(accepts).reshape(-1, width)
