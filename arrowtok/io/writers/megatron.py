"""Megatron's indexed dataset: a `.bin` file of ids and an `.idx` file."""

import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrowtok.io.store.drafts import File
from arrowtok.io.store.folder import OutputFolder
from arrowtok.io.writers.base import TRAIN
from arrowtok.io.writers.flat import FlatWriter, RowLengths, read_numbers

# Magic, version, type code, sequences, document boundaries.
_HEADER = struct.Struct("<9sQBQQ")
_INDEX_BLOCK = 1 << 20


class MegatronWriter(FlatWriter):
    wide = "int32"

    def ids_name(self, split: str) -> str:
        return f"{self.numbered(split or TRAIN)}.bin"

    def indexes(self, split: str, rows: RowLengths) -> dict[str, Iterator[Any]]:
        return {f"{self.numbered(split or TRAIN)}.idx": self._index(rows)}

    def first_ends(self, folder: OutputFolder, file: File, rows: int) -> NDArray[Any]:
        index = f"{file.name.removesuffix(self.suffix)}.idx"
        return read_numbers(folder, index, "<i4", rows, _HEADER.size).cumsum()

    def _index(self, rows: RowLengths) -> Iterator[Any]:
        type_code = {"int32": 4, "uint16": 8}[self.dtype]
        boundaries = rows.count + 1  # Each row is one sequence, and one document.
        yield _HEADER.pack(b"MMIDIDX", 1, type_code, rows.count, boundaries)
        yield from (lengths for lengths, _ in rows.blocks())
        for lengths, ends in rows.blocks():
            yield ((ends - lengths) * self.id_type.itemsize).astype("<i8")
        for start in range(0, boundaries, _INDEX_BLOCK):
            yield np.arange(start, min(start + _INDEX_BLOCK, boundaries), dtype="<i8")
