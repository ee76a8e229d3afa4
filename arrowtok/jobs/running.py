"""`run`: a whole input through steps, into a folder of files."""

import os
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import KW_ONLY, fields, replace
from inspect import signature
from typing import Any

from arrowtok.errors import ArrowtokError
from arrowtok.io.inputs import Inputs, ReadOptions
from arrowtok.io.store.folder import OutputFolder
from arrowtok.io.writers.flat import IdType
from arrowtok.io.writers.parquet import ParquetEncoding
from arrowtok.jobs.executors import EXECUTORS, executor_class
from arrowtok.jobs.executors.base import Executor
from arrowtok.jobs.locks import Shard, folder_lock, shard_lock
from arrowtok.jobs.losses import loss_message, warn_of_loss
from arrowtok.jobs.output import close_output, manifest_for, open_output, refuse_unfit
from arrowtok.jobs.phases import Phases, Progress, Watcher
from arrowtok.jobs.plan import OutputOptions, Plan
from arrowtok.jobs.report import Report, totals
from arrowtok.jobs.tasks import Job
from arrowtok.settings import check_at_least, check_choice, check_value, refuse_unknown, settings
from arrowtok.steps.protocol import Steps


@settings
class Execution:
    """Where a job's tasks run, and who hears of them. None of it can change the output."""

    _: KW_ONLY
    num_proc: int | None = None
    engine: str = "local"
    address: str | None = None
    shard: tuple[int, int] | None = None
    progress: Watcher | None = None

    def __post_init__(self) -> None:
        check_choice("engine", self.engine, EXECUTORS)
        check_at_least("num_proc", self.num_proc, 1)
        Shard.of(self.shard)
        if self.address is not None and self.engine == "local":
            raise ArrowtokError('address names a Ray cluster, so it needs engine="ray".')
        if self.progress is not None and not callable(self.progress):
            raise ArrowtokError(f"progress must be a function or None, not {self.progress!r:.80}.")

    def tell(self, progress: Progress) -> None:
        if self.progress is not None:
            self.progress(progress)

    def executor(self, job: Job) -> Executor:
        return executor_class(self.engine)(job, self.num_proc, self.address)


def run(
    inputs: Inputs,
    output: str | os.PathLike[str],
    steps: Steps,
    *,
    format: str = "parquet",
    remove_columns: str | Iterable[str] | None = None,
    shuffle: bool = False,
    validation_share: float = 0.0,
    seed: int = 0,
    limit: int | None = None,
    parquet_encoding: ParquetEncoding | None = None,
    dtype: IdType | None = None,
    overwrite: bool = False,
    num_proc: int | None = None,
    engine: str = "local",
    address: str | None = None,
    shard: tuple[int, int] | None = None,
    progress: Watcher | None = None,
    **read_options: Any,
) -> Report:
    """Run `steps` over all of `inputs`, and write the rows to the folder `output`.

    The same call again finishes an interrupted job. The bytes written do not depend on that, nor
    on `num_proc`, `engine` or `shard`. A job that loses more than a tenth of its tokens to its
    steps' settings ends with a warning.

    Args:
        inputs: A file, folder, glob or fsspec address, or a list of them; a Table or a Dataset.
        output: A local folder or an fsspec address. One that another job wrote is refused.
        steps: One step or several: built-in ones, or functions from record batch to record batch.
        format: "parquet" or "arrow"; or for ids alone "megatron", "nanogpt" or "datatrove".
        remove_columns: Columns to leave out of the output.
        shuffle: Permute the output rows, over the whole job.
        validation_share: Each input row's chance of going to a validation split.
        seed: For the shuffle, the split and `Context.rng`.
        limit: Take only this many rows from the start of the input.
        parquet_encoding: "byte_stream_split", or "plain" for older readers.
        dtype: The type of a flat format's ids. By default the narrowest that holds them.
        overwrite: First delete what arrowtok wrote in the folder.
        num_proc: How many worker processes to use; on Ray, the most tasks at once.
        engine, address: "local", or "ray" and the cluster's address.
        shard: `(i, n)` does every n-th work unit, and leaves finishing to a call without it.
        progress: A function, which is given an object with `phase`, `done` and `total`.
        **read_options: How files are read, as in `stream`.

    Example:
        >>> tok = Tokenizer.from_pretrained("fixtures/bpe")
        >>> steps = [Tokenize(tok, append_eos=True), Pack(512)]
        >>> run("fixtures/reviews.parquet", "out", steps, format="megatron").files
        ('train.bin', 'train.idx')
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
    plan: Plan,
    folder: OutputFolder,
    execution: Execution,
    *,
    overwrite: bool = False,
    warn: Callable[[str], object] = warn_of_loss,
) -> Report:
    """Do what is missing of a planned job. `warn` is told at the end if it lost many tokens."""
    check_value("overwrite", overwrite, bool)
    shard = Shard.of(execution.shard)
    if overwrite and shard != Shard():
        raise ArrowtokError(
            "With overwrite, each shard would delete the others' work. Use a new folder instead."
        )
    executor_class(execution.engine)  # An engine that is not installed raises before any writing.
    refuse_unfit(folder, plan)
    manifest = manifest_for(plan)
    with shard_lock(folder, shard):
        with folder_lock(folder):
            plan, manifest = open_output(folder, plan, manifest, shard, overwrite=overwrite)
        if (report := manifest.report) is None:
            job = Job(plan, folder)
            with closing(execution.executor(job)) as executor:
                phases = Phases(job, manifest.fingerprint, executor, execution.tell)
                records = phases.write(shard)
                if shard != Shard():
                    written = [file for record in records for file in record.files]
                    return totals(records, written, plan.step_names, finished=False)
                files = phases.finalize(records)
            report = totals(records, files, plan.step_names, finished=True)
            loss = loss_message(plan.chain.steps, records)
            manifest = replace(manifest, report=report, files=files, loss=loss)
            manifest.write(folder)
        with folder_lock(folder):
            close_output(folder, manifest)
    if manifest.loss:
        warn(manifest.loss)
    return report
