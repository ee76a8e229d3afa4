"""What a job asks of an output format, and `TableWriter`, from which most formats start."""

import posixpath
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING, Any, ClassVar, Protocol, Self, TypeAlias

import pyarrow as pa

from arrowtok.core.columns.sizes import byte_size
from arrowtok.io.batching import concatenate, first_batches
from arrowtok.io.schemas import FEATURES_KEY
from arrowtok.io.store.drafts import Draft, Drafts, File
from arrowtok.io.store.folder import OutputFolder
from arrowtok.io.widening import has_text
from arrowtok.io.writers.features import kept_features
from arrowtok.resources.overlap import Behind

if TYPE_CHECKING:
    from arrowtok.loaders.snapshot import Snapshot

# The splits of a job that has a validation share. Any other job has one split, named "".
TRAIN, VALIDATION = "train", "validation"
SUBFOLDERS = ("", TRAIN, VALIDATION)

# Each split's files, in the order of their rows.
Splits: TypeAlias = Mapping[str, Sequence[File]]


class Part(Protocol):
    """The rows that one task writes for one split."""

    def write(self, batch: pa.RecordBatch) -> None: ...

    def close(self, rows: int, tokens: int) -> None: ...


class BatchWriter(Protocol):
    """Writes record batches to a file, as Arrow's own writers do."""

    def write(self, batch: pa.RecordBatch) -> None: ...

    def close(self) -> None: ...


@dataclass(frozen=True)
class Writer(ABC):
    """An output format, with its settings. Tasks each write a part, and `join` makes them whole."""

    # How the names of the files with the rows end.
    suffix: ClassVar[str]
    # The options of `run` that apply. Each is a field, which `for_job` must fill in.
    options: ClassVar[tuple[str, ...]] = ()
    # Whether it holds only ids, end to end, in files that `join` makes from the parts.
    is_flat: ClassVar[bool] = False
    # Whether a reader can tell where each row ends.
    marks_rows: ClassVar[bool] = True

    @classmethod
    def for_job(cls, tokenizers: Sequence["Snapshot"], **given: Any) -> Self:
        """The writer for a job with these tokenizers, and those of its `options` that are set."""
        return cls(**given)

    @classmethod
    def marker(cls) -> str:
        """The file that marks an unfinished folder. Readers take it for a part, and so fail."""
        return f"UNFINISHED{'' if cls.is_flat else cls.suffix}"

    def subfolder(self, split: str) -> str:
        """Where in the output folder a split's files go."""
        return split

    def stored(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """The columns of `batch` that the format keeps, in types that all its readers take."""
        return in_plain_types(batch)

    def placed(self, folder: OutputFolder) -> Self:
        """This writer, for a job that is about to write `folder`."""
        return self

    @abstractmethod
    def part(self, drafts: Drafts, split: str, stem: str, schema: pa.Schema) -> Part:
        """Begin a part, in files whose names start with `stem`."""

    def join(self, drafts: Drafts, splits: Splits, advance: Callable[[int], None]) -> None:  # noqa: B027
        """Write whatever else the format needs, such as an index. `advance` hears of bytes read."""

    @abstractmethod
    def head(self, folder: OutputFolder, file: File, rows: int) -> pa.RecordBatch:
        """Up to `rows` rows from the start of a finished file, for `arrowtok inspect`."""

    def count(self, folder: OutputFolder, file: File) -> int:
        """How many rows a finished file has, for `arrowtok inspect --check`."""
        return file.rows


class TableWriter(Writer):
    """A format in which each part is one file, with all the columns."""

    @abstractmethod
    def open(self, file: IO[bytes], schema: pa.Schema) -> BatchWriter:
        """Start writing to `file`, which cannot seek, and which the job closes itself."""

    @abstractmethod
    def read(self, file: IO[bytes]) -> Iterable[pa.RecordBatch]:
        """The rows of a finished file."""

    def schema(self, file: IO[bytes]) -> pa.Schema:
        """That of a finished file."""
        return next(iter(self.read(file))).schema

    def part(self, drafts: Drafts, split: str, stem: str, schema: pa.Schema) -> Part:
        draft: Any = drafts.open(posixpath.join(split, stem + self.suffix))
        return FilePart(drafts, draft, split, self.open(draft, schema))

    def head(self, folder: OutputFolder, file: File, rows: int) -> pa.RecordBatch:
        with folder.open(file.name) as opened:
            return concatenate(list(first_batches(iter(self.read(opened)), rows)))

    def count(self, folder: OutputFolder, file: File) -> int:
        with folder.open(file.name) as opened:
            return sum(map(len, self.read(opened)))


class FilePart:
    """A part that is one file, written by a `BatchWriter`.

    Writing costs about as much as tokenizing, and takes one thread. So where the process has a
    second one, each batch is written while the next is made.
    """

    def __init__(self, drafts: Drafts, draft: Draft, split: str, writer: BatchWriter) -> None:
        self._drafts, self._draft, self._split, self._writer = drafts, draft, split, writer
        self._is_open = True
        drafts.callback(self._abandon)
        self._batches = drafts.enter_context(Behind(writer.write, byte_size))

    def write(self, batch: pa.RecordBatch) -> None:
        self._batches.put(batch)

    def close(self, rows: int, tokens: int) -> None:
        self._batches.finish()
        self._writer.close()
        self._is_open = False
        self._drafts.add(self._draft, self._split, rows, tokens)

    def _abandon(self) -> None:
        # Left open after a failure, the writer would write its footer when it is collected.
        if self._is_open:
            with suppress(Exception):
                self._writer.close()


def in_plain_types(batch: pa.RecordBatch) -> pa.RecordBatch:
    """`batch` in types that every reader takes, and that stay the same from batch to batch."""
    fields = [
        field if has_text(field) else pa.field(field.name, _plain_type(field.type))
        for field in batch.schema
    ]
    # Only `datasets`' own notes, which name a label's classes, stay true of the output.
    features = kept_features(batch.schema)
    schema = pa.schema(fields, {FEATURES_KEY: features} if features else None)
    columns = [
        column if column.type == field.type else column.cast(field.type)
        for column, field in zip(batch.columns, fields, strict=True)
    ]
    return pa.RecordBatch.from_arrays(columns, schema=schema)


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
