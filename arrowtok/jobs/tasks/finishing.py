"""The tasks that make one output of the parts."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace

import pyarrow as pa

from arrowtok.io.schemas import conform, unrounded
from arrowtok.io.store.drafts import Drafts, File
from arrowtok.io.writers.base import TableWriter
from arrowtok.io.writers.flat import FlatWriter
from arrowtok.jobs.executors.base import Advance
from arrowtok.jobs.plan import Plan
from arrowtok.jobs.records import Record, commit
from arrowtok.jobs.tasks.base import (
    DEALT,
    Assignment,
    Job,
    recording,
    schema_from_note,
    schema_note,
)


def try_widening(job: Job, task: Assignment, advance: Advance) -> Record:
    """Find the schema, no narrower than the task's, that changes no value in its files."""
    schema = schema_from_note(str(task.schema))
    with recording(job, task) as (_, record):
        for file in task.files:
            for batch in _batches(job, file):
                schema = unrounded(batch, schema)
            advance(file.size)
        record.notes["schemas"] = [schema_note(schema)]
    return record


def widen_parts(job: Job, task: Assignment, advance: Advance) -> Record:
    """Write an earlier task's parts again under a wider schema, and amend that task's record."""
    assert task.record is not None
    schema = schema_from_note(str(task.schema))
    with Drafts(job.folder) as drafts:
        for file in task.files:
            stem = posixpath.basename(file.name).removesuffix(job.plan.writer.suffix)
            part = job.plan.writer.part(drafts, file.split, stem, schema)
            for batch in _batches(job, file):
                part.write(conform(batch, schema))
            part.close(file.rows, file.tokens)
            advance(file.size)
        files = [*drafts.files, *(file for file in task.record.files if file not in task.files)]
        record = replace(
            task.record, files=files, notes=task.record.notes | {"schemas": [task.schema]}
        )
        commit(drafts, task.name, task.basis, record)
    return record


def join(job: Job, task: Assignment, advance: Advance) -> Record:
    """Have the writer make one whole of each split's parts."""
    plan = job.plan
    with recording(job, task) as (drafts, record):
        splits = {split: task.files_of(split) for split in plan.splits}
        for split, files in splits.items():
            if not files and not plan.writer.is_flat:  # Readers need a part to find the columns.
                empty = plan.stored(plan.chain.empty_output()).schema if not task.schema else None
                schema = empty or schema_from_note(str(task.schema))
                plan.writer.part(drafts, split, plan.stem(0), schema).close(0, 0)
                files.append(drafts.files[-1])
        plan.writer.join(drafts, splits, advance)
    return record


def join_numbered(job: Job, task: Assignment, advance: Advance) -> Record:
    """Make one of a split's several flat files. The first is made even if it has no rows."""
    assert isinstance(job.plan.writer, FlatWriter)
    writer = replace(job.plan.writer, number=job.plan.earlier.flat_files + task.index)
    with recording(job, task) as (drafts, record):
        splits = {split: task.files_of(split) for split in job.plan.splits}
        writer.join(
            drafts, {s: files for s, files in splits.items() if files or not task.index}, advance
        )
    return record


def flat_files(plan: Plan, parts: Sequence[File]) -> list[list[File]]:
    """For each number of a flat file, the parts that make it up, in all splits."""
    assert isinstance(plan.writer, FlatWriter)
    most = (plan.options.max_tokens_per_file or float("inf")) * plan.writer.id_type.itemsize
    groups: list[list[File]] = [[]]
    for split in plan.splits:
        number = size = 0
        for file in (file for file in parts if file.split == split):
            if file.name.endswith(".ids"):  # Its lengths follow it.
                number, size = (number + 1, 0) if 0 < size > most - file.size else (number, size)
                size += file.size
            groups += [[]] if number == len(groups) else []
            groups[number].append(file)
    return groups


def _batches(job: Job, file: File) -> Iterator[pa.RecordBatch]:
    with job.folder.open(file.name) as opened:
        if file.name.endswith(DEALT):
            reader = pa.ipc.open_file(opened)
            yield from map(reader.get_batch, range(reader.num_record_batches))
        else:
            assert isinstance(job.plan.writer, TableWriter)
            yield from job.plan.writer.read(opened)
