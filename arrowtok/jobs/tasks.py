"""The pieces of a job that executors run. Each delivers its files and a record, or nothing."""

import base64
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import pyarrow as pa

from arrowtok.io.store.folder import SCRATCH, OutputFolder
from arrowtok.io.writers.base import Part, TablePart, in_split
from arrowtok.jobs.executors.base import Advance
from arrowtok.jobs.plan import Plan
from arrowtok.jobs.records import Delivery, File, Record
from arrowtok.jobs.shuffling import Dealer, Draw, bucket_count, dealt_to, permuted
from arrowtok.jobs.splitting import UnitReader
from arrowtok.jobs.token_counter import TokenCounter
from arrowtok.steps.chain import ChainPass, Measure, states_from_bytes, states_to_bytes

HELD, DEALT = ".held", ".dealt"
_WARM_UP_ROWS = 64


@dataclass(frozen=True)
class Job:
    """What all the tasks share."""

    plan: Plan
    folder: OutputFolder


@dataclass(frozen=True)
class Order:
    """What one task is to do."""

    name: str
    # A digest of all that the task's result depends on.
    basis: str
    index: int = 0
    whole: Measure = field(default_factory=Measure)
    # For each split and each step, how many rows come before this task's.
    first_rows: Sequence[Sequence[int]] = ((), ())
    # What earlier tasks left for this one.
    files: Sequence[File] = ()
    notes: Mapping[str, str] = field(default_factory=dict)


def warm_up(job: Job) -> None:
    """Run the steps on a few rows, which loads their kernels and builds their tables."""
    reader = UnitReader(job.plan, 0, lambda _: None)
    for split, batch in reader:
        with reader.locating(split, 0):
            list(job.plan.chain.start().feed(batch.slice(0, _WARM_UP_ROWS)))
        return


def measure_unit(job: Job, order: Order, advance: Advance) -> Record:
    measures = []
    for split in range(len(job.plan.splits)):
        reader = UnitReader(job.plan, order.index, (lambda _: None) if split else advance)
        with reader.locating(split, 0):
            measures.append(job.plan.chain.measure(batch for to, batch in reader if to == split))
    with Delivery(job.folder, order.name, order.basis) as delivery:
        delivery.record.notes["measures"] = [each.to_json() for each in measures]
        return delivery.commit()


def write_unit(job: Job, order: Order, advance: Advance) -> Record:
    with Delivery(job.folder, order.name, order.basis) as delivery:
        reader = UnitReader(job.plan, order.index, advance)
        lanes = _lanes(job.plan, order, delivery)
        first_rows = [sum(each.steps.rows[:1]) for each in lanes]
        for split, batch in reader:
            with reader.locating(split, first_rows[split]):
                lanes[split].write(lanes[split].steps.feed(batch))
        for split, lane in enumerate(lanes):
            with reader.locating(split, first_rows[split]):
                lane.write(lane.steps.settle())
            if any(state is not None for state in lane.steps.states()):
                name = f"{SCRATCH}/{in_split(lane.split, lane.stem)}{HELD}"
                delivery.write(name, [states_to_bytes(lane.steps.states())], lane.split)
            lane.close()
        delivery.record.input_rows, delivery.record.input_bytes = reader.rows, reader.bytes
        return delivery.commit()


def write_remainders(job: Job, order: Order, advance: Advance) -> Record:
    """One last pass, over what the steps held back at the end of each unit."""
    with Delivery(job.folder, order.name, order.basis) as delivery:
        for lane in _lanes(job.plan, order, delivery):
            for file in _of_split(order.files, lane.split):
                lane.write(lane.steps.feed_states(states_from_bytes(job.folder.read(file.name))))
                advance(file.size)
            lane.write(lane.steps.flush())
            lane.close()
        return delivery.commit()


