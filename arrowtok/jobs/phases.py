"""A job's phases in order, each as a list of tasks."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from arrowtok.core.digests import digest_of
from arrowtok.io.schemas import widest
from arrowtok.io.store.drafts import File
from arrowtok.io.writers.scratch import damaged
from arrowtok.jobs import checks
from arrowtok.jobs.executors.base import Executor
from arrowtok.jobs.locks import Shard
from arrowtok.jobs.records import BAD_ROWS, Record, damaged_files, summed
from arrowtok.jobs.scheduling import (
    Phase,
    Scheduler,
    TaskFunction,
    Watcher,
    files_of,
    total_size,
)
from arrowtok.jobs.shuffling import bucket_count
from arrowtok.jobs.tasks import duplicates, finishing, units
from arrowtok.jobs.tasks.base import DEALT, HELD, Assignment, Job, schema_from_note, schema_note
from arrowtok.steps.chain.measure import Measure
from arrowtok.steps.chain.passes import differing_schemas


class Phases:
    """Turns each phase into tasks, and has those run that the folder lacks."""

    def __init__(self, job: Job, fingerprint: str, executor: Executor, watcher: Watcher) -> None:
        self._job, self._plan, self._units = job, job.plan, job.plan.source.units
        self._fingerprint, self._tasks = fingerprint, Scheduler(job, executor, watcher)
        self._buckets = bucket_count(job.plan.source)
        # The bookkeeping that stays with the finished output: hashes, and lists of bad rows.
        self.ledger: list[File] = []

    def write(self, shard: Shard) -> list[Record]:
        """Run the steps over a shard's units, and if that is all of them, over their remainders."""
        plan, placed = self._plan, self._placed_units(shard)
        firsts = self._deduplicate(placed, shard) if plan.options.deduplicate else []
        placed = [replace(unit, files=firsts) for unit in placed]
        whole, first_rows = self._measure(placed, shard)
        basis = digest_of([self._fingerprint, whole.to_json()])
        resumes = any(name.startswith("write-") for name, _ in self._tasks.done)
        is_parallel = self._tasks.executor.is_parallel
        several = len(placed) > 1 and (is_parallel or shard != Shard() or resumes)
        own = [
            replace(unit, basis=basis, whole=whole, first_rows=rows, is_one_of_several=several)
            for unit, rows in zip(placed, first_rows, strict=False)
        ][shard.first :: shard.step]
        records = self._perform_units("write", "write", units.write_unit, own)
        if shard != Shard():
            return records
        checks.refuse_many_bad_rows(self._job, records)
        checks.warn_if_unlike(plan, whole, records)
        self.ledger += [file for file in files_of(records) if file.name.startswith(BAD_ROWS)]
        if plan.cut is not None:
            records += self._shuffle(records)
        if plan.chain.holds_rows:
            held = files_of(records, HELD)
            index = self._buckets if plan.cut is not None else len(placed)
            last = replace(self._assignment("remainders", held), index=index, whole=whole)
            last = replace(last, first_rows=first_rows[-1], is_widened=_any_rescanned(records))
            sizes = [total_size(held)]
            records += self._tasks.perform("finalize", units.write_remainders, [last], sizes)
        return records

    def finalize(self, written: Sequence[Record]) -> list[File]:
        """Make the output of what `write` returned, and list its files."""
        plan = self._plan
        checks.require_files(self._job, files_of(written))
        # A row that was kept out of the shuffle comes last.
        records = [*self._shuffle(written), *written] if plan.shuffles_rows else list(written)
        suffixes = (".ids", ".lengths") if plan.writer.is_flat else plan.writer.suffix
        records = [record for record in records if files_of([record], suffixes)]
        schema = None if plan.writer.is_flat else self._common_schema(records, suffixes)
        parts = files_of(self._widened(records, schema) if schema else records, suffixes)
        files = [file for file in parts + self._join(parts, schema) if file.is_output]
        checks.require_files(self._job, files)
        checks.refuse_stray_parts(self._job, files)
        checks.warn_of_short_rows(plan, summed(written))
        return sorted(files, key=lambda file: file.name)

    def _placed_units(self, shard: Shard) -> list[Assignment]:
        """An assignment for each unit, with the row of its file if a step needs that."""
        source, count = self._plan.source, len(self._units)
        placed = [Assignment("", self._fingerprint, unit.index, count) for unit in self._units]
        if not self._plan.chain.needing("place") or count == 1:
            return placed
        ends = [(one.fragments[-1], other.fragments[0]) for one, other in pairwise(self._units)]
        uncounted = [n for n, (a, b) in enumerate(ends) if a.file == b.file and a.rows is None]
        chosen = [placed[n] for n in uncounted]
        counts = self._for_all("measure", "count", units.count_unit, chosen, shard)
        for index, record in zip(uncounted, counts, strict=True):
            source.row_counts[ends[index][0]] = record.notes["rows"]
        rows = (source.file_row(unit.fragments[0]) for unit in self._units)
        return [replace(unit, file_row=row) for unit, row in zip(placed, rows, strict=True)]

    def _deduplicate(self, placed: list[Assignment], shard: Shard) -> list[File]:
        """The files that say which rows are the first with their value."""
        hashes = files_of(self._for_all("deduplicate", "hash", duplicates.hash_unit, placed, shard))
        self.ledger += hashes
        count = duplicates.finder_count([*self._plan.earlier.hashes, *hashes])
        finders = self._numbered("firsts", hashes, count)
        sizes = [total_size(hashes) // count] * count
        if shard != Shard():
            own = slice(shard.first, None, shard.step)
            self._tasks.perform("deduplicate", duplicates.find_firsts, finders[own], sizes[own])
            self._tasks.refresh()
        return files_of(self._tasks.perform("deduplicate", duplicates.find_firsts, finders, sizes))

    def _measure(
        self, placed: list[Assignment], shard: Shard
    ) -> tuple[Measure, list[list[Sequence[int]]]]:
        """The whole input's measure, and the first rows of each unit and of what follows them."""
        plan, chain, splits = self._plan, self._plan.chain, range(len(self._plan.splits))
        # The rows before a unit are known to the first step where the input states them.
        is_known = plan.source.rows is not None and len(splits) == 1
        known = {0} if is_known and not plan.options.deduplicate else set()
        if chain.needing("longest") or set(chain.needing("rows_before")) - known:
            records = self._for_all("measure", "measure", units.measure_unit, placed, shard)
            measures = [list(map(Measure.from_json, each.notes["measures"])) for each in records]
        else:
            measures = [[Measure((unit.rows or 0,)) for _ in splits] for unit in self._units]
        whole = sum((each for unit in measures for each in unit), Measure())
        chain.measured(whole)  # Refuses extreme padding before any of it is written.
        start = Measure(plan.earlier.step_rows)
        sums = [list(accumulate((m[s] for m in measures), initial=start)) for s in splits]
        return whole, [[before.rows for before in unit] for unit in zip(*sums, strict=True)]

    def _shuffle(self, written: Sequence[Record]) -> list[Record]:
        dealt = files_of(written, DEALT)
        # Each task reads only its share of these files, and so cannot check them.
        for file in damaged_files(self._job.folder, dealt if self._job.folder.local else ()):
            raise damaged(self._job.folder, file)
        schema = self._common_schema([each for each in written if files_of([each], DEALT)], DEALT)
        tasks, is_widened = self._numbered("shuffle", dealt, self._buckets), _any_rescanned(written)
        each = [replace(task, schema=schema, is_widened=is_widened) for task in tasks]
        sizes = [total_size(dealt) // self._buckets] * self._buckets
        return self._tasks.perform("shuffle", units.write_bucket, each, sizes)

    def _common_schema(
        self, records: Sequence[Record], suffix: str | tuple[str, ...]
    ) -> str | None:
        """One schema for these tasks' files, as a note. Only fields that came late may differ."""
        schemas = [*map(schema_from_note, dict.fromkeys(map(self._schema_of, records)))]
        if not _any_rescanned(records):
            for one, other in pairwise(schemas):
                if not one.equals(other):
                    raise differing_schemas(one, other, "part")
            return schema_note(schemas[0]) if schemas else None
        wide = schema_note(widest(schemas))
        narrow = [files_of([each], suffix) for each in records if self._schema_of(each) != wide]
        trials = [
            replace(self._assignment(f"widen-{n:05d}", files, wide), schema=wide)
            for n, files in enumerate(narrow)
        ]
        sizes = [total_size(files) for files in narrow]
        found = self._tasks.perform("finalize", finishing.try_widening, trials, sizes)
        notes = dict.fromkeys([wide, *map(self._schema_of, found)])
        return schema_note(widest([*map(schema_from_note, notes)]))

    def _schema_of(self, record: Record) -> str:
        """The first release noted no schema where the steps declare it."""
        notes = record.notes.get("schemas")
        return (
            notes[0]
            if notes
            else schema_note(self._plan.stored(self._plan.chain.empty_output()).schema)
        )

    def _widened(self, records: list[Record], schema: str) -> list[Record]:
        """These tasks' records, once all their parts have the `schema`."""
        wide, suffix = schema_from_note(schema), self._plan.writer.suffix
        keys = {id(record): key for key, record in self._tasks.done.items()}
        narrow = [r for r in records if not schema_from_note(self._schema_of(r)).equals(wide)]
        if not narrow:
            return records
        again = [
            Assignment(*keys[id(each)], files=files_of([each], suffix), schema=schema, record=each)
            for each in narrow
        ]
        for task in again:
            del self._tasks.done[task.name, task.basis]
        sizes = [total_size(task.files) for task in again]
        self._tasks.perform("finalize", finishing.widen_parts, again, sizes)
        return [self._tasks.done[keys[id(record)]] for record in records]

    def _join(self, parts: Sequence[File], schema: str | None) -> list[File]:
        function, tasks = finishing.join, [replace(self._assignment("join", parts), schema=schema)]
        if self._plan.numbers_flat_files:
            function, groups = finishing.join_numbered, finishing.flat_files(self._plan, parts)
            tasks = [
                replace(self._assignment(f"join-{n:05d}", files), index=n)
                for n, files in enumerate(groups)
            ]
        sizes = [total_size(f for f in task.files if f.name.endswith(".ids")) for task in tasks]
        return files_of(self._tasks.perform("finalize", function, tasks, sizes))

    def _assignment(self, name: str, files: Sequence[File], *more: str) -> Assignment:
        # A step that is not deterministic may have written these files differently before.
        basis = digest_of([self._fingerprint, [file.checksum for file in files], *more])
        return Assignment(name, basis, files=files)

    def _numbered(self, name: str, files: Sequence[File], count: int) -> list[Assignment]:
        """Tasks that each take a share of all these files."""
        task = self._assignment("", files)
        return [replace(task, name=f"{name}-{n:05d}", index=n, count=count) for n in range(count)]

    def _for_all(
        self,
        phase: Phase,
        name: str,
        function: TaskFunction,
        placed: list[Assignment],
        shard: Shard,
    ) -> list[Record]:
        """Do units of which every shard needs the result. Shards each begin with their own."""
        if shard != Shard() and placed:
            self._perform_units(phase, name, function, placed[shard.first :: shard.step])
            self._tasks.refresh()
        return self._perform_units(phase, name, function, placed) if placed else []

    def _perform_units(
        self, phase: Phase, name: str, function: TaskFunction, placed: Sequence[Assignment]
    ) -> list[Record]:
        named = [replace(unit, name=f"{name}-{unit.index:05d}") for unit in placed]
        sizes = [self._units[unit.index].size for unit in placed]
        return self._tasks.perform(phase, function, named, sizes)


def _any_rescanned(records: Sequence[Record]) -> bool:
    return any("is_rescanned" in record.notes for record in records)
