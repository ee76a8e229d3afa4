"""What the flat formats share: ids end to end in one file. Only the index differs between them.

Tasks write their ids and row lengths as scratch files, which `join` lays end to end.
"""

import posixpath
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arrowtok.core.columns.nested import is_list_type
from arrowtok.core.columns.sizes import byte_size
from arrowtok.core.columns.text import require_column
from arrowtok.errors import ArrowtokError
from arrowtok.io.store.drafts import Drafts, File
from arrowtok.io.store.folder import SCRATCH, OutputFolder
from arrowtok.io.writers.base import Part, Splits, Writer
from arrowtok.io.writers.scratch import checked_blocks
from arrowtok.resources.overlap import Behind

if TYPE_CHECKING:
    from arrowtok.loaders.snapshot import Snapshot

IdType = Literal["uint16", "int32", "uint32"]

IDS = "input_ids"
# Only the ids are written. The other two tell a job's counts which of them are padding.
COUNTED = (IDS, "attention_mask", "seq_lengths")


@dataclass(frozen=True)
class RowLengths:
    """The lengths of one split's rows, which can be gone through many times in bounded memory."""

    folder: OutputFolder
    files: Sequence[File]
    count: int
    tokens: int

    def blocks(self) -> Iterator[tuple[NDArray[np.int32], NDArray[np.int64]]]:
        """Lengths, with where each row ends, in tokens."""
        before = 0
        for block in (block for file in self.files for block in checked_blocks(self.folder, file)):
            lengths = np.frombuffer(block, "<i4")
            ends = before + np.cumsum(lengths, dtype=np.int64)
            before = int(ends[-1])
            yield lengths, ends


@dataclass(frozen=True)
class FlatWriter(Writer):
    dtype: IdType
    tokenizer: "Snapshot | None" = None
    # Where a split has several files, that of the one to write.
    number: int | None = None

    suffix = ".bin"
    options = ("dtype",)
    is_flat = True
    # The type for ids that uint16 cannot hold.
    wide: ClassVar[IdType] = "uint32"

    @abstractmethod
    def ids_name(self, split: str) -> str:
        """The file that holds a split's ids."""

    def indexes(self, split: str, rows: RowLengths) -> dict[str, Iterator[Any]]:
        """The files that go with the ids: each one's name, and its content in blocks."""
        return {}

    @abstractmethod
    def first_ends(self, folder: OutputFolder, file: File, rows: int) -> NDArray[Any]:
        """Where the first rows of a finished file end, in tokens."""

    @classmethod
    def for_job(cls, tokenizers: Sequence["Snapshot"], **given: Any) -> Self:
        """Ids take 16 bits if the tokenizers' largest fits, unless `dtype` says otherwise."""
        if (dtype := given.get("dtype")) not in (None, "uint16", cls.wide):
            raise ArrowtokError(f"This format stores uint16 or {cls.wide}, not {dtype}.")
        if not tokenizers:
            return cls(dtype or cls.wide)
        largest = max(max(each.definition.spellings, default=0) for each in tokenizers)
        narrowest = "uint16" if largest <= np.iinfo(np.uint16).max else cls.wide
        if dtype == "uint16" != narrowest:
            raise ArrowtokError(
                f"The tokenizer's largest id, {largest}, does not fit uint16. Leave dtype unset."
            )
        return cls(dtype or narrowest, tokenizers[0])

    @property
    def id_type(self) -> np.dtype[Any]:
        return np.dtype(self.dtype).newbyteorder("<")

    def numbered(self, stem: str) -> str:
        """A file's name without its suffix. With a number, it sorts after the name without."""
        return stem if self.number is None else f"{stem}_{self.number:05d}"

    def subfolder(self, split: str) -> str:
        return posixpath.dirname(self.ids_name(split))

    def stored(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        kind = require_column(batch.schema, IDS)
        if not is_list_type(kind) or not pa.types.is_integer(kind.value_type):
            raise ArrowtokError(f"A flat file needs lists of integers in {IDS!r}, not {kind}.")
        return pa.record_batch({n: batch[n] for n in COUNTED if n in batch.schema.names})

    def part(self, drafts: Drafts, split: str, stem: str, schema: pa.Schema) -> Part:
        return _FlatPart(drafts, split, stem, self.id_type)

    def join(self, drafts: Drafts, splits: Splits, advance: Callable[[int], None]) -> None:
        for split, files in splits.items():
            lengths = [file for file in files if file.name.endswith(".lengths")]
            rows, tokens = sum(file.rows for file in files), sum(file.tokens for file in files)
            draft = drafts.open(self.ids_name(split), sum(file.size for file in files))
            for file in (file for file in files if file.name.endswith(".ids")):
                for block in checked_blocks(drafts.folder, file):
                    advance(draft.write(block))
            drafts.add(draft, split, rows, tokens)
            written = RowLengths(drafts.folder, lengths, rows, draft.size // self.id_type.itemsize)
            for name, blocks in self.indexes(split, written).items():
                drafts.write(name, blocks, split)

    def head(self, folder: OutputFolder, file: File, rows: int) -> pa.RecordBatch:
        bounds = [0, *self.first_ends(folder, file, min(rows, file.rows)).tolist()]
        ids = read_numbers(folder, file.name, self.id_type, bounds[-1]).astype(np.int64)
        return pa.record_batch({IDS: pa.ListArray.from_arrays(bounds, ids)})


def read_numbers(
    folder: OutputFolder, name: str, kind: Any, count: int, offset: int = 0
) -> NDArray[Any]:
    """The first numbers of a file, after `offset` bytes."""
    size = offset + count * np.dtype(kind).itemsize
    with folder.open(name) as opened:
        data = opened.read(size)
    if len(data) < size:
        raise ArrowtokError(f"{name} in {folder} is cut short.")
    return np.frombuffer(data, kind, offset=offset)


class _FlatPart:
    def __init__(self, drafts: Drafts, split: str, stem: str, id_type: np.dtype[Any]) -> None:
        self._drafts, self._split, self._id_type = drafts, split, id_type
        self._ids = drafts.open(posixpath.join(SCRATCH, split, f"{stem}.ids"))
        self._lengths = drafts.open(posixpath.join(SCRATCH, split, f"{stem}.lengths"))
        self._rows = drafts.enter_context(Behind(self._write, byte_size))

    def write(self, batch: pa.RecordBatch) -> None:
        self._rows.put(batch[IDS])

    def close(self, rows: int, tokens: int) -> None:
        self._rows.finish()
        self._drafts.add(self._ids, self._split, rows, tokens)
        self._drafts.add(self._lengths, self._split)

    def _write(self, rows: pa.Array) -> None:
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
