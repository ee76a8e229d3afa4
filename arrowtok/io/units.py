"""Dividing an input into work units. The input alone decides them, never the workers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

# Units grow with the input: small ones spread a modest file over the workers, and large ones keep
# the parts of a large job few.
UNITS_WANTED = 64
SMALLEST_UNIT_BYTES = 8 << 20
LARGEST_UNIT_BYTES = 256 << 20


@dataclass(frozen=True)
class Fragment:
    """Consecutive rows of one file. Its reader says what `start` and `stop` count."""

    start: int
    stop: int
    size: int
    rows: int | None = None
    file: int = 0


@dataclass(frozen=True)
class Unit:
    """A work unit: consecutive rows of the input that can be read without reading any others."""

    index: int
    # In bytes: before compression where the format records that, and otherwise as stored.
    size: int
    # These two are None where only reading would tell. `first_row` counts from the input's start.
    rows: int | None
    first_row: int | None
    fragments: tuple[Fragment, ...]
    # Read no more than this many rows of the fragments.
    limit: int | None = None
    # The row of its first file at which it starts, where a job has counted that for it.
    file_row: int | None = None

    def start(self, rows: int) -> "Unit":
        """The unit's first rows."""
        if self.rows is None:
            return replace(self, limit=rows)
        rows = min(rows, self.rows)
        return replace(self, rows=rows, size=self.size * rows // max(self.rows, 1), limit=rows)


def unit_bytes(input_bytes: int) -> int:
    return min(max(input_bytes // UNITS_WANTED, SMALLEST_UNIT_BYTES), LARGEST_UNIT_BYTES)


def grouped(fragments: Sequence[Fragment]) -> list[list[Fragment]]:
    """Gather fragments, in order, into groups of about one size. Those that touch are joined."""
    target = unit_bytes(sum(fragment.size for fragment in fragments))
    groups: list[list[Fragment]] = [[]]
    size = 0
    for new in fragments:
        if size and size + new.size // 2 > target:
            groups.append([])
            size = 0
        group, size = groups[-1], size + new.size
        if group and (group[-1].file, group[-1].stop) == (new.file, new.start):
            old = group.pop()
            rows = total_rows((old.rows, new.rows))
            new = Fragment(old.start, new.stop, old.size + new.size, rows, old.file)
        group.append(new)
    return groups


def units_of(groups: Iterable[Sequence[Fragment]]) -> tuple[Unit, ...]:
    units: list[Unit] = []
    first_row: int | None = 0
    for index, group in enumerate(groups):
        rows = total_rows(fragment.rows for fragment in group)
        units.append(Unit(index, sum(each.size for each in group), rows, first_row, tuple(group)))
        first_row = total_rows((first_row, rows))
    return tuple(units)


def total_rows(counts: Iterable[int | None]) -> int | None:
    """The sum, if every count is known."""
    listed = list(counts)
    return None if None in listed else sum(filter(None, listed))
