"""A job's phases in order, each of which does only the tasks that have not been done."""

import posixpath
import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Literal, TypeAlias

from arrowtok.core.digests import digest_of
from arrowtok.errors import ArrowtokError, ArrowtokWarning
from arrowtok.io.store.drafts import File
from arrowtok.io.writers.base import SUBFOLDERS
from arrowtok.io.writers.scratch import damaged
from arrowtok.jobs import tasks
from arrowtok.jobs.executors.base import Advance, Executor, Task
from arrowtok.jobs.locks import Shard
from arrowtok.jobs.records import Record, are_whole, damaged_files, summed, whole_records
from arrowtok.jobs.shuffling import bucket_count
from arrowtok.jobs.tasks import DEALT, HELD, Assignment, Job
from arrowtok.steps.chain.measure import Measure
from arrowtok.steps.chain.passes import differing_schemas
from arrowtok.steps.context import total_reported
from arrowtok.steps.identity import step_title
from arrowtok.steps.protocol import holds_rows

Phase: TypeAlias = Literal["plan", "measure", "write", "shuffle", "finalize"]
_Function: TypeAlias = Callable[[Job, Assignment, Advance], Record]


@dataclass(frozen=True)
class Progress:
    """How far a phase of a job is: what the function `progress` of `run` is given.

    Attributes:
        phase: "plan", "measure", "write", "shuffle" or "finalize".
        done, total: Bytes of the phase's input.
        resumed: The part of `done` that earlier runs did.

    Example:
        >>> seen = []
        >>> report = run("fixtures/reviews.parquet", "out", [], progress=seen.append)
        >>> list(dict.fromkeys(each.phase for each in seen))
        ['plan', 'write', 'finalize']
    """

    phase: Phase
    done: int = 0
    total: int = 0
    resumed: int = 0


Watcher: TypeAlias = Callable[[Progress], object]


