"""Everything that decides a job's output, checked before any of it is written."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, asdict, dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import pyarrow as pa

from arrowtok.core.columns.text import require_column
from arrowtok.errors import ArrowtokError, ArrowtokWarning, RowError
from arrowtok.io.inputs import Inputs, ReadOptions, Source, Unit, open_source
from arrowtok.io.writers.arrow import Arrow
from arrowtok.io.writers.base import TRAIN, VALIDATION, Format
from arrowtok.io.writers.flat import COUNTED, IDS, Datatrove, Flat, IdType, Megatron, NanoGPT
from arrowtok.io.writers.parquet import Parquet, ParquetEncoding
from arrowtok.settings import check_at_least, settings
from arrowtok.steps.builtin import BuiltinStep
from arrowtok.steps.chain import Chain
from arrowtok.steps.protocol import Step

if TYPE_CHECKING:
    from arrowtok.loaders.snapshot import Snapshot

FormatName = Literal["parquet", "arrow", "megatron", "nanogpt", "datatrove"]

FLAT_FORMATS: dict[str, type[Flat]] = {
    "megatron": Megatron,
    "nanogpt": NanoGPT,
    "datatrove": Datatrove,
}
_LARGEST_UINT16 = 2**16 - 1


@settings
class OutputOptions:
    """See `run`."""

    _: KW_ONLY
    format: FormatName = "parquet"
    parquet_encoding: ParquetEncoding | None = None
    dtype: IdType | None = None
    shuffle: bool = False
    validation_share: float = 0.0
    seed: int = 0
    limit: int | None = None

    def __post_init__(self) -> None:
        check_at_least("seed", self.seed, 0)
        check_at_least("limit", self.limit, 0)
        if not 0 <= self.validation_share < 1:
            raise ArrowtokError(
                f"validation_share must be at least 0 and below 1, not {self.validation_share}."
            )
        if self.parquet_encoding and self.format != "parquet":
            raise ArrowtokError(f"parquet_encoding does not apply to the format {self.format!r}.")
        if self.dtype and self.format not in FLAT_FORMATS:
            raise ArrowtokError(f"dtype applies only to the formats {', '.join(FLAT_FORMATS)}.")
        # NumPy's numbers, or 0 for 0.0, must describe the same job.
        object.__setattr__(self, "validation_share", float(self.validation_share))
        object.__setattr__(self, "seed", int(self.seed))
        object.__setattr__(self, "limit", None if self.limit is None else int(self.limit))


@dataclass(frozen=True)
class Plan:
    source: Source
    chain: Chain
    options: OutputOptions
    # The options of reading that differ from their defaults.
    reading: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        format = self.format  # Choosing it refuses a width that is too narrow.
        if self.chain.schema is not None:
            format.stored(self.chain.empty_output())

    @classmethod
    def of(
        cls,
        inputs: Inputs,
        steps: Step | Iterable[Step],
        options: OutputOptions,
        reading: ReadOptions | None = None,
        remove_columns: str | Iterable[str] | None = None,
    ) -> "Plan":
        reading = reading or ReadOptions()
        steps = list(steps) if isinstance(steps, Iterable) and not callable(steps) else [steps]
        own = (step for step in steps if isinstance(step, BuiltinStep))
        read = {name for step in own for name in step._columns_read}
        source = open_source(inputs, reading, text_columns=read)
        if options.limit is not None:
            source = FirstRows(source, options.limit)
        removed = [remove_columns] if isinstance(remove_columns, str) else [*(remove_columns or ())]
        if options.format in FLAT_FORMATS:
            if not steps:
                require_column(source.schema, IDS)
            removed += [name for name in source.schema.names if name not in COUNTED]
        chain = Chain(steps, source.schema, remove_columns=removed)
        return cls(source, chain, options, reading.changed())

    @property
    def splits(self) -> tuple[str, ...]:
        return (TRAIN, VALIDATION) if self.options.validation_share else ("",)

    @property
    def tokenizers(self) -> list["Snapshot"]:
        own = (step for step in self.chain.steps if isinstance(step, BuiltinStep))
        return list(dict.fromkeys(step._snapshot for step in own if hasattr(step, "_snapshot")))

    @cached_property
    def format(self) -> Format:
        if self.options.format == "parquet":
            return Parquet(self.options.parquet_encoding or Parquet.encoding)
        if self.options.format == "arrow":
            return Arrow()
        name = "".join(f"arrowtok-{each.digest[:16]}" for each in self.tokenizers[:1])
        return FLAT_FORMATS[self.options.format](self._id_type(), name or "unknown")

    def settings(self) -> dict[str, Any]:
        """As JSON, with what was left to a default worked out."""
        described = asdict(self.options)
        if isinstance(self.format, Flat):
            described["dtype"] = self.format.dtype
        if isinstance(self.format, Parquet):
            described["parquet_encoding"] = self.format.encoding
        # A limit on rows changes no result, and a job that met it must be able to go on.
        reading = {name: value for name, value in self.reading.items() if name != "max_row_bytes"}
        return described | self.chain.describe() | {"reading": reading}

    def _id_type(self) -> IdType:
        name, forced = self.options.format, self.options.dtype
        wide = FLAT_FORMATS[name].wide
        if forced not in (None, "uint16", wide):
            raise ArrowtokError(f"The format {name!r} stores uint16 or {wide}, not {forced}.")
        ids = (max(each.definition.spellings, default=0) for each in self.tokenizers)
        largest = max(ids, default=None)
        if largest is not None and largest <= _LARGEST_UINT16:
            return forced or "uint16"
        if forced == "uint16" and largest is not None:
            raise ArrowtokError(
                f"The tokenizer's largest id, {largest}, does not fit uint16. Leave dtype unset."
            )
        if name == "nanogpt" and not forced:
            warnings.warn(
                "Ids are written as uint32, but nanoGPT's loader reads uint16: change it, or "
                'pass dtype="uint32" to say that you have.',
                ArrowtokWarning,
                stacklevel=2,
            )
        return forced or wide


class FirstRows(Source):
    def __init__(self, whole: Source, limit: int) -> None:
        self.whole, self.schema = whole, whole.schema
        units: list[Unit] = []
        taken = 0
        for unit in whole.units:
            rows, size = self._start_of(unit, limit - taken)
            units.append(replace(unit, rows=rows, size=size, first_row=taken))
            if (taken := taken + rows) == limit:
                break
        self.units = tuple(units)

    def read(self, unit: Unit, columns: Sequence[str] | None = None) -> Iterator[pa.RecordBatch]:
        return first_batches(self.whole.read(self.whole.units[unit.index], columns), unit.rows or 0)

    def locate(self, unit: Unit, error: RowError) -> ArrowtokError:
        return self.whole.locate(self.whole.units[unit.index], error)

    def fingerprint(self, *, portable: bool = False) -> dict[str, str]:
        return self.whole.fingerprint(portable=portable)

    def paths(self) -> list[str]:
        return self.whole.paths()

    def would_list(self, path: str) -> bool:
        return self.whole.would_list(path)

    def _start_of(self, unit: Unit, most: int) -> tuple[int, int]:
        """How many of a unit's rows to take, and about their size."""
        if unit.rows is not None:
            rows = min(unit.rows, most)
            return rows, unit.size * rows // max(unit.rows, 1)
        sizes = [(len(batch), batch.nbytes) for batch in first_batches(self.whole.read(unit), most)]
        rows = sum(count for count, _ in sizes)
        return rows, unit.size if rows < most else min(unit.size, sum(size for _, size in sizes))


def first_batches(batches: Iterator[pa.RecordBatch], rows: int) -> Iterator[pa.RecordBatch]:
    while rows > 0 and (batch := next(batches, None)) is not None:
        yield batch if len(batch) <= rows else batch.slice(0, rows)
        rows -= len(batch)
