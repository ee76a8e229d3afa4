"""Which of each text's tokens go into which output row."""

from typing import NamedTuple

import numpy as np

from arrowtok.core.columns.buffers import bounds_from
from arrowtok.engine.layout.resolving import Truncation
from arrowtok.errors import RowError
from arrowtok.kernels.runtime.types import Positions


class Windows(NamedTuple):
    """The tokens that each output row takes from each text.

    Row `i` takes `lengths[text, i]` tokens, from position `starts[text, i]` in the batch's tokens.
    """

    starts: Positions
    lengths: Positions
    # The input row of each output row. None when they are one to one.
    rows: Positions | None = None
    truncated_rows: int = 0
    truncated_tokens: int = 0


def choose_windows(
    starts: Positions, lengths: Positions, truncation: Truncation | None, leading: int
) -> Windows:
    """Truncate each row's texts, or divide them into overlapping windows.

    `starts` and `lengths` are `[text, row]`. `leading` is the text that the template puts first.
    """
    if truncation is None:
        return Windows(starts, lengths)
    kept = _kept_lengths(lengths, truncation)
    if truncation.stride is not None:
        return _slide(starts, lengths, kept, truncation, leading)
    if truncation.side == "left":
        starts = starts + lengths - kept
    cut = lengths - kept
    return Windows(starts, kept, None, int(np.count_nonzero(cut.any(axis=0))), int(cut.sum()))


def _kept_lengths(lengths: Positions, truncation: Truncation) -> Positions:
    """How many tokens of each text fit in one output row, by the truncation strategy."""
    budget = truncation.text_budget
    if len(lengths) == 1 or budget == 0:
        return np.minimum(lengths, budget)
    if truncation.strategy == "longest_first":
        # Each text may have half, and whatever the other leaves.
        odd_to_first = (lengths[0] > lengths[1]) | truncation.odd_token_to_first
        halves = (budget + np.stack([odd_to_first, ~odd_to_first])) // 2
        shares: Positions = np.maximum(halves, budget - lengths[::-1])
        return np.minimum(lengths, shares)
    cut = 0 if truncation.strategy == "only_first" else 1
    left = budget - lengths[1 - cut]
    if (impossible := (left < 1) & (lengths[cut] > left)).any():
        row = int(impossible.argmax())
        raise RowError(
            row,
            f"the {_ORDINALS[1 - cut]} text leaves no room for the {_ORDINALS[cut]} within "
            f"max_length={truncation.max_length}. Raise it, or use truncation='longest_first'.",
        )
    kept = lengths.copy()
    kept[cut] = np.minimum(lengths[cut], left)
    return kept


_ORDINALS = ("first", "second")


def _slide(
    starts: Positions, lengths: Positions, kept: Positions, truncation: Truncation, leading: int
) -> Windows:
    """Windows of `kept` tokens that cover each text, and overlap by the stride."""
    steps = kept - (truncation.stride or 0)
    if (stuck := (kept < lengths) & (steps < 1)).any():
        row, text = map(int, np.argwhere(stuck.T)[0])
        raise RowError(
            row,
            f"max_length={truncation.max_length} leaves room for {kept[text, row]} tokens of the "
            f"{_ORDINALS[text]} text, and windows need more than stride={truncation.stride}.",
        )
    counts = 1 - (kept - lengths) // np.maximum(steps, 1)
    rows, numbers = _enumerate(counts, leading)
    skipped = numbers * steps[:, rows]
    left = lengths[:, rows] - skipped
    sizes = np.minimum(kept[:, rows], left)
    offsets = skipped if truncation.side == "right" else left - sizes
    return Windows(
        np.ascontiguousarray(starts[:, rows] + offsets), np.ascontiguousarray(sizes), rows
    )


def _enumerate(counts: Positions, leading: int) -> tuple[Positions, Positions]:
    """Every combination of the texts' windows, as input rows and `[text, output row]` numbers."""
    totals = counts.prod(axis=0)
    rows = np.arange(len(totals)).repeat(totals)
    index = np.arange(len(rows)) - bounds_from(totals)[rows]
    if len(counts) == 1:
        return rows, index[np.newaxis]
    # tokenizers' order: after the first row, those where the leading text has moved, then the rest.
    inner, total = counts[1 - leading, rows], totals[rows]
    moved = index + inner - 1
    index = np.where(index == 0, 0, np.where(moved < total, moved, moved - total + 1))
    numbers = np.stack(np.divmod(index, inner))
    return rows, numbers[::-1] if leading else numbers
