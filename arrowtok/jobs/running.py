"""`run`: a whole input through steps, into a folder of files."""

import os
from collections.abc import Callable, Iterable
from dataclasses import fields
from inspect import signature
from typing import Any, Literal

from arrowtok.errors import ArrowtokError
from arrowtok.io.inputs import Inputs, ReadOptions
from arrowtok.io.store.folder import OutputFolder
from arrowtok.io.writers.flat import IdType
from arrowtok.io.writers.parquet import ParquetEncoding
from arrowtok.jobs.appending import append_to, refuse_unfit_to_append, settled_manifest
from arrowtok.jobs.execution import Execution
from arrowtok.jobs.executors import executor_class
from arrowtok.jobs.locks import Shard, shard_lock
from arrowtok.jobs.losses import warn_of_loss
from arrowtok.jobs.options import OutputOptions
from arrowtok.jobs.output import manifest_for, refuse_unfit
from arrowtok.jobs.plan import Plan
from arrowtok.jobs.report import Report
from arrowtok.jobs.scheduling import Progress, Watcher
from arrowtok.jobs.writing import write_folder
from arrowtok.settings import check_value, refuse_unknown
from arrowtok.steps.protocol import Steps


def run(
    inputs: Inputs,
    output: str | os.PathLike[str],
    steps: Steps,
    *,
    format: str = "parquet",
    remove_columns: str | Iterable[str] | None = None,
    deduplicate: str | None = None,
    shuffle: bool | Literal["documents"] = False,
    validation_share: float = 0.0,
    validation_key: str | None = None,
    seed: int = 0,
    limit: int | None = None,
    parquet_encoding: ParquetEncoding | None = None,
    dtype: IdType | None = None,
    max_tokens_per_file: int | None = None,
    append: bool = False,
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
        inputs: A file, folder, glob or fsspec address, or a list of them; a Table or a Dataset;
            or what `load` or `mix` returned.
        output: A local folder or an fsspec address. One that another job wrote is refused.
        steps: One step or several: built-in ones, or functions from record batch to record batch.
        format: "parquet" or "arrow"; or for ids alone "megatron", "nanogpt" or "datatrove".
        remove_columns: Columns to leave out of the output.
        deduplicate: An input column. Of the rows that are equal in it, only the first is kept.
        shuffle: True permutes all the output rows; "documents" permutes the rows before `Pack`.
        validation_share: Each input row's chance of going to a validation split.
        validation_key: An input column. A row's split then follows from its value and `seed` alone.
        seed: For the shuffle, the split and `Context.rng`.
        limit: Take only this many rows from the start of the input.
        parquet_encoding: "plain", or "byte_stream_split", which is faster but needs a new reader.
        dtype: The type of a flat format's ids. By default the narrowest that holds them.
        max_tokens_per_file: Divide a flat format's ids among numbered files of at most so many.
        append: Add the rows of those input files that the finished folder does not hold yet.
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
        max_tokens_per_file=max_tokens_per_file,
        deduplicate=deduplicate,
        shuffle=shuffle,
        validation_key=validation_key,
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
    return write(plan, folder, execution, append=append, overwrite=overwrite)


def write(
    plan: Plan,
    folder: OutputFolder,
    execution: Execution,
    *,
    append: bool = False,
    overwrite: bool = False,
    warn: Callable[[str], object] = warn_of_loss,
) -> Report:
    """Do what is missing of a planned job. `warn` is told at the end if it lost many tokens."""
    check_value("append", append, bool)
    check_value("overwrite", overwrite, bool)
    shard = Shard.of(execution.shard)
    if overwrite and shard != Shard():
        raise ArrowtokError(
            "With overwrite, each shard would delete the others' work. Use a new folder instead."
        )
    if append:
        if overwrite:
            raise ArrowtokError("append keeps what the folder holds, and overwrite deletes it.")
        refuse_unfit_to_append(plan)
    executor_class(execution.engine)  # An engine that is not installed raises before any writing.
    refuse_unfit(folder, plan)
    manifest = manifest_for(plan)
    with shard_lock(folder, shard):
        old = settled_manifest(folder)
        is_other = append and old is not None and old.inputs != manifest.inputs
        if old and not overwrite and (old.appended or is_other):
            report, loss = append_to(folder, old, plan, execution, may_add=append)
        else:
            report, loss = write_folder(plan, manifest, folder, execution, overwrite=overwrite)
    if loss:
        warn(loss)
    return report
