"""Where text may be cut so that its parts, encoded apart, give the tokens of the whole.

A rule speaks of the two characters beside a boundary, by `Kind`. Rules are derived backwards: each
component is told what the stages after it tolerate inside a piece, and answers for its own input.
Leaving out a safe cut costs only speed, so a component that cannot tell answers `Cuts.none()`.
"""

import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.columns.text import end_to_end, large_strings
from arrowtok.core.unicode.classes import CODE_POINTS
from arrowtok.core.unicode.mappings import combining_classes
from arrowtok.kernels.runtime.prepared import prepared
from arrowtok.kernels.runtime.types import Bytes, Flags, Positions
from arrowtok.kernels.text.edges import edge_characters


class Kind(IntEnum):
    """The kinds of character that cut rules tell apart. Every code point has exactly one.

    The first seven are ASCII, and the scanner finds them with vector instructions. "Wide" means
    outside ASCII.
    """

    SPACE = 0
    NEWLINE = 1  # LF and CR
    TAB = 2
    LETTER = 3
    DIGIT = 4
    APOSTROPHE = 5
    PUNCTUATION = 6  # the rest of printable ASCII
    WIDE_LETTER = 7
    IDEOGRAPH = 8
    MARK = 9
    WIDE_PUNCTUATION = 10
    WIDE_SYMBOL = 11
    WORD_MARKER = 12  # U+2581, which stands for a space in SentencePiece's vocabularies
    OTHER = 13  # controls, other whitespace, and all that is rare or irregular


KINDS = len(Kind)
# Printable ASCII, and the ranges that hold all that marks compose it into, such as "é" and "≠".
PRINTABLES = np.r_[0x21:0x7F, 0xC0:0x234, 0x1E00:0x1EFA, 0x2260, 0x226E, 0x226F]
_WIDE_KINDS = {
    "L": Kind.WIDE_LETTER,
    "M": Kind.MARK,
    "P": Kind.WIDE_PUNCTUATION,
    "S": Kind.WIDE_SYMBOL,
}


@cache
@prepared
def kind_table() -> Bytes:
    """The `Kind` of every code point.

    Components judge a kind by all its members, so any partition gives exact results. One irregular
    member would cost its whole kind its cuts, so irregular characters go to OTHER.
    """
    table = np.full(CODE_POINTS, Kind.OTHER, np.uint8)
    table[0x21:0x7F] = Kind.PUNCTUATION
    for first, last, kind in (
        *(("a", "z", Kind.LETTER), ("A", "Z", Kind.LETTER), ("0", "9", Kind.DIGIT)),
        *((" ", " ", Kind.SPACE), ("\t", "\t", Kind.TAB), ("'", "'", Kind.APOSTROPHE)),
        *(("\n", "\n", Kind.NEWLINE), ("\r", "\r", Kind.NEWLINE)),
        *(("\u4e00", "\u9fa5", Kind.IDEOGRAPH), ("\uac00", "\ud7a3", Kind.WIDE_LETTER)),
    ):
        table[ord(first) : ord(last) + 1] = kind
    for code in (*range(0xA1, 0x3100), *range(0xFF01, 0xFF5E)):
        table[code] = _wide_kind(chr(code))
    table[0x2581] = Kind.WORD_MARKER
    # Lowercasing, sorting marks and composing can make these out of regular characters.
    table[combining_classes()[0]] = Kind.MARK
    letters = np.r_[0x4CF, 0x13F8:0x13FD, 0x2D00:0x2D26, 0xAB70:0xABC0, 0x11099:0x110AC]
    table[letters] = Kind.WIDE_LETTER
    table[np.r_[0x385, 0x1FC1, 0x1FCD:0x1FD0, 0x1FDD:0x1FE0, 0x1FED]] = Kind.WIDE_SYMBOL
    return table


def _wide_kind(character: str) -> Kind:
    """The kind of a character outside ASCII: OTHER unless it is regular.

    It is regular if it is old enough that every Unicode version in use agrees on its category, and
    keeps that category when normalized.
    """
    group = unicodedata.ucd_3_2_0.category(character)[0]
    forms = character + unicodedata.normalize("NFKC", character)
    if all(unicodedata.category(each)[0] == group for each in forms):
        return _WIDE_KINDS.get(group, Kind.OTHER)
    return Kind.OTHER


