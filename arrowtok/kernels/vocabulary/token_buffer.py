"""Where the kernels of models write their tokens."""

from typing import NamedTuple

from arrowtok.kernels.runtime.intrinsics import put
from arrowtok.kernels.runtime.jit import inlined
from arrowtok.kernels.runtime.types import Ids, Positions


class TokenBuffer(NamedTuple):
    """Piece `i` gets `ids[bounds[i]:bounds[i + 1]]`. `bounds[0]` is 0 to begin with."""

    ids: Ids
    bounds: Positions
    # A (start, end) for each id. It has no rows if nobody needs them.
    ranges: Positions


@inlined
def put_token(room: TokenBuffer, index: int, id: int, start: int, end: int) -> int:
    """Write token number `index`, and return the next number."""
    put(room.ids, index, id)
    if len(room.ranges):
        put(room.ranges, 2 * index, start)
        put(room.ranges, 2 * index + 1, end)
    return index + 1
