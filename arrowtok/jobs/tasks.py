"""The pieces of a job that executors run. Each leaves its files and a record, or nothing."""

import base64
import posixpath
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import pyarrow as pa

from arrowtok.core.columns.sizes import byte_size
from arrowtok.engine.layout.options import EncodeOptions
from arrowtok.errors import ArrowtokError, LaterRowError
from arrowtok.io.source import InputBatch
from arrowtok.io.store.drafts import Drafts, File
from arrowtok.io.store.folder import SCRATCH, OutputFolder
from arrowtok.io.writers.base import FilePart, Part
from arrowtok.io.writers.scratch import checked_blocks
from arrowtok.jobs.executors.base import Advance
from arrowtok.jobs.plan import Plan
from arrowtok.jobs.records import Record, commit
from arrowtok.jobs.shuffling import RandomUse, bucket_count, dealer, dealt_to, permuted
from arrowtok.jobs.token_counter import TokenCounter
from arrowtok.steps.chain.measure import Measure
from arrowtok.steps.chain.states import states_from_bytes, states_to_bytes
from arrowtok.steps.context import Place
from arrowtok.steps.variables import ChangeWatch, StandIns

# The suffixes of scratch files: the rows that steps held back, and those dealt for a shuffle.
HELD, DEALT = ".held", ".dealt"


class Job:
    """What all tasks share. Each worker process has a copy."""

    def __init__(self, plan: Plan, folder: OutputFolder) -> None:
        self.plan, self.folder = plan, folder

    def __reduce__(self) -> tuple[Any, ...]:
        return Job, (self.plan, self.folder)

    @cached_property
    def stand_ins(self) -> StandIns:
        return StandIns(self.plan.chain.steps[: self.plan.chain.last_measured + 1])

    @cached_property
    def watch(self) -> ChangeWatch:
        return ChangeWatch(self.plan.chain.steps)

    def warm_up(self) -> None:
        """Load the tokenizers' kernels and build their tables, for workers to inherit.

        No step is run, since it might remember the rows.
        """
        plain = EncodeOptions(padding=False, truncation=False)
        for snapshot in self.plan.tokenizers:
            with suppress(ArrowtokError):  # A vocabulary may lack these words.
                snapshot.encoder.encode(["A few words, to warm up."], None, plain)


@dataclass(frozen=True)
class Assignment:
    """What one task is to do."""

    name: str
    # A digest of all that the task's result depends on.
    basis: str
    # The number of its work unit, or of its bucket.
    index: int = 0
    # The row of its file at which the unit starts, where a step needs that.
    file_row: int | None = None
    whole: Measure = field(default_factory=Measure)
    # For each split and each step, how many rows come before this task's.
    first_rows: Sequence[Sequence[int]] = ((), ())
    # Whether other copies of the steps are given other rows.
    is_one_of_several: bool = False
    # What earlier tasks left for this one: files, and the output's schema as `schema_note`.
    files: Sequence[File] = ()
    schema: str | None = None

    def files_of(self, split: str) -> list[File]:
        return [file for file in self.files if file.split == split]


def count_unit(job: Job, task: Assignment, advance: Advance) -> Record:
    """Count the rows that a unit has of a file which goes on in the next unit."""
    unit = job.plan.source.units[task.index]
    with _recording(job, task) as (_, record):
        record.notes["rows"] = job.plan.source.count(unit.fragments[-1])
        advance(unit.size)
    return record


def measure_unit(job: Job, task: Assignment, advance: Advance) -> Record:
    """Find a unit's longest rows, and how many rows reach each step."""
    with _recording(job, task) as (_, record), job.stand_ins.in_place(), _naming_unit(task):
        passes = [job.plan.chain.start(measuring=True) for _ in job.plan.splits]
        for split, given in _read_splits(job.plan, task, Record(), advance):
            list(passes[split].feed_input(given))
        record.notes["measures"] = [one.measure().to_json() for one in passes]
    return record


def write_unit(job: Job, task: Assignment, advance: Advance) -> Record:
    """Take a unit through the steps into a part for each split, and store what they hold back."""
    vars(job).pop("stand_ins", None)  # Measuring is over, and the copies may be large.
    watch = job.watch if task.is_one_of_several else ChangeWatch(())
    with _recording(job, task) as (drafts, record), _naming_unit(task):
        outputs = _split_outputs(job.plan, task, drafts, record)
        for split, given in _read_splits(job.plan, task, record, advance):
            outputs[split].write(outputs[split].steps.feed_input(given))
            if len(given.rows):
                watch.check()
        for output in outputs:
            output.write(output.steps.settle())
            if any(state is not None for state in output.steps.states()):
                held = states_to_bytes(output.steps.states())
                drafts.write(output.scratch_name(HELD), [held], output.split)
            output.close()
    return record


def write_remainders(job: Job, task: Assignment, advance: Advance) -> Record:
    """One last pass, over what the steps held back at the end of each unit."""
    with _recording(job, task) as (drafts, record):
        for position, output in enumerate(_split_outputs(job.plan, task, drafts, record)):
            output.steps.move_to(Place(None, position))
            for file in task.files_of(output.split):
                states = states_from_bytes(b"".join(checked_blocks(job.folder, file)))
                output.write(output.steps.feed_states(states))
                advance(file.size)
            output.write(output.steps.flush())
            output.close()
    return record


