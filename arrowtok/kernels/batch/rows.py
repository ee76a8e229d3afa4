"""Building output rows: special tokens, texts and padding, and their positions and offsets."""

from typing import Any

from numpy.typing import NDArray

from arrowtok.kernels.runtime.intrinsics import copy
from arrowtok.kernels.runtime.jit import inlined, kernel
from arrowtok.kernels.runtime.types import Ids, Positions


@inlined
def _fill(out: NDArray[Any], start: int, count: int, value: int) -> None:
    run = out[start : start + count]
    for index in range(len(run)):
        run[index] = value


@kernel
def fill_rows(
    out: NDArray[Any],
    bounds: Positions,
    pads: Positions,
    pad_left: bool,
    starts: Positions,
    lengths: Positions,
    texts: Positions,
    constants: Positions,
    values: NDArray[Any],
) -> None:
    """Write one column of each row: a run of items for each part of the template, and padding.

    `texts[run]` is -1 for one special token, or else the number of a text, whose range in `values`
    is `starts[text, row]` and `lengths[text, row]`. Special tokens take `constants[run]`, and so do
    texts if `values` is empty. Padding takes the last constant.
    """
    for row in range(len(pads)):
        at = bounds[row]
        if at == bounds[row + 1]:
            continue
        _fill(out, at if pad_left else bounds[row + 1] - pads[row], pads[row], constants[-1])
        at += pads[row] if pad_left else 0
        for run in range(len(texts)):
            text = texts[run]
            count = 1 if text < 0 else lengths[text, row]
            if text >= 0 and len(values):
                copy(out, at, values, starts[text, row], count)
            else:
                _fill(out, at, count, constants[run])
            at += count


@kernel
def fill_position_ids(out: Ids, bounds: Positions, pads: Positions, pad_left: bool) -> None:
    """Write position ids: count each row's items from 0, and give its padding 0."""
    for row in range(len(pads)):
        _fill(out, bounds[row], bounds[row + 1] - bounds[row], 0)
        first = bounds[row] + (pads[row] if pad_left else 0)
        for index in range(bounds[row + 1] - bounds[row] - pads[row]):
            out[first + index] = index


@kernel
def trim_offsets(offsets: Ids, spaces: Ids, is_first: NDArray[Any], spare_prefix: bool) -> None:
    """Move each (start, end) inwards past its token's (leading, trailing) spaces."""
    for token in range(len(offsets)):
        start, end = offsets[token, 0], offsets[token, 1]
        leading, trailing = spaces[token, 0], spaces[token, 1]
        if not (spare_prefix and leading == 1 and (is_first[token] or start == 0)):
            offsets[token, 0] = min(start + leading, end)
        if end >= trailing:
            offsets[token, 1] = max(end - trailing, offsets[token, 0])


@kernel
def count_in_ranges(values: Ids, starts: Positions, lengths: Positions, wanted: int) -> int:
    """How often `wanted` occurs in these ranges of `values`."""
    count = 0
    for index in range(len(starts)):
        run = values[starts[index] : starts[index] + lengths[index]]
        for at in range(len(run)):
            count += run[at] == wanted
    return count
