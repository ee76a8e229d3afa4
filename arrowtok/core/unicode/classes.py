r"""Sets of characters, read from classes.txt, which scripts/derive_classes.py writes.

tokenizers holds several Unicode versions at once, so like-named sets differ on purpose:

- "whitespace", "numeric": Rust's `char::is_whitespace` and `is_numeric`.
- "word": `\w` of Rust's regex crate, behind `Whitespace` and added tokens' `single_word`.
- "punctuation": what `Punctuation` and `BertPreTokenizer` split at.
- "script:N": the groups of `UnicodeScripts`. Characters in none of them join any.
- "onig:...": Oniguruma's escapes, POSIX brackets and properties. "fold:N": its case variants.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from arrowtok.kernels.runtime.types import Flags, Positions

CODE_POINTS = 0x110000
TABLE = Path(__file__).with_name("classes.txt")


@dataclass(frozen=True, slots=True)
class CodeSet:
    """A set of code points, as the ascending `edges` of its ranges: start, stop, start, ..."""

    edges: tuple[int, ...] = ()

    @classmethod
    def of(cls, codes: Iterable[int]) -> "CodeSet":
        return cls.from_ranges((code, code + 1) for code in codes)

    @classmethod
    def from_ranges(cls, ranges: Iterable[tuple[int, int]]) -> "CodeSet":
        """The union of half-open ranges."""
        edges: list[int] = []
        for start, stop in sorted(ranges):
            if edges and start <= edges[-1]:
                edges[-1] = max(edges[-1], stop)
            else:
                edges += start, stop
        return cls(tuple(edges))

    def ranges(self) -> list[tuple[int, int]]:
        return list(zip(self.edges[::2], self.edges[1::2], strict=True))

    def codes(self) -> list[int]:
        return [code for start, stop in self.ranges() for code in range(start, stop)]

    def holds(self, codes: Positions) -> Flags:
        """Whether each of `codes` is a member."""
        held: Flags = np.array(self.edges, np.int64).searchsorted(codes, "right") % 2 == 1
        return held

    def flags(self) -> Flags:
        """A table with a flag for every code point: whether it is a member."""
        lengths = np.diff([0, *self.edges, CODE_POINTS])
        return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)

    def __invert__(self) -> "CodeSet":
        return CodeSet(tuple(sorted({*self.edges} ^ {0, CODE_POINTS})))

    def __or__(self, other: "CodeSet") -> "CodeSet":
        return CodeSet.from_ranges(self.ranges() + other.ranges())

    def __and__(self, other: "CodeSet") -> "CodeSet":
        return ~(~self | ~other)


@cache
def char_set(name: str) -> Flags:
    """For every code point, whether it is in the named set. The array is shared: do not write."""
    return code_set(name).flags()


@cache
def code_set(name: str) -> CodeSet:
    """The named set of classes.txt."""
    return CodeSet(tuple(int(edge, 16) for edge in _table()[name].split()))


def has_set(name: str) -> bool:
    return name in _table()


def code_sets(prefix: str) -> list[CodeSet]:
    """All the sets whose names start with `prefix`."""
    return [code_set(name) for name in _table() if name.startswith(prefix)]


@cache
def _table() -> dict[str, str]:
    lines = (line.split("\t") for line in TABLE.read_text(encoding="ascii").splitlines())
    return {name: edges for names, edges in lines for name in names.split()}
