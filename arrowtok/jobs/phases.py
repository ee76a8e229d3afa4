"""A job's phases in order, each of which does only the tasks that have not been done."""

import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Literal, TypeAlias

from arrowtok.errors import ArrowtokError
from arrowtok.io.writers.base import SUBFOLDERS
from arrowtok.jobs import tasks
from arrowtok.jobs.executors.base import Advance, Executor, Task
from arrowtok.jobs.locks import Share
from arrowtok.jobs.manifest import digest_of
from arrowtok.jobs.records import File, Record, are_whole, whole_records
from arrowtok.jobs.shuffling import bucket_count
from arrowtok.jobs.tasks import DEALT, HELD, Job, Order
from arrowtok.steps.chain import Measure

Phase: TypeAlias = Literal["plan", "measure", "write", "shuffle", "finalize"]
_Function: TypeAlias = Callable[[Job, Order, Advance], Record]


@dataclass(frozen=True)
class Progress:
    """How far a phase is, in bytes. `done` includes the `resumed` bytes of earlier runs."""

    phase: Phase
    done: int = 0
    total: int = 0
    resumed: int = 0


Watcher: TypeAlias = Callable[[Progress], object]


class Phases:
    def __init__(self, job: Job, fingerprint: str, executor: Executor, watcher: Watcher) -> None:
        self._job, self._plan, self._units = job, job.plan, job.plan.source.units
        self._fingerprint, self._executor, self._watcher = fingerprint, executor, watcher
        self._done = whole_records(job.folder)

    def write(self, share: Share) -> list[Record]:
        """Run the steps over a share of the units, and if that is all, over their remainders."""
        whole, first_rows = self._measure(share)
        basis = digest_of([self._fingerprint, whole.to_json()])
        orders = [
            Order(f"write-{index:05d}", basis, index, whole, first_rows[index])
            for index in share.units(len(self._units))
        ]
        records = self._perform("write", tasks.write_unit, orders, self._unit_sizes(orders))
        if share == Share() and self._plan.chain.holds_rows:
            held = [file for file in _files(records) if file.name.endswith(HELD)]
            order = self._order("remainders", held, index=len(self._units))
            order = replace(order, whole=whole, first_rows=first_rows[-1])
            records += self._perform("finalize", tasks.write_remainders, [order], [_size(held)])
        return records

    def finalize(self, written: Sequence[Record]) -> list[File]:
        """Make the output of what `write` returned, and list its files."""
        self._require(_files(written))
        notes = self._common_schema(written)
        parts = [file for file in _files(written) if not file.name.endswith(HELD)]
        if self._plan.options.shuffle:
            parts = self._shuffle([file for file in parts if file.name.endswith(DEALT)])
        order = replace(self._order("join", parts), notes=notes)
        size = _size(file for file in parts if file.name.endswith(".ids"))
        joined = _files(self._perform("finalize", tasks.join, [order], [size]))
        files = [file for file in parts + joined if file.is_output]
        self._require(files)
        self._refuse_stray_parts(files)
        return sorted(files, key=lambda file: file.name)

    def _measure(self, share: Share) -> tuple[Measure, list[list[Sequence[int]]]]:
        """The whole input's measure, and the first rows of each unit and of what follows them."""
        chain, splits = self._plan.chain, range(len(self._plan.splits))
        counted = self._plan.source.rows is not None and len(splits) == 1
        if chain.needs_measuring or (chain.numbers_rows and not counted):
            measures = self._measured_units(share)
        else:
            measures = [[Measure((unit.rows or 0,)) for _ in splits] for unit in self._units]
        sums = [list(accumulate((m[s] for m in measures), initial=Measure())) for s in splits]
        whole = sum((each[-1] for each in sums), Measure())
        chain.measured(whole)  # Refuses extreme padding before any of it is written.
        return whole, [[before.rows for before in unit] for unit in zip(*sums, strict=True)]

    def _measured_units(self, share: Share) -> list[list[Measure]]:
        orders = [
            Order(f"measure-{index:05d}", self._fingerprint, index)
            for index in range(len(self._units))
        ]
        if share != Share():  # Shards that run at once each measure their own units first.
            own = orders[share.first :: share.parts]
            self._perform("measure", tasks.measure_unit, own, self._unit_sizes(own))
            self._done = whole_records(self._job.folder)
        records = self._perform("measure", tasks.measure_unit, orders, self._unit_sizes(orders))
        return [list(map(Measure.from_json, record.notes["measures"])) for record in records]

    def _shuffle(self, dealt: Sequence[File]) -> list[File]:
        buckets, order = bucket_count(self._plan.source), self._order("", dealt)
        orders = [replace(order, name=f"shuffle-{each:05d}", index=each) for each in range(buckets)]
        sizes = [_size(dealt) // buckets] * buckets
        return _files(self._perform("shuffle", tasks.empty_bucket, orders, sizes))

    def _order(self, name: str, files: Sequence[File], index: int = 0) -> Order:
        # A step that is not deterministic may have written these files differently before.
        basis = digest_of([self._fingerprint, [file.checksum for file in files]])
        return Order(name, basis, index, files=files)

    def _unit_sizes(self, orders: Sequence[Order]) -> list[int]:
        return [self._units[order.index].size for order in orders]

    def _perform(
        self, phase: Phase, function: _Function, orders: Sequence[Order], sizes: Sequence[int]
    ) -> list[Record]:
        waiting = [
            Task(function, order, f"the task {order.name}", size)
            for order, size in zip(orders, sizes, strict=True)
            if (order.name, order.basis) not in self._done
        ]
        total = sum(sizes)
        done = resumed = total - sum(task.size for task in waiting)

        def advance(count: int) -> None:
            nonlocal done
            done += count
            self._watcher(Progress(phase, done, total, resumed))

        advance(0)
        for task, record in zip(waiting, self._executor.map(waiting, advance), strict=True):
            self._done[task.argument.name, task.argument.basis] = record
        return [self._done[order.name, order.basis] for order in orders]

    def _require(self, files: Sequence[File]) -> None:
        sizes = self._job.folder.sizes()
        for file in files:
            if not are_whole([file], sizes):
                raise ArrowtokError(
                    f"{file.name} was written, but is not in {self._job.folder} now. All workers "
                    "must see the same folder. If they do, run the job again."
                )

    def _refuse_stray_parts(self, files: Sequence[File]) -> None:
        """A part outlives its record if that is damaged, or if its task, redone, gives no rows."""
        part = re.compile(rf"part-\d+\.{self._plan.options.format}")
        for name in sorted(self._job.folder.sizes().keys() - {file.name for file in files}):
            subfolder, base = posixpath.split(name)
            if subfolder in SUBFOLDERS and part.fullmatch(base):
                raise ArrowtokError(
                    f"{self._job.folder} holds {name}, which is not this job's, but would be read "
                    "with its parts. Move it away, and run the job again."
                )

    @staticmethod
    def _common_schema(records: Sequence[Record]) -> dict[str, str]:
        """Only tasks whose columns a user's step decides have noted them."""
        notes = [*dict.fromkeys(n for record in records for n in record.notes.get("schemas", ()))]
        schemas = [tasks.schema_from_note(note) for note in notes]
        for schema in schemas:
            if not schema.equals(schemas[0]):
                one, other = (
                    ", ".join(f"{field.name}: {field.type}" for field in each)
                    for each in (schemas[0], schema)
                )
                raise ArrowtokError(
                    f"The steps gave the columns ({one}) for one part and ({other}) for another. "
                    "Give the arrays that your step makes an explicit type."
                )
        return {"schema": notes[0]} if notes else {}


def _files(records: Iterable[Record]) -> list[File]:
    return [file for record in records for file in record.files]


def _size(files: Iterable[File]) -> int:
    return sum(file.size for file in files)
