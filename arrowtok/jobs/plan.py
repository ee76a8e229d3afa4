"""Everything that decides a job's output, checked before any of it is written."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

import pyarrow as pa

from arrowtok.core.caching import cached_property
from arrowtok.core.columns.hashes import value_hashes
from arrowtok.core.columns.nested import exposed, overlaps
from arrowtok.core.columns.text import require_column
from arrowtok.errors import ArrowtokError, ArrowtokWarning
from arrowtok.io.inputs import Inputs, ReadOptions, Source
from arrowtok.io.job_outputs import refuse_mixed_tokenizers, validation_files
from arrowtok.io.units import Fragment, Unit
from arrowtok.io.writers import writer_class
from arrowtok.io.writers.base import TRAIN, VALIDATION, Writer
from arrowtok.io.writers.flat import COUNTED, IDS
from arrowtok.jobs.earlier import Earlier
from arrowtok.jobs.options import OutputOptions
from arrowtok.loaders.snapshot import Snapshot
from arrowtok.steps.chain import Chain
from arrowtok.steps.chain.opening import column_names, open_for, steps_for, typed_if_seen
from arrowtok.steps.identity import Description, step_name, step_title
from arrowtok.steps.output import empty_batch
from arrowtok.steps.protocol import Steps, holds_rows
from arrowtok.tokenizer import snapshot_of

# Every folder records these options. Any other is recorded only where it is not at its default,
# so that a new option leaves the jobs that do not use it, and their fingerprints, as they were.
_ALWAYS_RECORDED = (
    *("format", "parquet_encoding", "dtype"),
    *("shuffle", "validation_share", "seed", "limit"),
)
# What the first release did otherwise. A folder records those that apply to it, and keeps to that.
KEEPS_SPLITS, LAST_ROW_LAST = "keeps_splits", "last_row_last"


@dataclass(frozen=True)
class Plan:
    """A job, but for where it is written and where it runs."""

    source: Source
    chain: Chain
    writer: Writer
    options: OutputOptions
    reading: ReadOptions
    # The names of the input files that are in the validation split of an earlier job.
    validation_files: frozenset[str] = frozenset()
    # Whether the last packed row, which may be short, stays out of a flat file's shuffle.
    keeps_last_row_last: bool = False
    earlier: Earlier = field(default_factory=Earlier)

    @classmethod
    def of(
        cls,
        inputs: Inputs,
        steps: Steps,
        options: OutputOptions,
        reading: ReadOptions | None = None,
        remove_columns: str | Iterable[str] | None = None,
    ) -> "Plan":
        reading, steps = reading or ReadOptions(), steps_for(inputs, steps)
        kind, removed = writer_class(options.format), column_names(remove_columns)

        def is_needed(name: str) -> bool:
            is_written = name in COUNTED if kind.is_flat else name not in removed
            return is_written or overlaps(name, options.key_columns)

        source = open_for(steps, inputs, reading, is_needed)
        if kind.is_flat:
            if not steps:
                require_column(source.schema, IDS)
            removed += [name for name in source.schema.names if name not in COUNTED]
        source = typed_if_seen(source, steps, removed)
        if options.limit is not None:
            source = source.head(options.limit)
        chain = Chain(steps, source.schema, remove_columns=removed, seed=options.seed)
        refuse_mixed_tokenizers(source, chain.columns)
        given = {name: v for name in kind.options if (v := getattr(options, name)) is not None}
        writer = kind.for_job(_tokenizers(chain) or source.tokenizers, **given)
        last = kind.is_flat and options.shuffle is True and chain.holds_rows
        plan = cls(source, chain, writer, options, reading, validation_files(source), last)
        plan._check()
        return plan

    @property
    def splits(self) -> tuple[str, ...]:
        is_split = self.options.validation_share or self.validation_files
        return (TRAIN, VALIDATION) if is_split else ("",)

    @property
    def cut(self) -> int | None:
        """The position of the step before which documents are shuffled, if they are."""
        holding = (index for index, step in enumerate(self.chain.steps) if holds_rows(step))
        return next(holding, None) if self.options.shuffle == "documents" else None

    @property
    def shuffles_rows(self) -> bool:
        return bool(self.options.shuffle) and self.cut is None

    @property
    def numbers_flat_files(self) -> bool:
        is_one_of_several = self.options.max_tokens_per_file or self.earlier.flat_files
        return self.writer.is_flat and bool(is_one_of_several)

    @property
    def columns(self) -> list[str]:
        """The input columns to read for the steps."""
        # Which rows are bad depends on the columns, and every phase must skip the same ones.
        if self.reading.on_bad_rows == "skip":
            return self._holding(*self.chain.columns, *self.options.key_columns)
        return self._holding(*self.chain.columns, self.options.validation_key)

    @property
    def hashed_columns(self) -> list[str]:
        """The input columns to read for finding duplicates."""
        skips = self.reading.on_bad_rows == "skip"
        return self.columns if skips else self._holding(self.options.deduplicate)

    @property
    def step_tokenizers(self) -> list[Snapshot]:
        return _tokenizers(self.chain)

    @property
    def tokenizers(self) -> list[Snapshot]:
        """Those behind the output's ids."""
        return self.step_tokenizers or list(self.source.tokenizers)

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

    def stem(self, index: int) -> str:
        """A part's name. All have one width, so that their order is the order of the rows."""
        width = self.earlier.digits or max(5, len(str(len(self.source.units))))
        return f"part-{self.earlier.parts + index:0{width}d}"

    def stored(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """Output rows as the folder holds them."""
        return self.earlier.fitted(self.writer.stored(batch))

    def rescanned(self, unit: Unit) -> "Plan":
        """This plan, with a schema that fits every row of `unit`."""
        source, old = self.source.rescanned(unit), self.chain
        removed = [*old.remove_columns]
        if self.writer.is_flat:
            removed += [name for name in source.schema.names if name not in COUNTED]
        chain = Chain(old.steps, source.schema, remove_columns=removed, seed=old.seed)
        return replace(self, source=source, chain=chain)

    def settings(self) -> dict[str, Any]:
        """The plan as a folder records it: as JSON, with what was left to the writer filled in."""
        own = asdict(self.options) | {n: getattr(self.writer, n) for n in self.writer.options}
        unused = (each.name for each in fields(self.options) if own[each.name] == each.default)
        for name in set(unused).difference(_ALWAYS_RECORDED):
            del own[name]
        applying = {
            KEEPS_SPLITS: bool(self.validation_files),
            LAST_ROW_LAST: self.keeps_last_row_last,
            "after": self.earlier.digest,
        }
        return own | {
            **{name: value for name, value in applying.items() if value},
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
        if self.writer.is_flat:  # Its list has every column of the input, and none can matter.
            own["remove_columns"] = recorded.get("remove_columns")
        return own | {name: recorded.get(name) for name in (KEEPS_SPLITS, LAST_ROW_LAST)}

    def following(self, recorded: Mapping[str, Any], units: Sequence[Sequence[Fragment]]) -> "Plan":
        """This plan, with the writer's settings and any work units that a folder records."""
        chosen = {name: recorded[name] for name in self.writer.options if name in recorded}
        source = self.source
        if units and units != self.fragments:
            source = source.divided(units)
            source = source if self.options.limit is None else source.head(self.options.limit)
        return replace(
            self,
            source=source,
            writer=replace(self.writer, **chosen),
            validation_files=self.validation_files if recorded.get(KEEPS_SPLITS) else frozenset(),
            keeps_last_row_last=bool(recorded.get(LAST_ROW_LAST)),
        )

    def _holding(self, *names: str | None) -> list[str]:
        """The input columns that are, or hold, these columns and fields."""
        wanted = [name for name in names if name is not None]
        return [name for name in self.source.schema.names if overlaps(name, wanted)]

    def _check(self) -> None:
        """Raise now for what would fail later."""
        if self.chain.schema is not None:
            self.stored(self.chain.empty_output())
        rows = exposed(empty_batch(self.source.schema), self.options.key_columns)
        for option in ("deduplicate", "validation_key"):
            if (name := getattr(self.options, option)) is not None:
                try:
                    require_column(rows.schema, name)
                    value_hashes(rows[name])
                except ArrowtokError as error:
                    raise ArrowtokError(f"{option} names a column of the input. {error}") from None
        options = self.options
        if self.source.repeats_rows and options.validation_share and not options.validation_key:
            warnings.warn(
                "The mix repeats rows, so copies of one row can land in both splits. Pass "
                "validation_key='input_ids' to keep them together.",
                ArrowtokWarning,
                stacklevel=4,
            )
        steps = self.chain.steps
        if self.cut is not None and self.chain.last_measured >= self.cut:
            for index in self.chain.needing("longest", "rows_before")[-1:]:
                raise ArrowtokError(
                    f"Documents would be shuffled before {step_title(index, steps[index])}, which "
                    "must know its whole input first. Pass shuffle=True instead."
                )


def _tokenizers(chain: Chain) -> list[Snapshot]:
    found = []
    for index, step in enumerate(chain.steps):
        try:
            found += [] if step.tokenizer is None else [snapshot_of(step.tokenizer)]
        except ArrowtokError as error:
            raise ArrowtokError(f"The `tokenizer` of {step_title(index, step)}: {error}") from None
    return list(dict.fromkeys(found))
