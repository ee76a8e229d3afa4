"""Checking the indices that users pass."""

import operator
from typing import Any

from arrowtok.errors import ArrowtokError


class OutOfRange(ArrowtokError, IndexError):
    """An index past the end. Python's own loops know it as an `IndexError`."""


def checked_index(index: Any, count: int, unit: str) -> int:
    """`index` as a number from 0 up to `count`. A negative one counts from the end."""
    try:
        number = operator.index(index)
    except TypeError:
        raise ArrowtokError(f"An index must be one integer, not {index!r:.80}.") from None
    if not -count <= number < count:
        raise OutOfRange(f"There is no index {number:,} among {count:,} {unit}.")
    return number % count