@cache
def regular_characters() -> tuple[Positions, Pieces]:
    """Every character of a kind other than OTHER: as code points, and as one piece each."""
    codes, data, bounds = _regular_text()
    return codes, Pieces.of(large_strings(data, bounds))


@prepared
def _regular_text() -> tuple[Positions, Bytes, Positions]:
    codes = np.flatnonzero(kind_table() != Kind.OTHER)
    return codes, *end_to_end(list(map(chr, codes.tolist())))


def kinds_to_classes(classes: NDArray[Any], count: int) -> Flags:
    """A table `[kind, class]` of whether any character has both, given each code point's class."""
    occurs = np.zeros((KINDS, count), np.bool_)
    codes, _ = regular_characters()
    occurs[kind_table()[codes], classes[codes].astype(np.intp)] = True
    occurs[Kind.OTHER] = True
    return occurs


@dataclass(frozen=True, eq=False)
class Cuts:
    """A cut rule. `safe[left, right]` is whether text may be cut between those two kinds."""

    safe: Flags
    # Whether ASCII whitespace may also be cut before a last space that printable ASCII follows,
    # bare or composed with marks. That takes a third character to tell, so every operation here
    # forgets it.
    before_last_space: bool = False

    @classmethod
    def none(cls) -> "Cuts":
        return cls(np.zeros((KINDS, KINDS), np.bool_))

    @classmethod
    def between(cls, lefts: Iterable[int] = Kind, rights: Iterable[int] = Kind) -> "Cuts":
        """The rule that cuts between any of `lefts` and any of `rights`; by default, everywhere."""
        cuts = cls.none()
        cuts.safe[np.ix_(list(lefts), list(rights))] = True
        return cuts

    @classmethod
    def among(cls, characters: Flags) -> "Cuts":
        """The boundaries that may lie between two of `characters`, a flag for each code point."""
        kinds = np.flatnonzero(np.bincount(kind_table()[characters]))
        return cls.between(kinds, kinds)

    @classmethod
    def by_class(cls, classes: NDArray[Any], safe: Flags) -> "Cuts":
        """Translate a rule `safe[left, right]` from a component's character classes to kinds."""
        occurs = kinds_to_classes(classes, len(safe))
        return cls(_always(safe, occurs, occurs))

    def __and__(self, other: "Cuts") -> "Cuts":
        return Cuts(self.safe & other.safe)

    def __or__(self, other: "Cuts") -> "Cuts":
        return Cuts(self.safe | other.safe)

    def __sub__(self, other: "Cuts") -> "Cuts":
        return Cuts(self.safe & ~other.safe)

    def __bool__(self) -> bool:
        return bool(self.safe.any())

    def before_change(self, lasts: Flags, firsts: Flags) -> "Cuts":
        """The rule for a stage's input, if this is the rule for its output.

        A character of kind `k` turns into text that may start with the kinds `firsts[k]` and end
        with the kinds `lasts[k]`.
        """
        return Cuts(_always(self.safe, lasts, firsts))


def edges(pieces: Pieces) -> tuple[Positions, Positions]:
    """The first and the last code point of each piece; -1 for an empty one."""
    firsts, lasts = np.empty((2, len(pieces)), np.int64)
    edge_characters(pieces.data, pieces.starts, pieces.ends, firsts, lasts)
    return firsts, lasts


def edge_kinds(rewrite: Callable[[Pieces], Pieces]) -> tuple[Flags, Flags]:
    """The `lasts` and `firsts` of `Cuts.before_change`, found by rewriting every character."""
    codes, characters = regular_characters()
    result = rewrite(characters)
    firsts, lasts = edges(result)
    kinds = kind_table()[codes]
    becomes = np.zeros((2, KINDS, KINDS), np.bool_)
    becomes[[[0], [1]], kinds, kind_table()[[lasts, firsts]]] = True
    # Once a character is deleted, anything at all may stand beside the boundary.
    becomes[:, kinds[result.starts == result.ends]] = True
    becomes[:, Kind.OTHER] = True
    return becomes[0], becomes[1]


def _always(safe: Flags, lefts: Flags, rights: Flags) -> Flags:
    """Whether `safe` holds for all that each left kind, and each right kind, may stand for."""
    always: Flags = ~(lefts @ ~safe @ rights.T)
    return always
