"""Ids end to end, for Megatron, nanoGPT and datatrove. Only the index differs between them.

Tasks write their ids and row lengths as scratch files, which `join` lays end to end.
"""

import struct
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arrowtok.core.columns.text import require_column
from arrowtok.errors import ArrowtokError
from arrowtok.io.store.folder import SCRATCH, OutputFolder
from arrowtok.io.writers.base import TRAIN, VALIDATION, Format, Part, in_split
from arrowtok.jobs.executors.base import Advance
from arrowtok.jobs.records import Delivery, File

IdType = Literal["uint16", "int32", "uint32"]

IDS = "input_ids"
# Only the ids are written. The other two tell a job's counts which of them are padding.
COUNTED = (IDS, "attention_mask", "seq_lengths")
# Magic, version, type code, sequences, document boundaries.
MEGATRON_HEADER = struct.Struct("<9sQBQQ")
_INDEX_BLOCK = 1 << 20


@dataclass(frozen=True)
class Documents:
    """One split's documents, whose lengths can be gone through many times in bounded memory."""

    folder: OutputFolder
    length_files: Sequence[str]
    count: int
    tokens: int

    def lengths(self) -> Iterator[NDArray[np.int32]]:
        for name in self.length_files:
            for block in self.folder.blocks(name):
                yield np.frombuffer(block, "<i4")

    def ends(self) -> Iterator[tuple[NDArray[np.int32], NDArray[np.int64]]]:
        """Lengths, with where each document ends, in tokens."""
        before = 0
        for lengths in self.lengths():
            ends = before + np.cumsum(lengths, dtype=np.int64)
            before = int(ends[-1])
            yield lengths, ends


@dataclass(frozen=True)
class Flat(Format):
    dtype: IdType
    tokenizer_name: str

    marker = "UNFINISHED"
    keeps_parts = False
    # The type for ids that uint16 cannot hold.
    wide: ClassVar[IdType] = "uint32"

    @property
    def id_type(self) -> np.dtype[Any]:
        return np.dtype(self.dtype).newbyteorder("<")

    @abstractmethod
    def ids_name(self, split: str) -> str: ...

    def indexes(self, split: str, documents: Documents) -> dict[str, Iterator[Any]]:
        """The files that go with the ids: each one's name, and its content in blocks."""
        return {}

    def subfolder(self, split: str) -> str:
        return ""

    def stored(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        kind = require_column(batch.schema, IDS)
        is_list = isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)
        if not is_list or not pa.types.is_integer(kind.value_type):
            raise ArrowtokError(f"A flat file needs lists of integers in {IDS!r}, not {kind}.")
        return pa.record_batch({n: batch[n] for n in COUNTED if n in batch.schema.names})

    def part(self, delivery: Delivery, split: str, stem: str, schema: pa.Schema) -> Part:
        return _FlatPart(delivery, split, stem, self.id_type)

    def join(
        self,
        delivery: Delivery,
        folder: OutputFolder,
        splits: Mapping[str, Sequence[File]],
        advance: Advance,
    ) -> None:
        for split, files in splits.items():
            lengths = [file.name for file in files if file.name.endswith(".lengths")]
            rows, tokens = sum(file.rows for file in files), sum(file.tokens for file in files)
            draft = delivery.open(self.ids_name(split))
            for file in files:
                for block in folder.blocks(file.name) if file.name.endswith(".ids") else ():
                    advance(draft.write(block))
            delivery.add(draft, split, rows, tokens)
            documents = Documents(folder, lengths, rows, draft.size // self.id_type.itemsize)
            for name, blocks in self.indexes(split, documents).items():
                delivery.write(name, blocks, split)


class Megatron(Flat):
    wide = "int32"

    def ids_name(self, split: str) -> str:
        return f"{split or TRAIN}.bin"

    def indexes(self, split: str, documents: Documents) -> dict[str, Iterator[Any]]:
        return {f"{split or TRAIN}.idx": self._index(documents)}

    def _index(self, documents: Documents) -> Iterator[Any]:
        type_code = {"int32": 4, "uint16": 8}[self.dtype]
        boundaries = documents.count + 1  # Each document is one sequence.
        yield MEGATRON_HEADER.pack(b"MMIDIDX", 1, type_code, documents.count, boundaries)
        yield from documents.lengths()
        for lengths, ends in documents.ends():
            yield ((ends - lengths) * self.id_type.itemsize).astype("<i8")
        for start in range(0, boundaries, _INDEX_BLOCK):
            yield np.arange(start, min(start + _INDEX_BLOCK, boundaries), dtype="<i8")


class NanoGPT(Flat):
    def ids_name(self, split: str) -> str:
        return "val.bin" if split == VALIDATION else "train.bin"


class Datatrove(Flat):
    def subfolder(self, split: str) -> str:
        return split  # Its reader takes every file in a folder.

    def ids_name(self, split: str) -> str:
        return in_split(split, f"{split or TRAIN}.ds")

    def indexes(self, split: str, documents: Documents) -> dict[str, Iterator[Any]]:
        tokenizer = f"{self.tokenizer_name}|{self.id_type.itemsize}"
        metadata = f"{tokenizer}\n{documents.tokens}\n{_short_form(documents.tokens)}"
        return {
            f"{self.ids_name(split)}.index": (ends.astype("<u8") for _, ends in documents.ends()),
            f"{self.ids_name(split)}.metadata": iter([metadata.encode()]),
        }


class _FlatPart:
    def __init__(self, delivery: Delivery, split: str, stem: str, id_type: np.dtype[Any]) -> None:
        self._delivery, self._split, self._id_type = delivery, split, id_type
        self._ids = delivery.open(f"{SCRATCH}/{in_split(split, stem)}.ids")
        self._lengths = delivery.open(f"{SCRATCH}/{in_split(split, stem)}.lengths")

    def write(self, batch: pa.RecordBatch) -> None:
        rows = batch[IDS]
        values = rows.flatten()
        if rows.null_count or values.null_count:
            raise ArrowtokError('A flat file cannot hold a null. Pass nulls="drop" or "empty".')
        ids = values.to_numpy()
        for extreme in (ids.min(initial=0), ids.max(initial=0)):
            if not 0 <= int(extreme) <= np.iinfo(self._id_type).max:
                raise ArrowtokError(f"Id {extreme} does not fit a file of {self._id_type.name}.")
        lengths = np.diff(rows.cast(pa.large_list(values.type)).offsets)
        self._ids.write(ids.astype(self._id_type, copy=False))
        self._lengths.write(lengths.astype("<i4"))

    def close(self, rows: int, tokens: int) -> None:
        self._delivery.add(self._ids, self._split, rows, tokens)
        self._delivery.add(self._lengths, self._split)


def _short_form(tokens: int) -> str:
    """Three digits and a metric prefix: 12,345 tokens are "12.3 kT"."""
    digits, exponent = f"{tokens:.2e}".split("e")
    thousands, places = divmod(int(exponent), 3)
    return f"{float(digits) * 10**places:.{2 - places}f} {' kMGTPE'[thousands].strip()}T"
