"""What a job learns of its whole input before it writes: row numbers and the longest row."""

from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any, NamedTuple

from arrowtok.errors import ArrowtokError
from arrowtok.kernels.runtime.types import Positions

# Padding is refused when it both multiplies the tokens this many times and makes this many.
_EXTREME_GROWTH = 32
_EXTREME_TOKENS = 1 << 27


class Lengths(NamedTuple):
    """A summary of the unpadded lengths of some rows."""

    rows: int = 0
    tokens: int = 0
    longest: int = 0

    @classmethod
    def of(cls, lengths: Positions) -> "Lengths":
        return cls(len(lengths), int(lengths.sum()), int(lengths.max(initial=0)))

    def merged(self, other: "Lengths") -> "Lengths":
        longest = max(self.longest, other.longest)
        return Lengths(self.rows + other.rows, self.tokens + other.tokens, longest)

    def refuse_extreme(self, column: str) -> None:
        padded = self.rows * self.longest
        if padded > max(_EXTREME_TOKENS, _EXTREME_GROWTH * self.tokens):
            raise ArrowtokError(
                f"Padding {column!r} to the longest row, of {self.longest:,} tokens, would turn "
                f"{self.tokens:,} tokens into {padded:,} ({padded // self.tokens} times as many). "
                f"Set max_length to cut the long rows: the mean is {self.tokens // self.rows:,}."
            )


@dataclass(frozen=True)
class Measure:
    """The row counts and lengths of part of the input. Parts add up, from `Measure()`."""

    # How many rows each step was given. The sum over earlier parts is a pass's `first_row`.
    rows: tuple[int, ...] = ()
    # By the step's position and the padded column.
    lengths: dict[tuple[int, str], Lengths] = field(default_factory=dict)

    def __add__(self, other: "Measure") -> "Measure":
        lengths = dict(self.lengths)
        for key, more in other.lengths.items():
            lengths[key] = lengths.get(key, Lengths()).merged(more)
        rows = tuple(map(sum, zip_longest(self.rows, other.rows, fillvalue=0)))
        return Measure(rows, lengths)

    def longest(self, step: int) -> dict[str, int]:
        """The longest row of each column that a step pads. An extreme one is refused."""
        own = {column: each for (index, column), each in self.lengths.items() if index == step}
        for column, lengths in own.items():
            lengths.refuse_extreme(column)
        return {column: lengths.longest for column, lengths in own.items()}

    def to_json(self) -> dict[str, Any]:
        lengths = [[*key, *each] for key, each in self.lengths.items()]
        return {"rows": list(self.rows), "lengths": lengths}

    @classmethod
    def from_json(cls, own: dict[str, Any]) -> "Measure":
        lengths = {(step, column): Lengths(*rest) for step, column, *rest in own["lengths"]}
        return cls(tuple(own["rows"]), lengths)
