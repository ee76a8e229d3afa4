"""What jobs ask of a step."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeAlias, runtime_checkable

import pyarrow as pa


@runtime_checkable
class StatefulStep(Protocol):
    """A step that holds rows back between batches, as `Pack` does.

    The step itself stays immutable. `start` gives a new object for one pass over some input.
    """

    def start(self, state: pa.RecordBatch | None = None) -> "StepPass":
        """Begin a pass, or go on from what an earlier pass's `state()` returned."""


class StepPass(Protocol):
    def feed(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """Take more rows, and return the output that is ready: possibly no rows."""

    def flush(self) -> pa.RecordBatch | None:
        """The input has ended: return whatever is still held back."""

    def state(self) -> pa.RecordBatch | None:
        """The rows held back, in a form that `start` resumes from and `feed` also accepts.

        A job works on stretches of its input apart. It feeds their leftover states, in order, to
        one last pass, and flushes only that one.
        """


Step: TypeAlias = Callable[[pa.RecordBatch], pa.RecordBatch] | StatefulStep


@dataclass
class Context:
    """What a job tells one of arrowtok's own steps, and what it hears back."""

    # How many rows this step was given before this batch, counted from the start of the input.
    first_row: int = 0
    # The longest row of the whole input, where a job measured it for "longest" padding.
    longest: int | None = None
    # Added to by the step, under the names of `Report`'s fields.
    counts: Counter[str] = field(default_factory=Counter)


class BuiltinStep(ABC):
    """One of arrowtok's own steps. They can tell a job more than a plain function can."""

    @abstractmethod
    def _apply(self, batch: pa.RecordBatch, context: Context) -> pa.RecordBatch: ...

    @property
    @abstractmethod
    def _columns_read(self) -> tuple[str, ...]: ...

    @abstractmethod
    def _describe(self) -> dict[str, Any]:
        """Every setting that can change the result, as JSON; a tokenizer by its digest."""
