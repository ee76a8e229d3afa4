"""What a job did."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from arrowtok.io.store.drafts import File
from arrowtok.io.writers.base import VALIDATION
from arrowtok.jobs.histogram import Histogram
from arrowtok.jobs.records import Record, summed
from arrowtok.steps.context import total_counters, total_reported


@dataclass(frozen=True)
class StepReport:
    """What one step of a job did.

    Attributes:
        name: The name of its class or function.
        rows_in, rows_out: How many rows it was given, and how many it gave.
        counters: What it counted with `Context.count`.

    Example:
        >>> run("fixtures/reviews.parquet", "out", lambda batch: batch[:10]).steps
        (StepReport(name='<lambda>', rows_in=500, rows_out=10, counters={}),)
    """

    name: str
    rows_in: int
    rows_out: int
    counters: Mapping[str, int]


@dataclass(frozen=True, kw_only=True)
class Report:
    """A job's totals, as `run` returns them. They count the work of interrupted runs too.

    Args:
        finished: False after a shard. The totals are then that shard's own.
        input_rows, input_bytes: What was read. The bytes are those of the columns in memory.
        bad_rows: Rows that `on_bad_rows="skip"` left out. `input_rows` does not count them.
        duplicate_rows: Input rows that `deduplicate` left out.
        rows, validation_rows: Output rows: all, and those in the validation split.
        output_bytes, files: The output's size, and its files from the top of the folder.
        tokens, padding: The tokens in the output, and the padding, which they do not include.
        unknown_tokens, truncated_rows, truncated_targets, null_rows, untrained_rows: What the
            tokenizing steps met.
        truncated_tokens: About how many tokens those steps cut off. It is an estimate, since the
            rest of a long row is not tokenized.
        incomplete_rows: Conversations, kept or dropped, of which the template left something out.
        dropped_rows: Rows that a tokenizing step left out by its settings, other than null ones.
        dropped_tokens: The tokens of those rows, and those that packing left out.
        capacity: How many tokens the packed rows have room for.
        lengths: A histogram of the output rows' lengths, without padding.
        steps: Each step's rows in and out, and its counters. Empty if the job was begun by a
            release that did not record them.

    Example:
        >>> step = Tokenize(Tokenizer.from_pretrained("fixtures/bpe"), max_length=16)
        >>> report = run("fixtures/reviews.parquet", "out", step)
        >>> report.rows, report.lengths.longest, report.files
        (500, 16, ('part-00000.parquet',))
    """

    finished: bool = True
    input_rows: int = 0
    input_bytes: int = 0
    rows: int = 0
    validation_rows: int = 0
    output_bytes: int = 0
    tokens: int = 0
    padding: int = 0
    unknown_tokens: int = 0
    truncated_rows: int = 0
    truncated_targets: int = 0
    null_rows: int = 0
    untrained_rows: int = 0
    dropped_tokens: int = 0
    capacity: int = 0
    truncated_tokens: int = 0
    dropped_rows: int = 0
    incomplete_rows: int = 0
    bad_rows: int = 0
    duplicate_rows: int = 0
    lengths: Histogram = field(default_factory=Histogram, repr=False)
    files: tuple[str, ...] = field(default=(), repr=False)
    steps: tuple[StepReport, ...] = field(default=(), repr=False)

    @property
    def counters(self) -> dict[str, int]:
        """What the steps counted with `Context.count`, summed by name."""
        return total_counters(self.steps)

    @property
    def padding_share(self) -> float:
        """How much of the output is padding, from 0 to 1."""
        return self.padding / ((self.tokens + self.padding) or 1)

    @property
    def fill_rate(self) -> float | None:
        """How full the packed rows are, or None if no rows were packed."""
        return self.tokens / self.capacity if self.capacity else None


COUNTS = tuple(each.name for each in fields(Report) if each.type is int)


def totals(
    records: Collection[Record], files: Sequence[File], steps: Sequence[str], *, finished: bool
) -> Report:
    """The report of the tasks that ran the named `steps`, and of the `files` with their rows."""
    whole = summed(records)
    counts: dict[str, Any] = total_reported(whole.steps)
    rows, tokens = sum(file.rows for file in files), sum(file.tokens for file in files)
    # Later steps may have changed the tokens that were reported. The output tells, unless its ids
    # have another name, or it has as many as were reported and no mask to show their padding.
    is_last_word = whole.last_step_declares and "tokens" in whole.steps[-1].reported
    is_unmasked = not whole.padding and tokens == counts["tokens"] + counts["padding"]
    if not (is_last_word or is_unmasked) and (whole.lengths.rows or not rows):
        counts["tokens"], counts["padding"] = tokens, whole.padding
    by_step = [
        StepReport(name, each.rows_in, each.rows_out, dict(sorted(each.counters.items())))
        for name, each in zip(steps, whole.steps, strict=False)
    ]
    return Report(
        finished=finished,
        input_rows=whole.input_rows,
        input_bytes=whole.input_bytes,
        bad_rows=whole.bad_rows,
        duplicate_rows=whole.duplicate_rows,
        rows=rows,
        validation_rows=sum(file.rows for file in files if file.split == VALIDATION),
        output_bytes=sum(file.size for file in files),
        lengths=whole.lengths,
        files=tuple(file.name for file in files) if finished else (),
        steps=tuple(by_step) if whole.has_step_rows else (),
        **counts,
    )


def combined(earlier: Report, later: Report, files: Sequence[File]) -> Report:
    """The report of two jobs with the same steps, whose output is now these `files`."""
    counts: dict[str, Any] = {n: getattr(earlier, n) + getattr(later, n) for n in COUNTS}
    counts["output_bytes"] = sum(file.size for file in files)
    lengths = Histogram()
    for report in (earlier, later):
        lengths._merge(report.lengths)
    steps = (
        StepReport(a.name, a.rows_in + b.rows_in, a.rows_out + b.rows_out, total_counters([a, b]))
        for a, b in zip(earlier.steps, later.steps, strict=False)
    )
    names = tuple(file.name for file in files)
    return Report(lengths=lengths, files=names, steps=tuple(steps), **counts)
