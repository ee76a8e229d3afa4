"""Finding all the bad rows of a block with a parser that can only tell that there is one."""

from collections.abc import Callable, Iterator, Sequence

from arrowtok.io.readers.base import LateField
from arrowtok.io.readers.blocks import Malformed

_WAYS = 8
_MOST_MODEL_ROWS = 16


def faults_among(
    rows: Sequence[bytes], parse: Callable[[bytes], object], *, together: bool
) -> Iterator[tuple[int, Exception]]:
    """The number of each row that `parse` refuses, in order, with the error.

    With `together`, rows are judged beside the kind that most of them are of.
    """
    model = _model(rows, parse) if together else b""

    def search(start: int, stop: int) -> Iterator[tuple[int, Exception]]:
        step = -((start - stop) // _WAYS) or 1
        for first in range(start, stop, step):
            end = min(first + step, stop)
            if error := _error_of(parse, b"".join([model, *rows[first:end]])):
                yield from search(first, end) if end - first > 1 else [(first, error)]

    return search(0, len(rows))


def _model(rows: Sequence[bytes], parse: Callable[[bytes], object]) -> bytes:
    """The largest group of rows that can be parsed together, among a few from all over."""
    groups: list[list[bytes]] = []
    for row in rows[:: len(rows) // _MOST_MODEL_ROWS | 1]:
        fitting = [each for each in groups if not _error_of(parse, b"".join([*each, row]))]
        for group in fitting:
            group.append(row)
        if not fitting:
            groups.append([row])
    largest = max(groups, key=len, default=[])
    return b"".join(largest)


def _error_of(parse: Callable[[bytes], object], data: bytes) -> Exception | None:
    try:
        parse(data)
    except (Malformed, LateField) as error:
        return error
    return None
