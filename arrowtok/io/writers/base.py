"""What a job asks of an output format, and what the formats that keep every column share."""

import posixpath
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, ClassVar, Protocol

import pyarrow as pa

from arrowtok.io.store.folder import Draft, OutputFolder
from arrowtok.jobs.executors.base import Advance
from arrowtok.jobs.records import Delivery, File
from arrowtok.resources import thread_count

# The splits of a job that has a validation share. Any other job has one split, named "".
TRAIN, VALIDATION = "train", "validation"
SUBFOLDERS = ("", TRAIN, VALIDATION)


class Part(Protocol):
    """Some rows on their way into a task's `Delivery`."""

    def write(self, batch: pa.RecordBatch) -> None: ...

    def close(self, rows: int, tokens: int) -> None: ...


class Format(ABC):
    # A file by this name, in each folder of data, makes the format's readers fail.
    marker: ClassVar[str]
    # Whether the parts are the output, and not only what `join` makes it from.
    keeps_parts: ClassVar[bool] = True

    @abstractmethod
    def part(self, delivery: Delivery, split: str, stem: str, schema: pa.Schema) -> Part: ...

    @abstractmethod
    def join(
        self,
        delivery: Delivery,
        folder: OutputFolder,
        splits: Mapping[str, Sequence[File]],
        advance: Advance,
    ) -> None:
        """Write whatever makes one whole of each split's files, which come in order."""

    def subfolder(self, split: str) -> str:
        return split

    def stored(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """The columns of `batch` that the format keeps, in types that all its readers take."""
        fields = [pa.field(field.name, _plain_type(field.type)) for field in batch.schema]
        # Only `datasets`' own notes, which name a label's classes, stay true of the output.
        features = (batch.schema.metadata or {}).get(b"huggingface")
        schema = pa.schema(fields, {b"huggingface": features} if features else None)
        columns = [
            column if column.type == field.type else column.cast(field.type)
            for column, field in zip(batch.columns, fields, strict=True)
        ]
        return pa.RecordBatch.from_arrays(columns, schema=schema)


class TablePart:
    """A part that is one file, written by one of Arrow's writers.

    Writing costs about as much as tokenizing, and takes one thread. So where the process has a
    second one, each batch is written while the next is made.
    """

    def __init__(self, delivery: Delivery, draft: Draft, split: str, writer: Any) -> None:
        self._delivery, self._draft, self._split, self._writer = delivery, draft, split, writer
        delivery.callback(self._abandon)
        self._thread = delivery.enter_context(ThreadPoolExecutor(1))
        self._writing: Future[None] | None = None

    def write(self, batch: pa.RecordBatch) -> None:
        self._wait()
        if thread_count() > 1:
            self._writing = self._thread.submit(self._writer.write, batch)
        else:
            self._writer.write(batch)

    def close(self, rows: int, tokens: int) -> None:
        self._wait()
        self._writer.close()
        self._delivery.add(self._draft, self._split, rows, tokens)

    def _wait(self) -> None:
        if self._writing is not None:
            self._writing.result()

    def _abandon(self) -> None:
        # Left open after a failure, the writer would write its footer when it is collected.
        with suppress(Exception):
            self._writer.close()


def in_split(split: str, name: str) -> str:
    return posixpath.join(split, name)


def _plain_type(kind: pa.DataType) -> pa.DataType:
    """Dictionaries differ from batch to batch, and few of Arrow's kernels take views."""
    if pa.types.is_dictionary(kind):
        return _plain_type(kind.value_type)
    if pa.types.is_list(kind):
        return pa.list_(_plain_type(kind.value_type))
    if pa.types.is_large_list(kind):
        return pa.large_list(_plain_type(kind.value_type))
    if pa.types.is_fixed_size_list(kind):
        return pa.list_(_plain_type(kind.value_type), kind.list_size)
    if pa.types.is_struct(kind):
        return pa.struct([(field.name, _plain_type(field.type)) for field in kind])
    if pa.types.is_string_view(kind):
        return pa.large_string()
    return pa.large_binary() if pa.types.is_binary_view(kind) else kind
