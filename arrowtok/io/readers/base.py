"""What a source asks of an input format."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import pyarrow as pa

from arrowtok.errors import ArrowtokError, RowError
from arrowtok.io.readers.options import ReadOptions
from arrowtok.io.schemas import unify
from arrowtok.io.store.input_file import InputFile
from arrowtok.io.units import Fragment

# Whether the column of this name can reach the output, if no step reads it.
Written = Callable[[str], bool]


def may_be_read(name: str) -> bool:
    """`Written` for a job with a step that does not say what it reads: any column may count."""
    return True


class LateField(ArrowtokError):
    """A later row has a field, or a type, that the schema has no place for.

    The row is not a bad one: `Reader.rescanned` gives a schema that it fits.
    """


@dataclass(frozen=True)
class Survey:
    """What a first look at a file tells."""

    schema: pa.Schema
    # The finest division of the file that is worth having, in order, and with nothing left out.
    fragments: Sequence[Fragment]


@dataclass(frozen=True)
class Reader(ABC):
    """An input format, with its options. Implement `survey` and `read`."""

    options: ReadOptions
    # The columns that steps read, which a format without types gives as text.
    text_columns: frozenset[str]

    # The read options that it takes, beside those that every format does.
    own_options: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def for_options(cls, options: ReadOptions) -> type["Reader"]:
        """The class that reads this format under these options."""
        return cls

    def for_job(
        self, files: Sequence[InputFile], sample_bytes: int, written: Written | None
    ) -> Self:
        """The reader for a job that keeps only the columns that are `written`. None means all."""
        return self

    def rescanned(
        self, files: Sequence[InputFile], fragments: Sequence[Fragment], schema: pa.Schema
    ) -> tuple[Self, pa.Schema]:
        """The reader and the schema, no narrower than `schema`, that fit all rows of `fragments`.

        `files` are all those of the input, which `Fragment.file` counts.
        """
        return self, schema

    def keeping(
        self, names: Collection[str], files: Sequence[InputFile], sample_bytes: int
    ) -> Self:
        """The reader that gives these columns of these files as written. See `Source.untyped`."""
        return self

    @property
    def untyped(self) -> Collection[str]:
        return ()

    def typed(self, files: Sequence[InputFile]) -> Self:
        """This reader, with nothing `untyped`."""
        return self

    @abstractmethod
    def survey(self, file: InputFile, sample_bytes: int) -> Survey:
        """Look at a file: at about `sample_bytes` of its rows, if it does not state a schema."""

    @abstractmethod
    def read(
        self, file: InputFile, fragment: Fragment, schema: pa.Schema, names: list[str]
    ) -> Iterator[pa.RecordBatch]:
        """Batches that fit in memory, with those of `names` that the file has.

        `schema` is that of the whole input. The caller casts to it, and evens the batches out.
        """

    def locate(
        self, file: InputFile, fragment: Fragment, schema: pa.Schema, error: RowError
    ) -> ArrowtokError:
        """`error`, whose row counts from the start of `fragment`, with its place in the file."""
        row = self.rows_before(file, fragment, schema) + error.row
        return error.relocated(row=row, within=file.name)

    def rows_before(self, file: InputFile, fragment: Fragment, schema: pa.Schema) -> int:
        """How many rows of the file come before `fragment`."""
        earlier = (each for each in self.survey(file, 0).fragments if each.start < fragment.start)
        return sum(each.rows or 0 for each in earlier)

    def common_schema(self, schemas: dict[str, pa.Schema]) -> pa.Schema:
        """One schema for the files of these names."""
        return unify(schemas)

    def wants(self, name: str) -> bool:
        return self.options.input_columns is None or name in self.options.input_columns

    def wanted(self, schema: pa.Schema) -> pa.Schema:
        """`schema` without the columns that `input_columns` leaves out."""
        return pa.schema([field for field in schema if self.wants(field.name)], schema.metadata)
