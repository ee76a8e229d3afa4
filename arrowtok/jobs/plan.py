"""Everything that decides a job's output, checked before any of it is written."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, asdict, dataclass, fields, replace
from functools import cached_property
from typing import Any

from arrowtok.core.columns.text import require_column
from arrowtok.errors import ArrowtokError
from arrowtok.io.inputs import Inputs, ReadOptions, Source
from arrowtok.io.units import Fragment
from arrowtok.io.writers import WRITERS, writer_class
from arrowtok.io.writers.base import TRAIN, VALIDATION, Writer
from arrowtok.io.writers.flat import COUNTED, IDS, IdType
from arrowtok.io.writers.parquet import ParquetEncoding
from arrowtok.loaders.snapshot import Snapshot
from arrowtok.settings import check_at_least, check_choice, settings
from arrowtok.steps.chain import Chain
from arrowtok.steps.chain.opening import column_names, open_for, typed_if_seen
from arrowtok.steps.identity import Description, step_name, step_title
from arrowtok.steps.protocol import Step, Steps, as_steps
from arrowtok.tokenizer import snapshot_of

# Every folder records these options. Any other is recorded only where it is not at its default,
# so that a new option leaves the jobs that do not use it, and their fingerprints, as they were.
_ALWAYS_RECORDED = (
    *("format", "parquet_encoding", "dtype"),
    *("shuffle", "validation_share", "seed", "limit"),
)


@settings
class OutputOptions:
    """The options of `run` that decide what is written. A writer fills in its own that are None."""

    _: KW_ONLY
    format: str = "parquet"
    parquet_encoding: ParquetEncoding | None = None
    dtype: IdType | None = None
    shuffle: bool = False
    validation_share: float = 0.0
    seed: int = 0
    limit: int | None = None

    def __post_init__(self) -> None:
        check_choice("format", self.format, WRITERS)
        check_at_least("seed", self.seed, 0)
        check_at_least("limit", self.limit, 0)
        if not 0 <= self.validation_share < 1:
            raise ArrowtokError(
                f"validation_share must be at least 0 and below 1, not {self.validation_share}."
            )
        for name, value in vars(self).items():
            formats = [each for each in WRITERS if name in writer_class(each).options]
            if value is not None and formats and self.format not in formats:
                raise ArrowtokError(
                    f"{name} applies only to {', '.join(formats)}. It does not apply to the format "
                    f"{self.format!r}."
                )
        # NumPy's numbers, or 0 for 0.0, must describe the same job.
        object.__setattr__(self, "validation_share", float(self.validation_share))
        object.__setattr__(self, "seed", int(self.seed))
        object.__setattr__(self, "limit", None if self.limit is None else int(self.limit))


@dataclass(frozen=True)
class Plan:
    """A job, but for where it is written and where it runs."""

    source: Source
    chain: Chain
    writer: Writer
    options: OutputOptions
    reading: ReadOptions

    @classmethod
    def of(
        cls,
        inputs: Inputs,
        steps: Steps,
        options: OutputOptions,
        reading: ReadOptions | None = None,
        remove_columns: str | Iterable[str] | None = None,
    ) -> "Plan":
        reading, steps, kind = (
            reading or ReadOptions(),
            as_steps(steps),
            writer_class(options.format),
        )
        source, removed = open_for(steps, inputs, reading), column_names(remove_columns)
        if kind.is_flat:
            if not steps:
                require_column(source.schema, IDS)
            removed += [name for name in source.schema.names if name not in COUNTED]
        source = typed_if_seen(source, steps, removed)
        if options.limit is not None:
            source = source.head(options.limit)
        chain = Chain(steps, source.schema, remove_columns=removed, seed=options.seed)
        given = {name: v for name in kind.options if (v := getattr(options, name)) is not None}
        writer = kind.for_job(_tokenizers(steps), **given)
        if chain.schema is not None:
            writer.stored(chain.empty_output())  # Columns that the format cannot hold raise now.
        return cls(source, chain, writer, options, reading)

    @property
    def splits(self) -> tuple[str, ...]:
        return (TRAIN, VALIDATION) if self.options.validation_share else ("",)

    @property
    def tokenizers(self) -> list[Snapshot]:
        return _tokenizers(self.chain.steps)

    @property
    def fragments(self) -> list[list[Fragment]]:
        """Those of each work unit."""
        return [list(unit.fragments) for unit in self.source.units]

    @property
    def step_names(self) -> list[str]:
        return [step_name(step) for step in self.chain.steps]

    @cached_property
    def description(self) -> Description:
        description = Description(self.chain.steps)
        description.warn_of_unhashed()
        return description

    def settings(self) -> dict[str, Any]:
        """The plan as a folder records it: as JSON, with what was left to the writer filled in."""
        own = asdict(self.options) | {n: getattr(self.writer, n) for n in self.writer.options}
        unused = (each.name for each in fields(self.options) if own[each.name] == each.default)
        for name in set(unused).difference(_ALWAYS_RECORDED):
            del own[name]
        return own | {
            "steps": self.description.steps,
            "remove_columns": sorted(self.chain.remove_columns),
            "reading": self.reading.recorded(),
        }

    def settings_beside(self, recorded: Mapping[str, Any]) -> dict[str, Any]:
        """`settings`, to compare with a folder's. What the call leaves open, the folder decides."""
        own = self.settings()
        for name in self.writer.options:
            if getattr(self.options, name) is None:
                own[name] = recorded.get(name)
        if self.description.matches(lambda steps: steps == recorded.get("steps")):
            own["steps"] = recorded["steps"]
        return own

    def following(self, recorded: Mapping[str, Any], units: Sequence[Sequence[Fragment]]) -> "Plan":
        """This plan, with the writer's settings and any work units that a folder records."""
        chosen = {name: recorded[name] for name in self.writer.options if name in recorded}
        source = self.source
        if units and units != self.fragments:
            source = source.divided(units)
            source = source if self.options.limit is None else source.head(self.options.limit)
        return replace(self, source=source, writer=replace(self.writer, **chosen))


def _tokenizers(steps: Sequence[Step]) -> list[Snapshot]:
    found = []
    for index, step in enumerate(steps):
        try:
            found += [] if step.tokenizer is None else [snapshot_of(step.tokenizer)]
        except ArrowtokError as error:
            raise ArrowtokError(f"The `tokenizer` of {step_title(index, step)}: {error}") from None
    return list(dict.fromkeys(found))
