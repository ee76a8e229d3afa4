"""The tasks that take rows through the steps."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from arrowtok.io.batching import concatenate
from arrowtok.io.schemas import conform, widest
from arrowtok.io.store.drafts import File
from arrowtok.io.writers.scratch import checked_blocks
from arrowtok.jobs.executors.base import Advance
from arrowtok.jobs.input_digests import record_for_unit
from arrowtok.jobs.plan import Plan
from arrowtok.jobs.records import Record
from arrowtok.jobs.shuffling import RandomUse, dealt_to, permuted
from arrowtok.jobs.tasks.base import Assignment, Job, naming_unit, recording, schema_from_note
from arrowtok.jobs.tasks.parts import SplitOutput
from arrowtok.jobs.tasks.reading import BadRowLog, read_splits, with_late_fields
from arrowtok.steps.chain.passes import ChainPass
from arrowtok.steps.chain.states import States, states_from_bytes
from arrowtok.steps.context import Place
from arrowtok.steps.variables import ChangeWatch


def count_unit(job: Job, task: Assignment, advance: Advance) -> Record:
    """Count the rows that a unit has of a file which goes on in the next unit."""

    def work(plan: Plan, advance: Advance) -> Record:
        unit = plan.source.units[task.index]
        with recording(job, task) as (_, record):
            record.notes["rows"] = plan.source.count(unit.fragments[-1])
            advance(unit.size)
        return record

    return with_late_fields(job, task, advance, work)


def measure_unit(job: Job, task: Assignment, advance: Advance) -> Record:
    """Find a unit's longest rows, and how many rows reach each step."""

    def work(plan: Plan, advance: Advance) -> Record:
        with recording(job, task) as (_, record):
            passes = [plan.chain.start(measuring=True) for _ in plan.splits]
            for split, given in read_splits(job, plan, task, Record(), advance):
                list(passes[split].feed_input(given))
            record.notes["measures"] = [one.measure().to_json() for one in passes]
        return record

    with job.stand_ins.in_place(), naming_unit(task):
        return with_late_fields(job, task, advance, work)


def write_unit(job: Job, task: Assignment, advance: Advance) -> Record:
    """Take a unit through the steps into a part for each split, and store what they hold back."""
    vars(job).pop("stand_ins", None)  # Measuring is over, and the copies may be large.
    watch = job.watch if task.is_one_of_several else ChangeWatch(())
    record_for_unit(job.folder, job.plan.source, job.plan.source.units[task.index])

    def work(plan: Plan, advance: Advance) -> Record:
        with recording(job, task) as (drafts, record):
            positions, chain = range(len(plan.splits)), plan.chain.measured(task.whole)
            passes = [chain.start(first_row=task.first_rows[n], stop=plan.cut) for n in positions]
            outputs = [SplitOutput(plan, task.index, n, drafts, record) for n in positions]
            skipped = BadRowLog(drafts, record, plan.stem(task.index))
            for split, given in read_splits(job, plan, task, record, advance, skipped.add):
                batches = passes[split].feed_input(given)
                if plan.cut is None:
                    outputs[split].write(batches, deal=plan.shuffles_rows)
                else:
                    outputs[split].deal_documents(batches)
                if len(given.rows):
                    watch.check()
            for steps, output in zip(passes, outputs, strict=True):
                output.write(steps.settle(), deal=plan.shuffles_rows)
                output.hold(steps)
                output.close(steps)
            skipped.close()
            if plan is not job.plan:
                record.notes["is_rescanned"] = True
        return record

    with naming_unit(task):
        return with_late_fields(job, task, advance, work)


def write_bucket(job: Job, task: Assignment, advance: Advance) -> Record:
    """Permute the rows that were dealt to one bucket, and take them through any remaining steps."""
    plan, number = job.plan, job.plan.earlier.parts + task.index

    def gathered(split: str) -> Iterator[pa.RecordBatch]:
        schema = schema_from_note(task.schema) if task.schema else None
        for file in task.files_of(split):
            with job.folder.open(file.name) as opened:
                for batch in dealt_to(opened, task.index, task.count):
                    yield batch if schema is None else conform(batch, schema)

    with recording(job, task) as (drafts, record), naming_unit(task):
        for position, split in enumerate(plan.splits):
            output = SplitOutput(plan, task.index, position, drafts, record)
            random = RandomUse.PERMUTE.generator(plan.options.seed, position, number)
            batches = permuted(gathered(split), random)
            if plan.cut is None:
                output.write(batches)
                output.close()
                continue
            steps = plan.chain.start(first=plan.cut)
            _allow_widening(steps, task, record)
            steps.move_to(Place(None, (number + 1) * len(plan.splits) + position))
            for batch in batches:
                output.write(steps.feed(batch))
            output.write(steps.settle())
            output.hold(steps)
            output.close(steps)
        advance(sum(file.size for file in task.files) // task.count)
    return record


def write_remainders(job: Job, task: Assignment, advance: Advance) -> Record:
    """One last pass, over what the steps held back at the end of each unit."""
    plan = job.plan
    with recording(job, task) as (drafts, record):
        for position, split in enumerate(plan.splits):
            output = SplitOutput(plan, task.index, position, drafts, record)
            chain = plan.chain.measured(task.whole)
            steps = chain.start(first_row=task.first_rows[position], first=plan.cut or 0)
            steps.move_to(Place(None, position))
            _allow_widening(steps, task, record)
            schemas = _widest_states(job, task.files_of(split)) if task.is_widened else {}
            for file in task.files_of(split):
                states = [
                    conform(state, schemas[index]) if schemas and state is not None else state
                    for index, state in enumerate(_states(job, file))
                ]
                output.write(steps.feed_states(states), deal=plan.shuffles_rows)
                advance(file.size)
            rest = list(steps.flush())
            if rest and plan.keeps_last_row_last:
                last = concatenate(rest)
                output.write([last[-1:]])
                rest = [last[:-1]] if len(last) > 1 else []
            output.write(rest, deal=plan.shuffles_rows)
            output.close(steps)
    return record


def _allow_widening(steps: ChainPass, task: Assignment, record: Record) -> None:
    """After late fields, the first output tells the schema, and not the plan."""
    if task.is_widened:
        steps.schema, record.notes["is_rescanned"] = None, True


def _widest_states(job: Job, files: Sequence[File]) -> dict[int, pa.Schema]:
    """By the position of each step, one schema for all that it held back."""
    schemas: dict[int, pa.Schema] = {}
    for file in files:
        for index, state in enumerate(_states(job, file)):
            if state is not None:
                schemas[index] = widest([schemas.get(index, state.schema), state.schema])
    return schemas


def _states(job: Job, file: File) -> States:
    return states_from_bytes(b"".join(checked_blocks(job.folder, file)))
