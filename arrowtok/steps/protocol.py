"""What jobs ask of a step."""

from collections.abc import Callable
from typing import Protocol, TypeAlias, runtime_checkable

import pyarrow as pa


@runtime_checkable
class StatefulStep(Protocol):
    """A step that holds rows back between batches, as `Pack` does.

    The step itself stays immutable. `start` gives a new object for one pass over some input.
    """

    def start(self, state: pa.RecordBatch | None = None) -> "StepPass":
        """Begin a pass, or go on from what an earlier pass's `state()` returned."""


class StepPass(Protocol):
    def feed(self, batch: pa.RecordBatch) -> pa.RecordBatch | None:
        """Take more rows, and return the output that is ready, if any."""

    def flush(self) -> pa.RecordBatch | None:
        """The input has ended: return whatever is still held back."""

    def state(self) -> pa.RecordBatch | None:
        """The rows held back, in a form that `start` resumes from and `feed` also accepts.

        A job works on stretches of its input apart. It feeds their leftover states, in order, to
        one last pass, and flushes only that one.
        """


Step: TypeAlias = Callable[[pa.RecordBatch], pa.RecordBatch] | StatefulStep
