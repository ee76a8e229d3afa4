"""What arrowtok's own steps can tell a job that a plain function cannot."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from arrowtok.kernels.types import Positions
from arrowtok.steps.output import Output


@dataclass
class Context:
    """What a job tells a step, and what it hears back."""

    # How many rows this step was given before this batch, counted from the start of the input.
    first_row: int = 0
    # The whole input's longest row, by the keys of `_lengths`, where a job has measured it.
    longest: Mapping[str, int] = field(default_factory=dict)
    # Added to by the step. `Chain.total` lists the names.
    counts: Counter[str] = field(default_factory=Counter)


class BuiltinStep(ABC):
    """Methods with a leading underscore are for the rest of arrowtok, and are not public."""

    @abstractmethod
    def _produce(self, batch: pa.RecordBatch, context: Context) -> Output:
        """The step's own columns. With no rows, this still checks and types all of them."""

    @property
    @abstractmethod
    def _columns_read(self) -> tuple[str, ...]: ...

    @abstractmethod
    def _describe(self) -> dict[str, Any]:
        """Every setting that can change the result, as JSON; a tokenizer by its digest."""

    @property
    def _numbers_rows(self) -> bool:
        """Whether the output depends on `Context.first_row`."""
        return False

    @property
    def _pads_to_longest(self) -> bool:
        return False

    def _lengths(self, batch: pa.RecordBatch) -> dict[str, Positions]:
        """The unpadded output rows' lengths, for each column that is padded to its longest."""
        return {}

    def _repad(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """Rows from several outputs, padded as if they had been one."""
        return batch

    def _output_bytes(self, batch: pa.RecordBatch, context: Context) -> Positions | None:
        """About what each row will become, if padding or windows can make that much larger."""
        return None


class BuiltinPass(ABC):
    """The pass of one of arrowtok's own stateful steps."""

    counts: Counter[str]

    @abstractmethod
    def settle(self) -> pa.RecordBatch | None:
        """A stretch of the input has ended: return what can go now, and keep little back."""
