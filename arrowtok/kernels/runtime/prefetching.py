"""Bringing a table back into the processor's cache."""

from arrowtok.kernels.runtime.intrinsics import prefetch
from arrowtok.kernels.runtime.jit import inlined
from arrowtok.kernels.runtime.types import Positions

_LINE_WORDS = 8


@inlined
def warm(table: Positions, look_ups: int) -> None:
    """A chunk of text pushes a model's tables out. Before enough look-ups to touch most of one,
    reading it in order costs far less than missing on each line."""
    if look_ups * _LINE_WORDS > len(table):
        for position in range(0, len(table), _LINE_WORDS):
            prefetch(table, position)
