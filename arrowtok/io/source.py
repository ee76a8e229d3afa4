"""What jobs ask of their input."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import pyarrow as pa

from arrowtok.errors import ArrowtokError, RowError

# A file, folder, glob or fsspec address, or a list of them; or a Table, RecordBatch or Dataset.
Inputs: TypeAlias = Any

# Units grow with the input: small ones spread a modest file over the workers, and large ones keep
# the parts of a large job few.
UNITS_WANTED = 64
SMALLEST_UNIT_BYTES = 8 << 20
LARGEST_UNIT_BYTES = 256 << 20


@dataclass(frozen=True)
class Fragment:
    """Consecutive rows of one file. Its format says what `start` and `stop` count."""

    start: int
    stop: int
    size: int
    rows: int | None = None
    file: int = 0


@dataclass(frozen=True)
class Unit:
    """Consecutive rows of the input that can be read without reading any others."""

    index: int
    # In bytes: before compression where the format records that, and otherwise as stored.
    size: int
    # These two are None where only reading would tell. `first_row` counts from the input's start.
    rows: int | None
    first_row: int | None
    fragments: tuple[Fragment, ...]


class Source(ABC):
    """Picklable. There is always a unit, even for no rows, and the input alone decides them."""

    schema: pa.Schema
    units: tuple[Unit, ...]

    @abstractmethod
    def read(self, unit: Unit, columns: Sequence[str] | None = None) -> Iterator[pa.RecordBatch]:
        """A unit's rows, with these columns in this order, in the same batches every time.

        A batch holds about 4 MB, or one larger row, and is never empty.
        """

    @abstractmethod
    def locate(self, unit: Unit, error: RowError) -> ArrowtokError:
        """`error`, whose row counts from the start of `unit`, with its file and row or line."""

    @abstractmethod
    def fingerprint(self, *, portable: bool = False) -> dict[str, str]:
        """For each file in order, its name below the files' common folder, and its version.

        A `portable` version leaves out the time of the last change, so that a copy has the same.
        """

    def paths(self) -> list[str]:
        """The files that hold the rows, each by its path within its file system."""
        return []

    def would_list(self, path: str) -> bool:
        """Whether a new file at `path` would be found by naming the same input again."""
        return False

    @property
    def size(self) -> int:
        return sum(unit.size for unit in self.units)

    @property
    def rows(self) -> int | None:
        return _total(unit.rows for unit in self.units)

    def schema_of(self, columns: Sequence[str] | None) -> pa.Schema:
        """The schema of the batches that `read` gives for these columns."""
        if columns is None:
            return self.schema
        return pa.schema([self.schema.field(name) for name in columns], self.schema.metadata)


def unit_bytes(input_bytes: int) -> int:
    return min(max(input_bytes // UNITS_WANTED, SMALLEST_UNIT_BYTES), LARGEST_UNIT_BYTES)


def plan_units(fragments: Sequence[Fragment]) -> tuple[Unit, ...]:
    """Gather the fragments, in order, into units of about one size."""
    target = unit_bytes(sum(fragment.size for fragment in fragments))
    groups: list[list[Fragment]] = [[]]
    size = 0
    for fragment in fragments:
        if size and size + fragment.size // 2 > target:
            groups.append([])
            size = 0
        _extend(groups[-1], fragment)
        size += fragment.size

    units: list[Unit] = []
    first_row: int | None = 0
    for index, group in enumerate(groups):
        rows = _total(fragment.rows for fragment in group)
        units.append(Unit(index, sum(each.size for each in group), rows, first_row, tuple(group)))
        first_row = _total((first_row, rows))
    return tuple(units)


def _extend(group: list[Fragment], new: Fragment) -> None:
    if group and (group[-1].file, group[-1].stop) == (new.file, new.start):
        old = group.pop()
        rows = _total((old.rows, new.rows))
        new = Fragment(old.start, new.stop, old.size + new.size, rows, old.file)
    group.append(new)


def _total(counts: Iterable[int | None]) -> int | None:
    total = 0
    for count in counts:
        if count is None:
            return None
        total += count
    return total
