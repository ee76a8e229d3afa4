"""Finding the first row with each value, in bounded memory.

Each unit stores its rows' hashes, sorted. Each later task takes one range of hashes from all units,
and stores the rows that come first. An entry is three words: a hash's two, and the row's place.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from arrowtok.core.columns.buffers import valid_rows
from arrowtok.core.columns.hashes import hashes_of_rows, value_hashes
from arrowtok.io.source import InputBatch
from arrowtok.io.store.drafts import File
from arrowtok.io.store.folder import SCRATCH
from arrowtok.jobs.executors.base import Advance
from arrowtok.jobs.plan import Plan
from arrowtok.jobs.records import HASHES, Record
from arrowtok.jobs.tasks.base import Assignment, Job, recording
from arrowtok.jobs.tasks.reading import key_column, read_unit, with_late_fields
from arrowtok.jobs.tasks.sections import SectionWriter, read_sections
from arrowtok.kernels.runtime.types import Positions

FIRSTS = ".firsts"

# The entries that are sorted at once.
SORTED_BYTES = 24 << 20
# Hashes are stored in ranges, by their first byte.
_RANGES = 256
_RANGE_STARTS = np.arange(-_RANGES // 2, _RANGES // 2, dtype=np.int64) << 56
# A place is the number of the unit's part, and then the row in so many bits.
_ROW_BITS = 40


def finder_count(hashes: Sequence[File]) -> int:
    """How many tasks share the ranges of these files."""
    return min(sum(file.size for file in hashes) // SORTED_BYTES + 1, _RANGES)


def hash_unit(job: Job, task: Assignment, advance: Advance) -> Record:
    """Store the hashes of a unit's rows."""

    def work(plan: Plan, advance: Advance) -> Record:
        with recording(job, task) as (drafts, record):
            draft = drafts.open(f"{HASHES}/{plan.stem(task.index)}")
            writer = SectionWriter(draft)
            for entries in map(_firsts, _runs(plan, task, advance)):
                bounds = np.append(entries[:, 0].searchsorted(_RANGE_STARTS), len(entries))
                writer.write(entries.ravel(), 3 * bounds)
            writer.close()
            drafts.add(draft)
        return record

    return with_late_fields(job, task, advance, work)


def find_firsts(job: Job, task: Assignment, advance: Advance) -> Record:
    """Store, for each unit, the rows that are first with a hash in this task's range."""
    earlier, units = job.plan.earlier, len(job.plan.source.units)
    files = [(earlier.folder or job.folder, file) for file in earlier.hashes]
    files += [(job.folder, file) for file in task.files]
    ranges = [_RANGES * each // task.count for each in (task.index, task.index + 1)]
    passes = sum(file.size for _, file in files) // task.count // (2 * SORTED_BYTES) + 1
    unit_starts = (earlier.parts + np.arange(units + 1)) << _ROW_BITS
    with recording(job, task) as (drafts, record):
        draft = drafts.open(f"{SCRATCH}/{task.name}{FIRSTS}")
        writer = SectionWriter(draft)
        for one_pass in range(passes):
            found = [np.empty((0, 3), np.int64)]
            for folder, file in files:
                for words in read_sections(folder, file, _RANGES, *ranges):
                    entries = words.reshape(-1, 3)
                    found.append(entries[entries[:, 1] % passes == one_pass])
            places = np.sort(_firsts(np.concatenate(found))[:, 2])
            places = places[places >= unit_starts[0]]
            writer.write(places & (1 << _ROW_BITS) - 1, places.searchsorted(unit_starts))
        writer.close()
        drafts.add(draft)
        advance(sum(file.size for file in task.files) // task.count)
    return record


def _runs(plan: Plan, task: Assignment, advance: Advance) -> Iterator[Positions]:
    """A unit's entries, as many at a time as are sorted at once."""
    held, size = list[Positions](), 0
    for given in read_unit(plan, task, plan.hashed_columns, Record(), advance):
        held.append(_entries(plan, given))
        if (size := size + held[-1].nbytes) >= SORTED_BYTES:
            yield np.concatenate(held)
            held, size = [], 0
    if held:
        yield np.concatenate(held)


def _entries(plan: Plan, given: InputBatch) -> Positions:
    values = key_column(given, str(plan.options.deduplicate))
    places = (plan.earlier.parts + given.unit.index << _ROW_BITS) + given.rows
    hashes = value_hashes(values)
    if (valid := valid_rows(values)) is not None:  # A null equals nothing, so its place stands in.
        hashes[~valid] = ~hashes_of_rows(places[~valid, None])
    return np.column_stack([hashes, places])


def _firsts(entries: Positions) -> Positions:
    """Of each hash the entry with the least place, sorted by hash."""
    entries = entries.take(entries[:, 0].argsort(), axis=0)
    # Sorting by all three words is slow, and few entries share their first.
    shares = np.flatnonzero(entries[1:, 0] == entries[:-1, 0])
    tied = np.union1d(shares, shares + 1)
    entries[tied] = entries[tied[np.lexsort(entries[tied].T[::-1])]]
    repeats = shares[entries[shares, 1] == entries[shares + 1, 1]] + 1
    return np.delete(entries, repeats, axis=0) if len(repeats) else entries
