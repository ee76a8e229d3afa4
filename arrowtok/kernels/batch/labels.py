"""Finding the tokens that get labels: those inside given spans of characters."""

from arrowtok.kernels.runtime.jit import kernel
from arrowtok.kernels.runtime.types import Flags, Ids, Positions


@kernel
def overlap_spans(
    offsets: Ids,
    token_bounds: Positions,
    spans: Positions,
    span_bounds: Positions,
    widens: bool,
    out: Flags,
) -> None:
    """Flag the tokens that share a character with one of their row's spans, which are in order.

    With `widens`, a token with an empty range has the character after it.
    """
    for row in range(len(token_bounds) - 1):
        span, last = span_bounds[row], span_bounds[row + 1]
        for token in range(token_bounds[row], token_bounds[row + 1]):
            start, end = offsets[token, 0], offsets[token, 1]
            while span < last and start >= spans[span, 1]:
                span += 1
            out[token] = span < last and end + (widens and start == end) > spans[span, 0]
