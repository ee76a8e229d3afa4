"""A uniform shuffle in bounded memory: deal rows into buckets at random, then permute each one.

Every random number comes from the seed and the task, and none from where or when the task runs.
"""

from collections.abc import Iterable, Iterator
from contextlib import closing
from enum import IntEnum
from itertools import chain, pairwise
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.random import Generator

from arrowtok.core.columns.buffers import bounds_from
from arrowtok.core.columns.sizes import byte_size
from arrowtok.errors import ArrowtokError
from arrowtok.io.batching import BATCH_BYTES, Gatherer, drained
from arrowtok.io.inputs import Source

# Each bucket reads a piece of every unit's file, so more buckets would mean ever smaller reads.
MOST_BUCKETS = 256
BUCKET_INPUT_BYTES = 64 << 20
# How many bytes of rows are gathered before they are dealt, and the most permuted in memory.
DEAL_BYTES = 32 << 20
PERMUTE_BYTES = 128 << 20
_SPILL_BUCKETS = 16


class RandomUse(IntEnum):
    """What a job draws random numbers for. Each use, split and task has a generator of its own."""

    SPLIT, DEAL, PERMUTE = range(3)

    def generator(self, seed: int, split: int, task: int) -> Generator:
        return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(self, split, task)))


def bucket_count(source: Source) -> int:
    """How many buckets a shuffle of this input uses."""
    return min(max(len(source.units), source.size // BUCKET_INPUT_BYTES), MOST_BUCKETS)


def dealer(file: Any, schema: pa.Schema, buckets: int, random: Generator) -> Gatherer:
    """A writer that deals rows into buckets. Each round writes one batch for every bucket."""
    writer = pa.ipc.new_file(file, schema)

    def deal(table: pa.Table) -> None:
        rows = pa.concat_batches(table.to_batches())
        del table  # Its memory can go while the rows are dealt.
        chosen = random.integers(buckets, size=len(rows), dtype=np.uint16)
        order = np.argsort(chosen, kind="stable")
        for start, end in pairwise(bounds_from(np.bincount(chosen, minlength=buckets))):
            writer.write(rows.take(order[start:end]))

    return Gatherer(writer, DEAL_BYTES, deal)


def dealt_to(file: Any, bucket: int, buckets: int) -> Iterator[pa.RecordBatch]:
    """The rows of one bucket, from a file that a `dealer` wrote."""
    reader = pa.ipc.open_file(file)
    for index in range(bucket, reader.num_record_batches, buckets):
        if len(batch := reader.get_batch(index)):
            yield batch


def permuted(batches: Iterable[pa.RecordBatch], random: Generator) -> Iterator[pa.RecordBatch]:
    """The rows in random order. If they do not fit in memory, they go through a temporary file."""
    batches = iter(batches)
    held: list[pa.RecordBatch] = []
    size = rows = 0
    while (size <= PERMUTE_BYTES or rows < 2) and (batch := next(batches, None)) is not None:
        held.append(batch)
        size, rows = size + byte_size(batch), rows + len(batch)
    if size > PERMUTE_BYTES and rows >= 2:
        yield from _permuted_on_disk(held[0].schema, chain(drained(held), batches), random)
    elif held:
        whole = pa.concat_batches(list(drained(held)))
        order, step = random.permutation(rows), max(rows * BATCH_BYTES // max(size, 1), 1)
        for start in range(0, rows, step):
            yield whole.take(order[start : start + step])


def _permuted_on_disk(
    schema: pa.Schema, batches: Iterable[pa.RecordBatch], random: Generator
) -> Iterator[pa.RecordBatch]:
    try:
        with TemporaryFile() as file:
            with closing(dealer(file, schema, _SPILL_BUCKETS, random)) as buckets:
                for batch in batches:
                    buckets.write(batch)
            for bucket in range(_SPILL_BUCKETS):
                yield from permuted(dealt_to(file, bucket, _SPILL_BUCKETS), random)
    except OSError as error:
        raise ArrowtokError(
            f"The shuffle cannot use its temporary file: {error}. Set TMPDIR to a folder with room."
        ) from error
