"""Where the kernels of models write their tokens."""

from typing import NamedTuple

from arrowtok.kernels.runtime.intrinsics import put
from arrowtok.kernels.runtime.jit import inlined
from arrowtok.kernels.runtime.types import Ids, Positions


class TokenBuffer(NamedTuple):
    """A model's output. Piece `i` gets `ids[bounds[i]:bounds[i + 1]]`; `bounds[0]` is 0."""

    ids: Ids
    bounds: Positions
    # Each token's (start, end) in bytes. Empty if nobody needs them.
    ranges: Positions


@inlined
def put_token(buffer: TokenBuffer, index: int, id: int, start: int, end: int) -> int:
    """Write token number `index`, and return the next number."""
    put(buffer.ids, index, id)
    if len(buffer.ranges):
        put(buffer.ranges, 2 * index, start)
        put(buffer.ranges, 2 * index + 1, end)
    return index + 1
