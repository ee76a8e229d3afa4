"""Bringing a table back into the processor's cache."""

from arrowtok.kernels.runtime.intrinsics import prefetch
from arrowtok.kernels.runtime.jit import inlined
from arrowtok.kernels.runtime.types import Positions

_LINE_WORDS = 8


@inlined
def warm(table: Positions, look_ups: int) -> None:
    """Prefetch all of `table`, if `look_ups` are enough to touch most of it.

    Each chunk of text evicts a model's tables, and reading one in order costs far less than a cache
    miss on each line.
    """
    if look_ups * _LINE_WORDS > len(table):
        for position in range(0, len(table), _LINE_WORDS):
            prefetch(table, position)