class Phases:
    """Turns each phase into tasks, and has the executor run those that the folder lacks."""

    def __init__(self, job: Job, fingerprint: str, executor: Executor, watcher: Watcher) -> None:
        self._job, self._plan, self._units = job, job.plan, job.plan.source.units
        self._fingerprint, self._executor, self._watcher = fingerprint, executor, watcher
        self._done = whole_records(job.folder)
        # The files that this run has written or checked.
        self._trusted: set[File] = set()

    def write(self, shard: Shard) -> list[Record]:
        """Run the steps over a shard's units, and if that is all of them, over their remainders."""
        units = self._placed_units(shard)
        whole, first_rows = self._measure(units, shard)
        basis = digest_of([self._fingerprint, whole.to_json()])
        resumes = any(name.startswith("write-") for name, _ in self._done)
        several = len(units) > 1 and (self._executor.is_parallel or shard != Shard() or resumes)
        own = [
            replace(unit, basis=basis, whole=whole, first_rows=rows, is_one_of_several=several)
            for unit, rows in zip(units, first_rows, strict=False)
        ][shard.first :: shard.step]
        records = self._perform_units("write", "write", tasks.write_unit, own)
        if shard == Shard():
            self._warn_if_unlike(whole, records)
        if shard == Shard() and self._plan.chain.holds_rows:
            held = [file for file in _files(records) if file.name.endswith(HELD)]
            last = self._assignment("remainders", held)
            last = replace(last, index=len(units), whole=whole, first_rows=first_rows[-1])
            records += self._perform("finalize", tasks.write_remainders, [last], [_size(held)])
        return records

    def finalize(self, written: Sequence[Record]) -> list[File]:
        """Make the output of what `write` returned, and list its files."""
        self._require(_files(written))
        schema = _common_schema(written)
        parts = [file for file in _files(written) if not file.name.endswith(HELD)]
        if self._plan.options.shuffle:
            parts = self._shuffle([file for file in parts if file.name.endswith(DEALT)])
        task = replace(self._assignment("join", parts), schema=schema)
        size = _size(file for file in parts if file.name.endswith(".ids"))
        joined = _files(self._perform("finalize", tasks.join, [task], [size]))
        files = [file for file in parts + joined if file.is_output]
        self._require(files)
        self._refuse_stray_parts(files)
        self._warn_of_short_rows(summed(written))
        return sorted(files, key=lambda file: file.name)

    def _placed_units(self, shard: Shard) -> list[Assignment]:
        """An assignment for each unit, with the row of its file if a step needs that."""
        source = self._plan.source
        units = [Assignment("", self._fingerprint, unit.index) for unit in self._units]
        if not self._plan.chain.needing("place") or len(units) == 1:
            return units
        ends = [(one.fragments[-1], other.fragments[0]) for one, other in pairwise(self._units)]
        uncounted = [n for n, (a, b) in enumerate(ends) if a.file == b.file and a.rows is None]
        counts = self._for_all("count", tasks.count_unit, [units[n] for n in uncounted], shard)
        for index, record in zip(uncounted, counts, strict=True):
            source.row_counts[ends[index][0]] = record.notes["rows"]
        rows = (source.file_row(unit.fragments[0]) for unit in self._units)
        return [replace(unit, file_row=row) for unit, row in zip(units, rows, strict=True)]

    def _measure(
        self, units: list[Assignment], shard: Shard
    ) -> tuple[Measure, list[list[Sequence[int]]]]:
        """The whole input's measure, and the first rows of each unit and of what follows them."""
        chain, splits = self._plan.chain, range(len(self._plan.splits))
        # The rows before a unit are known to the first step where the input states them.
        known = {0} if self._plan.source.rows is not None and len(splits) == 1 else set()
        if chain.needing("longest") or set(chain.needing("rows_before")) - known:
            records = self._for_all("measure", tasks.measure_unit, units, shard)
            measures = [list(map(Measure.from_json, each.notes["measures"])) for each in records]
        else:
            measures = [[Measure((unit.rows or 0,)) for _ in splits] for unit in self._units]
        sums = [list(accumulate((m[s] for m in measures), initial=Measure())) for s in splits]
        whole = sum((each[-1] for each in sums), Measure())
        chain.measured(whole)  # Refuses extreme padding before any of it is written.
        return whole, [[before.rows for before in unit] for unit in zip(*sums, strict=True)]

    def _warn_if_unlike(self, measured: Measure, records: Sequence[Record]) -> None:
        """Compare the rows that reached each step with those that did while measuring."""
        written, chain = summed(records), self._plan.chain
        for index, step in enumerate(chain.steps[: chain.last_measured]):
            if holds_rows(step) or not written.has_step_rows:  # Its rows come later.
                return
            if (now := written.steps[index].rows_out) != (before := measured.rows[index + 1]):
                warnings.warn(
                    f"The job measured its output first. Then {step_title(index, step)} gave "
                    f"{before:,} rows, but now {now:,}: it remembers rows in a place that cannot "
                    "be copied, or draws at random without a `context`. Rows may be missing, or "
                    "padded or numbered wrongly. Run that step in a job of its own first.",
                    ArrowtokWarning,
                    stacklevel=2,
                )
                return

    def _warn_of_short_rows(self, whole: Record) -> None:
        """Readers of a file with no index cut it at fixed lengths, which short rows shift."""
        counts, rows = total_reported(whole.steps), whole.lengths.rows
        if (
            self._plan.writer.marks_rows
            or counts["capacity"] <= counts["tokens"] + counts["padding"]
        ):
            return
        is_nearly_even = rows.total() - rows[max(rows, default=0)] <= len(self._plan.splits)
        if not is_nearly_even:  # Else only each file's last row is short.
            warnings.warn(
                f"Some packed rows are short, and the format {self._plan.options.format} does not "
                "record where rows end, so a reader that cuts the file by their length gets other "
                "rows. Pack with remainder='pad' or strategy='concat'.",
                ArrowtokWarning,
                stacklevel=2,
            )

    def _for_all(
        self, name: str, function: _Function, units: list[Assignment], shard: Shard
    ) -> list[Record]:
        """Measure units that every shard must know. Shards each begin with their own."""
        if shard != Shard() and units:
            self._perform_units("measure", name, function, units[shard.first :: shard.step])
            self._done = whole_records(self._job.folder)
        return self._perform_units("measure", name, function, units) if units else []

    def _shuffle(self, dealt: Sequence[File]) -> list[File]:
        # Each task reads only its share of these files, and so cannot check them.
        for file in damaged_files(self._job.folder, dealt if self._job.folder.local else ()):
            raise damaged(self._job.folder, file)
        buckets, task = bucket_count(self._plan.source), self._assignment("", dealt)
        each = [replace(task, name=f"shuffle-{n:05d}", index=n) for n in range(buckets)]
        sizes = [_size(dealt) // buckets] * buckets
        return _files(self._perform("shuffle", tasks.write_bucket, each, sizes))

    def _assignment(self, name: str, files: Sequence[File]) -> Assignment:
        # A step that is not deterministic may have written these files differently before.
        basis = digest_of([self._fingerprint, [file.checksum for file in files]])
        return Assignment(name, basis, files=files)

    def _perform_units(
        self, phase: Phase, name: str, function: _Function, units: Sequence[Assignment]
    ) -> list[Record]:
        named = [replace(unit, name=f"{name}-{unit.index:05d}") for unit in units]
        return self._perform(phase, function, named, [self._units[u.index].size for u in units])

    def _perform(
        self, phase: Phase, function: _Function, wanted: Sequence[Assignment], sizes: Sequence[int]
    ) -> list[Record]:
        self._forget_damaged(wanted)
        waiting = [
            Task(function, each, f"the task {each.name}", size)
            for each, size in zip(wanted, sizes, strict=True)
            if (each.name, each.basis) not in self._done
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
            self._trusted.update(record.files)
        return [self._done[each.name, each.basis] for each in wanted]

    def _forget_damaged(self, wanted: Sequence[Assignment]) -> None:
        """Have those tasks of earlier runs done again whose files are not as they were written."""
        keys = [key for each in wanted if (key := (each.name, each.basis)) in self._done]
        files = {*_files(self._done[key] for key in keys)} - self._trusted
        spoiled = {*damaged_files(self._job.folder, files)}
        self._trusted |= files - spoiled
        for key in keys:
            if not spoiled.isdisjoint(self._done[key].files):
                del self._done[key]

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
        part = re.compile(rf"part-\d+{re.escape(self._plan.writer.suffix)}")
        for name in sorted(self._job.folder.sizes().keys() - {file.name for file in files}):
            subfolder, base = posixpath.split(name)
            if subfolder in SUBFOLDERS and part.fullmatch(base):
                raise ArrowtokError(
                    f"{self._job.folder} holds {name}, which is not this job's, but would be read "
                    "with its parts. Move it away, and run the job again."
                )


def _common_schema(records: Sequence[Record]) -> str | None:
    """The output's schema as a note, if the tasks noted it because no step declares it."""
    notes = [*dict.fromkeys(n for record in records for n in record.notes.get("schemas", ()))]
    for one, other in pairwise(map(tasks.schema_from_note, notes)):
        if not one.equals(other):
            raise differing_schemas(one, other, "part")
    return notes[0] if notes else None


def _files(records: Iterable[Record]) -> list[File]:
    return [file for record in records for file in record.files]


def _size(files: Iterable[File]) -> int:
    return sum(file.size for file in files)
