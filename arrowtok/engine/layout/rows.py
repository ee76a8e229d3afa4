"""The shape of the output rows, worked out once and applied to every column."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

from arrowtok.core.columns.buffers import allocate, bounds_from, narrow_offsets, validity_bitmap
from arrowtok.core.template import Slot, Special
from arrowtok.engine.layout.resolving import Layout, Padding
from arrowtok.engine.layout.windows import Windows
from arrowtok.errors import RowError
from arrowtok.kernels.batch.rows import fill_position_ids, fill_rows
from arrowtok.kernels.runtime.types import Flags, Ids, Positions


def unpadded_lengths(layout: Layout, windows: Windows, valid: Flags | None) -> Positions:
    """The length of each output row with its special tokens, but before padding."""
    texts = [windows.lengths[item.sequence] for item in layout.template if isinstance(item, Slot)]
    lengths: Positions = sum(texts[1:], texts[0] + (len(layout.template) - len(texts)))
    return lengths if valid is None else lengths * valid


class OutputRows:
    """The shape of a batch's output rows, with methods that make a flat column of that shape.

    Rows follow the layout's template and padding. Those that are not `valid` are null.
    """

    def __init__(
        self, layout: Layout, windows: Windows, valid: Flags | None, longest: int | None
    ) -> None:
        self.layout, self.windows, self.valid = layout, windows, valid
        self.lengths = unpadded_lengths(layout, windows, valid)
        self.pads = np.zeros(len(self.lengths), np.int64)
        if layout.padding is not None and len(self.lengths):
            self.pads = self._pad_counts(layout.padding, longest)
        self.bounds = bounds_from(self.lengths + self.pads)
        self.size = self.bounds.item(-1)
        self._buffers = [validity_bitmap(valid), narrow_offsets(self.bounds, "ids")]
        self._pad_left = layout.padding is not None and layout.padding.side == "left"
        texts = [item.sequence if isinstance(item, Slot) else -1 for item in layout.template]
        self._texts = np.array(texts, np.int64)

    def copied(
        self, values: NDArray[Any], special: Callable[[Special], int], pad: int
    ) -> NDArray[Any]:
        """A column with `values` for the texts' tokens, `special(item)` for others, and `pad`."""
        if len(self._texts) == 1 and self.windows.rows is None and self._holds_only(len(values)):
            return values
        items = self.layout.template
        constants = [special(each) if isinstance(each, Special) else 0 for each in items]
        return self._fill(values, constants, pad)

    def constant(
        self, dtype: DTypeLike, value: Callable[[Special | Slot], int], pad: int
    ) -> NDArray[Any]:
        """A column with `value(item)` throughout each item of the template, and `pad`."""
        constants = list(map(value, self.layout.template))
        if len(set(constants)) > 1 or self.layout.padding is not None:
            return self._fill(np.empty(0, dtype), constants, pad)
        out = allocate(self.size, dtype)
        out.fill(constants[0])
        return out

    def positions(self) -> Ids:
        """The column of position ids."""
        out = allocate(self.size, np.int32)
        fill_position_ids(out, self.bounds, self.pads, self._pad_left)
        return out

    def as_lists(self, values: pa.Array) -> pa.ListArray:
        """Divide a flat column into the rows."""
        kind = pa.list_(values.type)
        return pa.Array.from_buffers(kind, len(self.lengths), self._buffers, children=[values])

    def _holds_only(self, tokens: int) -> bool:
        """Whether the rows hold just so many tokens and no padding, so no copy is needed."""
        return self.size == tokens and (self.layout.padding is None or not self.pads.any())

    def _fill(self, values: NDArray[Any], constants: list[int], pad: int) -> NDArray[Any]:
        out = allocate(self.size, values.dtype)
        starts, lengths = self.windows[:2]
        runs = self._texts, np.array([*constants, pad], np.int64)
        fill_rows(out, self.bounds, self.pads, self._pad_left, starts, lengths, *runs, values)
        return out

    def _pad_counts(self, padding: Padding, longest: int | None) -> Positions:
        own_longest = int(self.lengths.max())
        width = padding.width_for(max(own_longest, longest or 0))
        if own_longest > width and padding.refuses_longer:
            row = int((self.lengths > width).argmax())
            raise RowError(
                row if self.windows.rows is None else int(self.windows.rows[row]),
                f"{self.lengths[row]} tokens do not fit the fixed padding of {width}. "
                f"Pass truncation=True, or a larger max_length.",
            )
        pads: Positions = np.maximum(width - self.lengths, 0)
        return pads if self.valid is None else pads * self.valid
