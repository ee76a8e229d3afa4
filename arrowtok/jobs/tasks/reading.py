"""A work unit's rows as the steps get them: without duplicates, and divided into the splits."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict, replace
from typing import TypeVar

import numpy as np
import pyarrow as pa

from arrowtok.core.columns.buffers import valid_rows
from arrowtok.core.columns.hashes import hashes_of_rows, value_hashes
from arrowtok.core.columns.nested import exposed, overlaps
from arrowtok.core.columns.sizes import byte_size
from arrowtok.errors import RowError
from arrowtok.io.bad_rows import BadRow, OnBadRow
from arrowtok.io.readers.base import LateField
from arrowtok.io.source import InputBatch
from arrowtok.io.store.drafts import Draft, Drafts
from arrowtok.io.widening import TEXT, has_text
from arrowtok.jobs.executors.base import Advance
from arrowtok.jobs.plan import Plan
from arrowtok.jobs.records import BAD_ROWS, Record
from arrowtok.jobs.shuffling import RandomUse
from arrowtok.jobs.tasks.base import Assignment, Job
from arrowtok.jobs.tasks.first_rows import FirstRows
from arrowtok.kernels.runtime.types import Flags
from arrowtok.resources import in_worker
from arrowtok.resources.overlap import ahead
from arrowtok.steps.variables import ChangeWatch

Result = TypeVar("Result")


def with_late_fields(
    job: Job, task: Assignment, advance: Advance, work: Callable[[Plan, Advance], Result]
) -> Result:
    """Do a unit's `work`: again with a wider schema, if a row turns out not to fit the job's."""
    unit, told = job.plan.source.units[task.index], 0
    watch = ChangeWatch(job.plan.chain.steps if job.plan.source.rows is None else ())

    def counting(count: int) -> None:
        nonlocal told
        told += count
        advance(count)

    try:
        return work(job.plan, counting)
    except LateField:
        if watch.has_changed():  # A step that remembers rows must not see them twice.
            raise
    result = work(job.plan.rescanned(unit), lambda _: None)
    advance(unit.size - told)
    return result


def read_unit(
    plan: Plan,
    task: Assignment,
    columns: Sequence[str],
    record: Record,
    advance: Advance,
    on_bad_row: OnBadRow = None,
) -> Iterator[InputBatch]:
    """All of a unit's rows. `record` counts them. `on_bad_row` may be called in another thread."""
    unit, told = replace(plan.source.units[task.index], file_row=task.file_row), 0
    by_file = bool(plan.chain.needing("place") or plan.validation_files)
    # Ctrl-C cannot stop a thread, and one that waits for a store may do so for many minutes.
    reads_ahead = plan.source.is_local(unit) or in_worker()
    source = plan.source.reading_ahead() if reads_ahead and unit.limit is None else plan.source
    batches = source.batches(unit, columns, by_file=by_file, on_bad_row=on_bad_row)
    with ExitStack() as stack:
        if reads_ahead:
            batches = stack.enter_context(closing(ahead(batches, lambda it: byte_size(it.batch))))
        for given in batches:
            record.input_rows += len(given.batch)
            record.input_bytes += byte_size(given.batch)
            yield given
            done = unit.size * record.input_rows // unit.rows if unit.rows else record.input_bytes
            advance(min(done, unit.size) - told)
            told = min(done, unit.size)
    advance(unit.size - told)


def read_splits(
    job: Job,
    plan: Plan,
    task: Assignment,
    record: Record,
    advance: Advance,
    on_bad_row: OnBadRow = None,
) -> Iterator[tuple[int, InputBatch]]:
    """The rows that go to the steps, each batch with the position of its split."""
    firsts = FirstRows(job.folder, task) if plan.options.deduplicate else None
    random = RandomUse.SPLIT.generator(plan.options.seed, 0, plan.earlier.parts + task.index)
    for given in read_unit(plan, task, plan.columns, record, advance, on_bad_row):
        if firsts is not None and not (keep := firsts.among(given.rows)).all():
            record.duplicate_rows += int(np.count_nonzero(~keep))
            if not keep.any():
                continue
            given = given.filter(keep)
        held_out = _held_out(plan, given, random) if len(plan.splits) > 1 else None
        given = replace(given, batch=given.batch.select(plan.chain.columns))
        yield from enumerate(
            [given] if held_out is None else map(given.filter, (~held_out, held_out))
        )


def key_column(given: InputBatch, name: str) -> pa.Array:
    """A column to hash. A string is the same key in a unit that reads the column as JSON text."""
    keys = exposed(given.batch, [name])[name]
    if keys.type != TEXT or not any(
        has_text(field) for field in given.batch.schema if overlaps(field.name, [name])
    ):
        return keys
    texts = keys.to_pylist()
    return pa.array([json.loads(t) if t and t[0] == '"' else t for t in texts], TEXT)


class BadRowLog:
    """Counts a unit's skipped rows, and lists them in a file as JSON Lines."""

    def __init__(self, drafts: Drafts, record: Record, stem: str) -> None:
        self._drafts, self._record, self._stem = drafts, record, stem
        self._draft: Draft | None = None

    def add(self, row: BadRow) -> None:
        if self._draft is None:
            self._draft = self._drafts.open(f"{BAD_ROWS}/{self._stem}.jsonl")
            self._record.notes["first_bad_row"] = asdict(row)
        self._draft.write(json.dumps(asdict(row)).encode() + b"\n")
        self._record.bad_rows += 1

    def close(self) -> None:
        if self._draft is not None:
            self._drafts.add(self._draft)


def _held_out(plan: Plan, given: InputBatch, random: np.random.Generator) -> Flags:
    """Which rows go to the validation split."""
    options = plan.options
    if options.validation_key is None:
        draws = random.random(len(given.batch))
    else:
        keys = key_column(given, options.validation_key)
        if (valid := valid_rows(keys)) is not None:
            cause = "the validation_key is null, so the row has no split."
            raise given.locate(
                RowError(int(valid.argmin()), cause, f"column {options.validation_key!r}")
            )
        salted = value_hashes(keys) ^ value_hashes(pa.array([str(options.seed)]))
        draws = hashes_of_rows(salted)[:, 0].view(np.uint64) / 2.0**64
    return (draws < options.validation_share) | (given.file in plan.validation_files)
