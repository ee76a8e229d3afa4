"""What a job tells a step about its batch, and what the step counts in return."""

import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from arrowtok.core.caching import cached_property
from arrowtok.core.digests import digest_of
from arrowtok.errors import ArrowtokError, ArrowtokWarning
from arrowtok.settings import check_value, refuse_unknown

# The fields of a job's report that steps add to.
REPORTED = (
    *("tokens", "padding", "unknown_tokens", "truncated_rows", "truncated_targets"),
    *("null_rows", "untrained_rows", "dropped_tokens", "capacity"),
    *("truncated_tokens", "dropped_rows", "incomplete_rows"),
)
# What built-in steps report besides, by which a job tells which setting lost how many tokens.
_DETAILS = ("target_tokens", "truncated_target_tokens", "remainder_tokens")


class Place(NamedTuple):
    """Where a batch starts: a file's name and a row in it."""

    source: str | None = ""
    first_row: int = 0


@dataclass
class StepCounts:
    """What passed through one step, and what it counted."""

    rows_in: int = 0
    rows_out: int = 0
    # From `Context.report` and `Context.count`.
    reported: Counter[str] = field(default_factory=Counter)
    counters: Counter[str] = field(default_factory=Counter)

    def add(self, other: "StepCounts") -> None:
        self.rows_in += other.rows_in
        self.rows_out += other.rows_out
        self.reported.update(other.reported)
        self.counters.update(other.counters)


def total_reported(steps: Iterable[StepCounts]) -> Counter[str]:
    """The sum of the report's fields, in which packed tokens replace those that went in."""
    total: Counter[str] = Counter()
    for step in steps:
        if "capacity" in step.reported:
            del total["tokens"], total["padding"], total["capacity"]
        total.update(step.reported)
    return Counter({name: total[name] for name in REPORTED})


def total_counters(steps: Iterable[Any]) -> dict[str, int]:
    """The `counters` of several steps, summed by name."""
    total: Counter[str] = Counter()
    for step in steps:
        total.update(step.counters)
    return dict(total)


class Context:
    """Where a batch lies in the input, with a random generator and counters for it.

    A job gives one to each step that has a parameter named `context`. What the step draws and
    counts is the same for any number of workers or shards, and after a resume. One that you make
    yourself serves to call such a step outside a job.

    Attributes:
        source: The input file's name below the folder that all inputs share. It is "" for input
            in memory, and None for rows that an earlier step held back until the input's end.
        first_row: The row of that file at which the batch started when it was read, from 0.
        rows_before: How many rows the step was given before this batch. See `Step.needs`.
        longest: The greatest of the lengths that `Step.measure` gave, by column.
        removed_columns: Columns that no later step or output needs, so the step may drop them.

    Example:
        >>> def sample(batch, context):
        ...     keep = context.rng.random(len(batch)) < 0.1
        ...     context.count("sampled", int(keep.sum()))
        ...     return batch.filter(keep)
        >>> report = run("fixtures/reviews.parquet", "out", sample, seed=1)
        >>> report.counters["sampled"] == report.rows
        True
    """

    def __init__(self) -> None:
        self.source, self.first_row = Place()
        self.rows_before = 0
        self.longest: Mapping[str, int] = {}
        self.removed_columns: Collection[str] = ()
        self._seed = self._step = 0
        self._counts, self._unpacked = StepCounts(), Counter[str]()

    def __str__(self) -> str:
        warnings.warn(
            "A step used its parameter `context` as text, but a job fills that in with an "
            "arrowtok.Context. Rename the parameter, or give it a default other than None.",
            ArrowtokWarning,
            stacklevel=2,
        )
        return repr(self)

    @staticmethod
    def current() -> "Context":
        """The context of the step that is running in this thread. Outside a job, a blank one.

        Example:
            >>> Context.current().first_row
            0
        """
        return running.get() or Context()

    @cached_property
    def rng(self) -> np.random.Generator:
        """A generator that follows from the job's seed, the step's position and the place."""
        place = int(digest_of([self._step, self.source, self.first_row]), 16)
        return np.random.default_rng([place, self._seed])

    def count(self, name: str, amount: int = 1) -> None:
        """Add to a counter of your own, which the job sums as `report.counters[name]`.

        Args:
            name: The counter's name.
            amount: How much to add.
        """
        check_value("name", name, str)
        self._counts.counters[name] += _whole(name, amount)

    def report(self, **counts: int) -> None:
        """Add to the report's own fields, as the built-in steps do.

        Args:
            **counts: How much to add to `tokens`, `padding`, `unknown_tokens`, `truncated_rows`,
                `truncated_targets`, `truncated_tokens`, `null_rows`, `untrained_rows`,
                `incomplete_rows`, `dropped_rows`, `dropped_tokens` or `capacity`.

        Example:
            >>> def shorten(batch, context):
            ...     context.report(truncated_rows=len(batch))
            ...     return batch
            >>> run("fixtures/reviews.parquet", "out", shorten).truncated_rows
            500
        """
        refuse_unknown(
            "Context.report", (name for name in counts if name not in _DETAILS), REPORTED
        )
        whole = {name: _whole(name, amount) for name, amount in counts.items()}
        self._counts.reported.update(whole)
        if "capacity" in whole:  # Packed tokens replace those that went in.
            self._counts.reported.subtract(self._unpacked)
            self._unpacked.clear()
        else:
            self._unpacked.update({n: whole[n] for n in ("tokens", "padding") if n in whole})


# Set while a job runs a step, so that the steps which that one calls can count too.
running: ContextVar[Context | None] = ContextVar("arrowtok.context", default=None)


def context_at(place: Place, seed: int, step: int, counts: StepCounts) -> Context:
    """The context of a chain's step number `step`, which counts into `counts`."""
    context = Context()
    context.source, context.first_row = place
    context._seed, context._step, context._counts = seed, step, counts
    return context


def _whole(name: str, amount: object) -> int:
    # Sums of floats would depend on how the input is divided.
    if not isinstance(amount, Integral):
        raise ArrowtokError(f"The count {name!r} must be an int, not {amount!r:.80}.")
    return int(amount)
