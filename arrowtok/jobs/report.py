"""What a job did."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from arrowtok.jobs.histogram import Histogram
from arrowtok.jobs.records import File, Record


@dataclass(frozen=True, kw_only=True)
class Report:
    """A job's totals. They count the work of earlier, interrupted runs too."""

    # False after a shard: the totals are then that shard's, and the folder is not yet readable.
    finished: bool = True
    input_rows: int = 0
    input_bytes: int = 0
    # Output rows, of which `validation_rows` are in the validation split.
    rows: int = 0
    validation_rows: int = 0
    output_bytes: int = 0
    # Tokens in the output, not counting `padding`.
    tokens: int = 0
    padding: int = 0
    unknown_tokens: int = 0
    truncated_rows: int = 0
    truncated_targets: int = 0
    null_rows: int = 0
    untrained_rows: int = 0
    # What packing left out, and how many tokens its rows had room for.
    dropped_tokens: int = 0
    capacity: int = 0
    # Of the output rows, without padding.
    lengths: Histogram = field(default_factory=Histogram, repr=False)
    # From the top of the output folder, in order.
    files: tuple[str, ...] = field(default=(), repr=False)

    @property
    def padding_share(self) -> float:
        return self.padding / ((self.tokens + self.padding) or 1)

    @property
    def fill_rate(self) -> float | None:
        """How full the packed rows are, or None if no rows were packed."""
        return self.tokens / self.capacity if self.capacity else None


COUNTS = tuple(each.name for each in fields(Report) if each.type is int)


def totals(records: Collection[Record], files: Sequence[File], *, finished: bool) -> Report:
    """The report of the tasks that ran steps, and of the `files` that hold their rows."""
    # Deferred: reading a finished folder's report should not have to load the steps.
    from arrowtok.steps.chain import Chain

    whole = Record()
    for record in records:
        whole.count(record.counts)
        whole.lengths._merge(record.lengths)
    counts: dict[str, Any] = {
        name: int(count) for name, count in Chain.total(whole.counts).items() if name in COUNTS
    }
    rows = sum(file.rows for file in files)
    # A step of the user's that came last may have changed what the others counted. The output
    # tells, unless that step has given the ids another name.
    if not any(whole.counts[-1:]) and (whole.lengths.rows or not rows):
        counts["tokens"] = sum(file.tokens for file in files)
        counts["padding"] = sum(record.padding for record in records)
    return Report(
        finished=finished,
        input_rows=sum(record.input_rows for record in records),
        input_bytes=sum(record.input_bytes for record in records),
        rows=rows,
        validation_rows=sum(file.rows for file in files if file.split == "validation"),
        output_bytes=sum(file.size for file in files),
        lengths=whole.lengths,
        files=tuple(file.name for file in files) if finished else (),
        **counts,
    )
