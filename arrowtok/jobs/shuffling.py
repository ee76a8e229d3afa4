"""A uniform shuffle in bounded memory: deal rows into buckets at random, then permute each one.

Every random number comes from the seed and the task, and none from where or when the task runs.
"""

from collections.abc import Iterable, Iterator
from enum import IntEnum
from itertools import chain, pairwise
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.random import Generator

from arrowtok.core.columns.buffers import bounds_from
from arrowtok.errors import ArrowtokError
from arrowtok.io.inputs import Source

# Each bucket reads a piece of every unit's file, so more buckets would mean ever smaller reads.
MOST_BUCKETS = 256
BUCKET_INPUT_BYTES = 64 << 20
# Rows held before they are dealt, and the most that is permuted in memory.
DEAL_BYTES = 32 << 20
PERMUTE_BYTES = 128 << 20
_SPILL_BUCKETS = 16
_BATCH_BYTES = 4 << 20


class Draw(IntEnum):
    SPLIT, DEAL, PERMUTE = range(3)

    def generator(self, seed: int, split: int, task: int) -> Generator:
        return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(self, split, task)))


def bucket_count(source: Source) -> int:
    return min(max(len(source.units), source.size // BUCKET_INPUT_BYTES), MOST_BUCKETS)


class Dealer:
    """Writes an Arrow file in rounds: in each, one batch for every bucket, in order."""

    def __init__(self, file: Any, schema: pa.Schema, buckets: int, random: Generator) -> None:
        self._writer = pa.ipc.new_file(file, schema)
        self._buckets, self._random = buckets, random
        self._held: list[pa.RecordBatch] = []
        self._held_bytes = 0

    def write(self, batch: pa.RecordBatch) -> None:
        self._held.append(batch)
        self._held_bytes += batch.nbytes
        if self._held_bytes >= DEAL_BYTES:
            self._deal()

    def close(self) -> None:
        with self._writer:
            self._deal()

    def _deal(self) -> None:
        if not self._held:
            return
        rows, self._held, self._held_bytes = pa.concat_batches(self._held), [], 0
        buckets = self._random.integers(self._buckets, size=len(rows), dtype=np.uint16)
        order = np.argsort(buckets, kind="stable")
        for start, end in pairwise(bounds_from(np.bincount(buckets, minlength=self._buckets))):
            self._writer.write(rows.take(order[start:end]))


def dealt_to(file: Any, bucket: int, buckets: int) -> Iterator[pa.RecordBatch]:
    reader = pa.ipc.open_file(file)
    for index in range(bucket, reader.num_record_batches, buckets):
        if len(batch := reader.get_batch(index)):
            yield batch


def permuted(batches: Iterable[pa.RecordBatch], random: Generator) -> Iterator[pa.RecordBatch]:
    """The rows in random order. Too many for memory are dealt again, into a temporary file."""
    batches = iter(batches)
    held: list[pa.RecordBatch] = []
    size = rows = 0
    while (size <= PERMUTE_BYTES or rows < 2) and (batch := next(batches, None)) is not None:
        held.append(batch)
        size, rows = size + batch.nbytes, rows + len(batch)
    if size > PERMUTE_BYTES and rows >= 2:
        yield from _permuted_on_disk(held[0].schema, chain(_drained(held), batches), random)
    elif held:
        whole = pa.concat_batches(list(_drained(held)))
        order, step = random.permutation(rows), max(rows * _BATCH_BYTES // max(size, 1), 1)
        for start in range(0, rows, step):
            yield whole.take(order[start : start + step])


def _permuted_on_disk(
    schema: pa.Schema, batches: Iterable[pa.RecordBatch], random: Generator
) -> Iterator[pa.RecordBatch]:
    try:
        with TemporaryFile() as file:
            dealer = Dealer(file, schema, _SPILL_BUCKETS, random)
            for batch in batches:
                dealer.write(batch)
            dealer.close()
            for bucket in range(_SPILL_BUCKETS):
                yield from permuted(dealt_to(file, bucket, _SPILL_BUCKETS), random)
    except OSError as error:
        raise ArrowtokError(
            f"The shuffle cannot use its temporary file: {error}. Set TMPDIR to a folder with room."
        ) from error


def _drained(held: list[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    held.reverse()
    while held:
        yield held.pop()
