"""A stream as a PyTorch dataset. Imported only on use, since PyTorch is optional."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from arrowtok.core.columns.nested import is_list_type
from arrowtok.core.columns.sizes import byte_size
from arrowtok.errors import ArrowtokWarning
from arrowtok.io.batching import concatenate
from arrowtok.io.inputs import ReadOptions, Source, Unit
from arrowtok.settings import check_at_least, check_value, settings
from arrowtok.steps.chain import Chain
from arrowtok.steps.chain.skipping import SkippedRows
from arrowtok.steps.context import Place
from arrowtok.steps.output import take
from arrowtok.steps.variables import ChangeWatch
from arrowtok.streaming.queue import RowQueue
from arrowtok.streaming.ranks import own_rank

# How much output a worker mixes at a time.
SHUFFLE_BYTES = 128 << 20


@settings
class TorchOptions:
    """The options of `Stream.to_torch`."""

    seed: int | None
    rank: int | None
    world_size: int | None
    equal_steps: bool

    def __post_init__(self) -> None:
        check_at_least("seed", self.seed, 0)


class TorchStream(torch.utils.data.IterableDataset):  # type: ignore[misc]
    """The dataset that `Stream.to_torch` returns. It splits batches among ranks and workers."""

    def __init__(
        self,
        source: Source,
        reading: ReadOptions,
        chain: Chain,
        batch_size: int,
        options: TorchOptions,
    ) -> None:
        self._source, self._chain, self._batch_size = source, chain, batch_size
        self._reading, self._options = reading, options
        self._rank, self._ranks = own_rank(options.rank, options.world_size)
        # Shared, so that persistent DataLoader workers see it change.
        self._epoch = torch.zeros((), dtype=torch.int64).share_memory_()

    def set_epoch(self, epoch: int) -> None:
        """Choose the order of the next pass. Call it on every rank, with the same number."""
        check_value("epoch", epoch, int)
        check_at_least("epoch", epoch, 0)
        self._epoch.fill_(epoch)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        info = torch.utils.data.get_worker_info()
        worker, workers = (0, 1) if info is None else (info.id, info.num_workers)
        if self._options.equal_steps:
            # No rank can know how many rows the steps make of another's input. So worker `n` of
            # every rank makes the same rows, and keeps only its own rank's batches.
            outputs = self._outputs(worker, workers, int(self._epoch))
            batches = self._dealt(outputs, self._rank, self._ranks)
        else:
            share = worker * self._ranks + self._rank
            outputs = self._outputs(share, workers * self._ranks, int(self._epoch))
            batches = self._dealt(outputs, 0, 1)
        return ({name: _tensor(batch[name]) for name in batch.schema.names} for batch in batches)

    def _outputs(self, share: int, shares: int, epoch: int) -> Iterator[pa.RecordBatch]:
        """The steps' output for one share of the input, shuffled if there is a seed."""
        units, seed = self._source.units, self._options.seed
        if seed is None:
            return self._run(units, share, shares)
        order = np.random.default_rng([seed, epoch, 0]).permutation(len(units))
        outputs = self._run([units[index] for index in order], share, shares)
        return _shuffled(outputs, np.random.default_rng([seed, epoch, 1 + share]))

    def _run(self, units: Sequence[Unit], share: int, shares: int) -> Iterator[pa.RecordBatch]:
        """Run the steps over one of `shares` equal shares of the units."""
        one, turns, skipped = self._chain.start(), count(), SkippedRows(self._reading)
        watch = ChangeWatch(self._chain.steps if shares > 1 else ())
        # Each share takes as many whole units. Those left over are divided batch by batch.
        whole = len(units) - len(units) % shares
        work = [(unit, 0, 1) for unit in units[share:whole:shares]]
        for unit, part, parts in work + [(unit, share, shares) for unit in units[whole:]]:
            for given in self._chain.read(self._source, unit, skipped.add):
                skipped.count_good(len(given.rows))
                if not self._chain.needing("place"):
                    given = given.slice(*(len(given.rows) * n // parts for n in (part, part + 1)))
                elif parts > 1 and next(turns) % parts != part:
                    continue  # Batches stay whole, since a step's random numbers follow them.
                if one.rows and len(given.rows) and unit.first_row is not None:
                    one.rows[0] = unit.first_row + int(given.rows[0])
                yield from one.feed_input(given)
                watch.check()
        skipped.count_good(0, is_last=shares == 1)
        one.move_to(Place(None, share))
        yield from one.flush()

    def _dealt(
        self, outputs: Iterable[pa.RecordBatch], rank: int, ranks: int
    ) -> Iterator[pa.RecordBatch]:
        """Cut the outputs into batches, deal them to the ranks in rounds, and yield this rank's."""
        queue, size = RowQueue(self._chain), self._batch_size
        # The last two rounds share their rows, so that the last has some for every rank.
        reserve = size * ranks if ranks > 1 else 0
        for output in outputs:
            queue.push(output)
            while len(queue) >= size * ranks + reserve:
                yield _one_of(queue, [size] * ranks, rank)
        for sizes in _last_rounds(len(queue), size, ranks):
            yield _one_of(queue, sizes, rank)
        if len(queue):
            warnings.warn(
                f"{len(queue)} row(s) are left out of this epoch: too few for a batch on each of "
                f"{ranks} ranks. Pass equal_steps=False to keep them.",
                ArrowtokWarning,
                stacklevel=2,
            )


def _one_of(queue: RowQueue, sizes: list[int], rank: int) -> pa.RecordBatch:
    """Take one round's batches, of these sizes, off the queue, and return that of `rank`."""
    queue.remove(sum(sizes[:rank]))
    batch = queue.pop(sizes[rank])
    queue.remove(sum(sizes[rank + 1 :]))
    return batch


def _last_rounds(rows: int, batch_size: int, ranks: int) -> list[list[int]]:
    """The batch sizes of each final round. None is 0, and they hold as many `rows` as can be."""
    rounds = min(-(-rows // (batch_size * ranks)), rows // ranks)
    batches = rounds * ranks
    rows = min(rows, batches * batch_size)
    sizes = [rows // batches + (index < rows % batches) for index in range(batches)]
    return [sizes[start : start + ranks] for start in range(0, batches, ranks)]


def _shuffled(
    batches: Iterable[pa.RecordBatch], random: np.random.Generator
) -> Iterator[pa.RecordBatch]:
    """The rows shuffled within windows of `SHUFFLE_BYTES`."""

    def mixed() -> pa.RecordBatch:
        batch = concatenate(held)
        held.clear()
        order = random.permutation(len(batch))
        return pa.record_batch([take(column, order) for column in batch.columns], batch.schema)

    held: list[pa.RecordBatch] = []
    size = 0
    for batch in batches:
        held.append(batch)
        if (size := size + byte_size(batch)) >= SHUFFLE_BYTES:
            size = 0
            yield mixed()
    if held:
        yield mixed()


def _tensor(array: pa.Array) -> Any:
    """Convert a column for PyTorch.

    Numbers become a tensor, lists of unequal length a list of tensors, and the rest Python values.
    """
    tensor = _numbers(array)
    return array.to_pylist() if tensor is None else tensor


def _numbers(array: pa.Array) -> Any:
    """A column of numbers, or of lists of them, as tensors. None for any other column."""
    kind = array.type
    if array.null_count or kind == pa.uint64():
        return None
    if pa.types.is_integer(kind):
        return torch.from_numpy(array.to_numpy().astype(np.int64))
    if pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        return torch.from_numpy(array.to_numpy(zero_copy_only=False, writable=True))
    if not is_list_type(kind) or pa.types.is_map(kind):
        return None
    if not torch.is_tensor(items := _numbers(array.flatten())):
        return None
    lengths = pc.list_value_length(array).to_numpy()
    if len(lengths) and (lengths == lengths[0]).all():
        return items.reshape(len(array), int(lengths[0]), *items.shape[1:])
    return list(items.split(lengths.tolist()))