def write_bucket(job: Job, task: Assignment, advance: Advance) -> Record:
    """Permute the rows that were dealt to one bucket of a shuffle, into a part for each split."""
    plan, buckets = job.plan, bucket_count(job.plan.source)

    def gathered(split: str) -> Iterator[pa.RecordBatch]:
        for file in task.files_of(split):
            with job.folder.open(file.name) as opened:
                yield from dealt_to(opened, task.index, buckets)

    with _recording(job, task) as (drafts, record):
        for position, split in enumerate(plan.splits):
            random = RandomUse.PERMUTE.generator(plan.options.seed, position, task.index)
            part = _CountedPart(partial(plan.writer.part, drafts, split, _stem(plan, task.index)))
            for batch in permuted(gathered(split), random):
                part.write(batch)
            part.close()
        advance(sum(file.size for file in task.files) // buckets)
    return record


def join(job: Job, task: Assignment, advance: Advance) -> Record:
    """Have the writer make one whole of each split's parts."""
    plan = job.plan
    with _recording(job, task) as (drafts, record):
        splits = {split: task.files_of(split) for split in plan.splits}
        for split, files in splits.items():
            if not files and not plan.writer.is_flat:  # Readers need a part to find the columns.
                plan.writer.part(drafts, split, _stem(plan, 0), _schema(plan, task)).close(0, 0)
                files.append(drafts.files[-1])
        plan.writer.join(drafts, splits, advance)
    return record


def schema_note(schema: pa.Schema) -> str:
    return base64.b64encode(schema.serialize()).decode()


def schema_from_note(note: str) -> pa.Schema:
    return pa.ipc.read_schema(pa.py_buffer(base64.b64decode(note)))


@contextmanager
def _recording(job: Job, task: Assignment) -> Iterator[tuple[Drafts, Record]]:
    """A task's files and its record, which are committed unless it fails."""
    with Drafts(job.folder) as drafts:
        yield drafts, (record := Record(drafts.files))
        commit(drafts, task.name, task.basis, record)


@contextmanager
def _naming_unit(task: Assignment) -> Iterator[None]:
    try:
        yield
    except LaterRowError as error:
        raise ArrowtokError(f"work unit {task.index}, {error}") from None


def _read_splits(
    plan: Plan, task: Assignment, record: Record, advance: Advance
) -> Iterator[tuple[int, InputBatch]]:
    """A unit's rows, each batch with the position of its split. `record` counts them."""
    unit, told = replace(plan.source.units[task.index], file_row=task.file_row), 0
    random = RandomUse.SPLIT.generator(plan.options.seed, 0, unit.index)
    for given in plan.chain.read(plan.source, unit):
        record.input_rows += len(given.batch)
        record.input_bytes += byte_size(given.batch)
        if share := plan.options.validation_share:
            held_out = random.random(len(given.batch)) < share
            yield from enumerate(map(given.filter, (~held_out, held_out)))
        else:
            yield 0, given
        done = unit.size * record.input_rows // unit.rows if unit.rows else record.input_bytes
        advance(min(done, unit.size) - told)
        told = min(done, unit.size)
    advance(unit.size - told)


class _CountedPart:
    """A part that counts its tokens. Its first rows open it, so that no rows leave no file."""

    def __init__(self, open_part: Callable[[pa.Schema], Part]) -> None:
        self._open_part = open_part
        self._part: Part | None = None
        self.counter = TokenCounter()

    def write(self, batch: pa.RecordBatch) -> None:
        self._part = self._part or self._open_part(batch.schema)
        self._part.write(batch)
        self.counter.add(batch)

    def close(self) -> None:
        if self._part:
            self._part.close(self.counter.rows, self.counter.tokens)


class _SplitOutput:
    """One split in a task: its pass of the `steps`, and the part or buckets that it writes to."""

    def __init__(
        self, plan: Plan, task: Assignment, drafts: Drafts, record: Record, position: int
    ) -> None:
        self.steps = plan.chain.measured(task.whole).start(first_row=task.first_rows[position])
        self.split, self._stem = plan.splits[position], _stem(plan, task.index)
        self._plan, self._drafts, self._record = plan, drafts, record
        self._random = RandomUse.DEAL.generator(plan.options.seed, position, task.index)
        self._part = _CountedPart(self._open)

    def scratch_name(self, suffix: str) -> str:
        return posixpath.join(SCRATCH, self.split, self._stem + suffix)

    def write(self, batches: Iterable[pa.RecordBatch]) -> None:
        for batch in batches:
            self._part.write(self._plan.writer.stored(batch))

    def close(self) -> None:
        self._part.close()
        counter, steps = self._part.counter, self._plan.chain.steps
        self._record.add(
            Record(steps=self.steps.counts, lengths=counter.lengths, padding=counter.padding)
        )
        self._record.last_step_declares = bool(steps) and steps[-1].columns_read is not None

    def _open(self, schema: pa.Schema) -> Part:
        if self._plan.chain.schema is None:
            self._record.notes.setdefault("schemas", []).append(schema_note(schema))
        if not self._plan.options.shuffle:
            return self._plan.writer.part(self._drafts, self.split, self._stem, schema)
        draft = self._drafts.open(self.scratch_name(DEALT))
        buckets = dealer(draft, schema, bucket_count(self._plan.source), self._random)
        return FilePart(self._drafts, draft, self.split, buckets)


def _split_outputs(
    plan: Plan, task: Assignment, drafts: Drafts, record: Record
) -> list[_SplitOutput]:
    return [_SplitOutput(plan, task, drafts, record, each) for each in range(len(plan.splits))]


def _stem(plan: Plan, index: int) -> str:
    """A part's name. All have one width, so that their order is the order of the rows."""
    return f"part-{index:0{max(5, len(str(len(plan.source.units))))}d}"


def _schema(plan: Plan, task: Assignment) -> pa.Schema:
    if task.schema is not None:
        return schema_from_note(task.schema)
    return plan.writer.stored(plan.chain.empty_output()).schema