def empty_bucket(job: Job, order: Order, advance: Advance) -> Record:
    plan, buckets = job.plan, bucket_count(job.plan.source)

    def gathered(split: str) -> Iterator[pa.RecordBatch]:
        for file in _of_split(order.files, split):
            with job.folder.open(file.name) as opened:
                yield from dealt_to(opened, order.index, buckets)

    with Delivery(job.folder, order.name, order.basis) as delivery:
        for position, split in enumerate(plan.splits):
            random = Draw.PERMUTE.generator(plan.options.seed, position, order.index)
            rows = _Rows(partial(plan.format.part, delivery, split, _stem(plan, order.index)))
            for batch in permuted(gathered(split), random):
                rows.write(batch)
            rows.close()
        advance(sum(file.size for file in order.files) // buckets)
        return delivery.commit()


def join(job: Job, order: Order, advance: Advance) -> Record:
    plan = job.plan
    with Delivery(job.folder, order.name, order.basis) as delivery:
        splits = {split: _of_split(order.files, split) for split in plan.splits}
        for split, files in splits.items():
            if not files and plan.format.keeps_parts:  # Readers need a part to find the columns.
                plan.format.part(delivery, split, _stem(plan, 0), _schema(plan, order)).close(0, 0)
                files.append(delivery.record.files[-1])
        plan.format.join(delivery, job.folder, splits, advance)
        return delivery.commit()


def schema_from_note(note: str) -> pa.Schema:
    return pa.ipc.read_schema(pa.py_buffer(base64.b64decode(note)))


class _Rows:
    """A part that is opened by its first rows, so that a task without rows leaves none."""

    def __init__(self, open_part: Callable[[pa.Schema], Part]) -> None:
        self._open_part = open_part
        self._part: Part | None = None
        self.tally = TokenCounter()

    def write(self, batch: pa.RecordBatch) -> None:
        self._part = self._part or self._open_part(batch.schema)
        self._part.write(batch)
        self.tally.add(batch)

    def close(self) -> None:
        if self._part:
            self._part.close(self.tally.rows, self.tally.tokens)


class _Lane:
    """One split's way through a task: a pass of the steps, into a part or the shuffle's buckets."""

    def __init__(
        self, plan: Plan, order: Order, delivery: Delivery, position: int, steps: ChainPass
    ) -> None:
        self.steps, self.split, self.stem = steps, plan.splits[position], _stem(plan, order.index)
        self._plan, self._delivery = plan, delivery
        self._random = Draw.DEAL.generator(plan.options.seed, position, order.index)
        self._rows = _Rows(self._open)

    def write(self, batches: Iterable[pa.RecordBatch]) -> None:
        for batch in batches:
            self._rows.write(self._plan.format.stored(batch))

    def close(self) -> None:
        self._rows.close()
        record, tally = self._delivery.record, self._rows.tally
        record.count(self.steps.counts)
        record.lengths._merge(tally.lengths)
        record.padding += tally.padding

    def _open(self, schema: pa.Schema) -> Part:
        if self._plan.chain.schema is None:
            note = base64.b64encode(schema.serialize()).decode()
            self._delivery.record.notes.setdefault("schemas", []).append(note)
        if not self._plan.options.shuffle:
            return self._plan.format.part(self._delivery, self.split, self.stem, schema)
        draft = self._delivery.open(f"{SCRATCH}/{in_split(self.split, self.stem)}{DEALT}")
        dealer = Dealer(draft, schema, bucket_count(self._plan.source), self._random)
        return TablePart(self._delivery, draft, self.split, dealer)


def _lanes(plan: Plan, order: Order, delivery: Delivery) -> list[_Lane]:
    chain = plan.chain.measured(order.whole)
    passes = (chain.start(first_row=order.first_rows[each]) for each in range(len(plan.splits)))
    return [_Lane(plan, order, delivery, *each) for each in enumerate(passes)]


def _stem(plan: Plan, index: int) -> str:
    """All of one width, so that the order of the names is the order of the rows."""
    return f"part-{index:0{max(5, len(str(len(plan.source.units))))}d}"


def _of_split(files: Iterable[File], split: str) -> list[File]:
    return [file for file in files if file.split == split]


def _schema(plan: Plan, order: Order) -> pa.Schema:
    if note := order.notes.get("schema"):
        return schema_from_note(note)
    return plan.format.stored(plan.chain.empty_output()).schema
