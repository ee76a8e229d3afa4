"""`map_dataset`: a job whose input and output are `datasets` objects."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock

from arrowtok.errors import ArrowtokError
from arrowtok.io.store.folder import OutputFolder
from arrowtok.jobs.execution import Execution
from arrowtok.jobs.options import OutputOptions
from arrowtok.jobs.output import manifest_for
from arrowtok.jobs.plan import Plan
from arrowtok.jobs.running import write
from arrowtok.jobs.scheduling import Progress
from arrowtok.settings import check_value, strict_options
from arrowtok.steps.chain.opening import column_names
from arrowtok.steps.protocol import Steps, as_steps


@strict_options
def map_dataset(
    dataset: Any,
    steps: Steps,
    *,
    num_proc: int | None = None,
    remove_columns: str | Iterable[str] | None = None,
    seed: int = 0,
    cache_dir: str | os.PathLike[str] | None = None,
    load_from_cache_file: bool = True,
) -> Any:
    """Run `steps` over a Dataset, or over each split of a DatasetDict, and return the same kind.

    Unlike `dataset.map`, it pads to the longest row of the whole split and carries `Pack`'s
    remainder from batch to batch. The result does not depend on `num_proc`.

    The result is memory-mapped from a folder. The same call again finds it there, or finishes it.

    Args:
        dataset: A Dataset or a DatasetDict.
        steps: One step or several: built-in ones, or functions from record batch to record batch.
        num_proc: How many worker processes to use.
        remove_columns: Columns to leave out of the result.
        seed: For `Context.rng`.
        cache_dir: Where the folder goes. By default beside the dataset's own files, or somewhere
            temporary if it has none.
        load_from_cache_file: False works anew, as does `datasets.disable_caching()`.

    Example:
        >>> from datasets import Dataset
        >>> dataset = Dataset.from_dict({"text": ["a", "abba"]})
        >>> step = Tokenize(families.characters("ab"), padding="longest")
        >>> map_dataset(dataset, step)[0]["attention_mask"]
        [1, 0, 0, 0]
    """
    import datasets

    check_value("cache_dir", cache_dir, str | os.PathLike | None)
    check_value("load_from_cache_file", load_from_cache_file, bool)
    splits = dataset if isinstance(dataset, datasets.DatasetDict) else {None: dataset}
    if not all(isinstance(split, datasets.Dataset) for split in splits.values()):
        raise ArrowtokError(
            f"map_dataset takes a Dataset or a DatasetDict, not {type(dataset).__name__}. For an "
            "IterableDataset, use its map; for files or a table, arrowtok.stream or arrowtok.run."
        )
    steps, remove_columns = as_steps(steps), column_names(remove_columns)
    options = OutputOptions(format="arrow", seed=seed)
    plans = {
        name: Plan.of(each, steps, options, None, remove_columns) for name, each in splits.items()
    }
    reuse = load_from_cache_file and datasets.is_caching_enabled()
    mapped = {
        name: _mapped(splits[name], plan, _home(splits[name], cache_dir, reuse), num_proc)
        for name, plan in plans.items()
    }
    return mapped[None] if None in mapped else datasets.DatasetDict(mapped)


def _home(dataset: Any, cache_dir: str | os.PathLike[str] | None, reuse: bool) -> Path:
    """Where results go. One that is not to be reused must not replace one that may be in use."""
    if not reuse:
        return Path(tempfile.mkdtemp(dir=_temporary_folder(os.getpid())))
    if cache_dir is not None:
        return Path(cache_dir).expanduser()
    if dataset.cache_files:
        beside = Path(dataset.cache_files[0]["filename"]).parent
        if os.access(beside, os.W_OK):
            return beside
    return _temporary_folder(os.getpid())


@cache
def _temporary_folder(owner: int) -> Path:
    folder = Path(tempfile.mkdtemp(prefix="arrowtok-"))

    @atexit.register
    def remove() -> None:
        if os.getpid() == owner:  # A forked child inherits this handler.
            shutil.rmtree(folder, ignore_errors=True)

    return folder


def _mapped(dataset: Any, plan: Plan, home: Path, num_proc: int | None) -> Any:
    fingerprint = manifest_for(plan).fingerprint[:16]
    folder, bar = home / f"arrowtok-{fingerprint}", _Bar()
    try:
        home.mkdir(parents=True, exist_ok=True)
        # The ranks of a training run all make this call: one works, and the others wait for it.
        with FileLock(folder.with_suffix(".lock")):
            report = write(
                plan, OutputFolder(folder), Execution(num_proc=num_proc, progress=bar.show)
            )
    except (PermissionError, FileExistsError, NotADirectoryError) as error:
        raise ArrowtokError(f"Cannot write to {home}: {error.strerror}. Set cache_dir.") from None
    finally:
        bar.close()
    parts = [folder / name for name in report.files if name.endswith(".arrow")]
    return _as_dataset(dataset, plan, parts, fingerprint)


def _as_dataset(source: Any, plan: Plan, parts: list[Path], fingerprint: str) -> Any:
    from datasets import Dataset, Features
    from datasets.table import MemoryMappedTable, concat_tables

    table = concat_tables([MemoryMappedTable.from_file(str(part)) for part in parts])
    info = source.info.copy()
    info.features = Features.from_arrow_schema(table.schema.remove_metadata())
    stored = plan.source.schema
    for name in set(stored.names).intersection(table.column_names) - plan.chain.columns_written:
        if stored.field(name).type == table.schema.field(name).type:
            info.features[name] = source.features[name]
    result = Dataset(table, info=info, split=source.split, fingerprint=fingerprint)
    shown = source.format["columns"]
    hidden = set(source.column_names).difference(shown)
    columns = [name for name in result.column_names if name not in hidden] if hidden else None
    if source.format["type"] is not None or hidden:
        kind, everything = source.format["type"], source.format["output_all_columns"]
        result.set_format(kind, columns, everything, **source.format["format_kwargs"])
    return result


class _Bar:
    """The progress bar of `datasets`, so that its switches for them apply."""

    def __init__(self) -> None:
        self._phase: str | None = None
        self._bar: Any = None

    def show(self, progress: Progress) -> None:
        from datasets.utils import tqdm

        if progress.phase != self._phase and progress.phase in ("measure", "write"):
            self.close()
            title = "Measure" if progress.phase == "measure" else "Map"
            self._phase = progress.phase
            self._bar = tqdm(desc=title, total=progress.total, unit="B", unit_scale=True)
        if progress.phase == self._phase:
            self._bar.update(progress.done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
