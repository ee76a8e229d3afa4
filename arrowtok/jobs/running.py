"""`run`: a whole input through steps, into a folder of files."""

import os
from collections.abc import Iterable
from contextlib import closing
from dataclasses import KW_ONLY, fields, replace
from functools import partial
from inspect import signature
from tempfile import TemporaryDirectory
from typing import Any, Literal

from arrowtok.errors import ArrowtokError
from arrowtok.io.inputs import Inputs, ReadOptions
from arrowtok.io.store.folder import OutputFolder
from arrowtok.io.writers.flat import IdType
from arrowtok.io.writers.parquet import ParquetEncoding
from arrowtok.jobs import output as upkeep
from arrowtok.jobs.dry_run import DryRunFolder
from arrowtok.jobs.executors.base import Executor, InProcess
from arrowtok.jobs.locks import Share, claim, gate
from arrowtok.jobs.phases import Phases, Progress, Watcher
from arrowtok.jobs.plan import FormatName, OutputOptions, Plan
from arrowtok.jobs.report import Report, totals
from arrowtok.jobs.tasks import Job, warm_up
from arrowtok.settings import check_at_least, check_value, refuse_unknown, settings
from arrowtok.steps.protocol import Step

Engine = Literal["local", "ray"]


@settings
class Execution:
    """Where a job's tasks run, and who hears of them. None of it can change the output."""

    _: KW_ONLY
    num_proc: int | None = None
    engine: Engine = "local"
    address: str | None = None
    shard: tuple[int, int] | None = None
    progress: Watcher | None = None

    def __post_init__(self) -> None:
        check_at_least("num_proc", self.num_proc, 1)
        Share.of(self.shard)
        if self.address is not None and self.engine != "ray":
            raise ArrowtokError('address names a Ray cluster, so it needs engine="ray".')
        if self.progress is not None and not callable(self.progress):
            raise ArrowtokError(f"progress must be a function or None, not {self.progress!r:.80}.")

    def tell(self, progress: Progress) -> None:
        if self.progress is not None:
            self.progress(progress)

    def executor(self, job: Job) -> Executor:
        if self.engine == "ray":
            from arrowtok.jobs.executors.ray import Cluster

            return Cluster(job, self.address, self.num_proc)
        if self.num_proc is None or self.num_proc == 1:
            return InProcess(job)
        from arrowtok.jobs.executors.local import Workers

        return Workers(job, self.num_proc, partial(warm_up, job))


def run(
    inputs: Inputs,
    output: str | os.PathLike[str],
    steps: Step | Iterable[Step],
    *,
    format: FormatName = "parquet",
    remove_columns: str | Iterable[str] | None = None,
    shuffle: bool = False,
    validation_share: float = 0.0,
    seed: int = 0,
    limit: int | None = None,
    parquet_encoding: ParquetEncoding | None = None,
    dtype: IdType | None = None,
    overwrite: bool = False,
    num_proc: int | None = None,
    engine: Engine = "local",
    address: str | None = None,
    shard: tuple[int, int] | None = None,
    progress: Watcher | None = None,
    **read_options: Any,
) -> Report:
    """Run `steps` over all of `inputs`, and write the rows to the folder `output`.

    The same call again finishes an interrupted job. The bytes written do not depend on that, nor
    on `num_proc`, `engine` or `shard`. A folder that another job wrote is refused, unless
    `overwrite`, which first deletes what arrowtok wrote there.

    `shuffle` permutes the output rows. `validation_share` sets that share of the input rows aside
    before any step. Both follow `seed`. `limit` takes only the first rows of the input.
    `parquet_encoding="plain"` suits older readers, and `dtype` fixes a flat format's integer type.

    `num_proc` is the number of worker processes, or under `engine="ray"` the most tasks at once, on
    the cluster at `address`. `shard=(i, n)` does every n-th work unit, and leaves finishing to a
    last call without it. `progress` is called with an object that has `phase`, `done` and `total`.
    `read_options` say how files are read, as in `stream`.
    """
    own = (name for name in signature(run).parameters if name != "read_options")
    refuse_unknown("run", read_options, [*own, *(each.name for each in fields(ReadOptions))])
    options = OutputOptions(
        format=format,
        parquet_encoding=parquet_encoding,
        dtype=dtype,
        shuffle=shuffle,
        validation_share=validation_share,
        seed=seed,
        limit=limit,
    )
    execution = Execution(
        num_proc=num_proc, engine=engine, address=address, shard=shard, progress=progress
    )
    folder = OutputFolder(output)
    execution.tell(Progress("plan"))
    plan = Plan.of(inputs, steps, options, ReadOptions(**read_options), remove_columns)
    return write(plan, folder, execution, overwrite=overwrite)


def write(
    plan: Plan, folder: OutputFolder, execution: Execution, *, overwrite: bool = False
) -> Report:
    """Do what is missing of a planned job."""
    check_value("overwrite", overwrite, bool)
    share, job = Share.of(execution.shard), Job(plan, folder)
    if overwrite and share != Share():
        raise ArrowtokError(
            "With overwrite, each shard would delete the others' work. Use a new folder instead."
        )
    upkeep.refuse_unfit(folder, plan)
    manifest = upkeep.manifest_for(plan)
    with closing(execution.executor(job)) as executor, claim(folder, share):
        with gate(folder):
            manifest = upkeep.take(folder, plan, manifest, share, overwrite=overwrite)
        if (report := manifest.report) is None:
            with closing(executor):  # No worker may be left to write once the claim is gone.
                phases = Phases(job, manifest.fingerprint, executor, execution.tell)
                records = phases.write(share)
                if share != Share():
                    written = [file for record in records for file in record.files]
                    return totals(records, written, finished=False)
                files = phases.finalize(records)
            report = totals(records, files, finished=True)
            replace(manifest, report=report, files=files).write(folder)
        with gate(folder):
            upkeep.hand_over(folder, manifest)
    return report


def survey(plan: Plan, execution: Execution) -> Report:
    """What `write` would report, from the same pass, which here throws its rows away.

    `output_bytes` leaves out a flat format's index. A `shard` or a `limit` makes it a sample.
    """
    if execution.engine != "local":
        raise ArrowtokError("A pass that writes nothing runs on this machine, not on Ray.")
    with TemporaryDirectory(prefix="arrowtok-") as scratch:
        unshuffled = replace(plan.options, shuffle=False, dtype=getattr(plan.format, "dtype", None))
        job = Job(replace(plan, options=unshuffled), DryRunFolder(scratch))
        with closing(execution.executor(job)) as executor:
            records = Phases(job, "", executor, execution.tell).write(Share.of(execution.shard))
    return totals(records, [f for each in records for f in each.files if f.rows], finished=False)
