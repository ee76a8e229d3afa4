"""Limits on what a chat template may spend, so that one that never ends is an error."""

import time
from collections.abc import Iterable, Iterator, Sized
from contextvars import ContextVar
from typing import Any

from arrowtok.errors import ArrowtokError

# Processor time, which a busy machine does not stretch. Real templates take a thousandth of it.
_SECONDS, _SECONDS_PER_MESSAGE = 5, 0.01
_STEPS_BETWEEN_CHECKS = 256
_LARGEST_VALUE = 1 << 28
_LARGEST_NUMBER_BITS = 1 << 16


class Runaway(ArrowtokError):
    """A template that passed a limit. Unlike its other errors, this is never worth another try."""


class Meter:
    """Counts the loop steps and calls of one rendering, and now and then looks at the clock."""

    def __init__(self, messages: int) -> None:
        self._seconds = _SECONDS + _SECONDS_PER_MESSAGE * messages
        self._steps, self._start = 0, 0.0

    def step(self) -> None:
        self._steps += 1
        if self._steps % _STEPS_BETWEEN_CHECKS:
            return
        self._start = self._start or time.thread_time()
        if time.thread_time() - self._start > self._seconds:
            raise Runaway(
                f"The chat template does not end: it was stopped after {self._seconds:.0f} seconds "
                "on one conversation. Look for a loop or a recursion in it."
            )


meter: ContextVar[Meter] = ContextVar("arrowtok.meter")


def metered(items: Iterable[Any]) -> Iterator[Any]:
    """The items of a template's loop."""
    step = meter.get().step
    for item in items:
        step()
        yield item


def bounded(value: Any) -> Any:
    """A value that a template stores, which a loop could double again and again."""
    if isinstance(value, str | list | tuple) and len(value) > _LARGEST_VALUE:
        raise _too_large()
    return value


def check_operation(operator: str, left: Any, right: Any) -> None:
    """Refuse a product or a power that would be too large, before it is worked out."""
    if isinstance(left, int) and isinstance(right, int):
        bits = left.bit_length()
        if (bits * right if operator == "**" else bits + right.bit_length()) > _LARGEST_NUMBER_BITS:
            raise _too_large()
    for items, times in ((left, right), (right, left)):
        if (
            isinstance(items, Sized)
            and isinstance(times, int)
            and len(items) * times > _LARGEST_VALUE
        ):
            raise _too_large()


def _too_large() -> Runaway:
    return Runaway("The chat template makes a value that is too large. Look for a loop in it.")
