"""Telling text that spans lines from rows that two stray quotes have joined."""

import re
from collections.abc import Iterable

_NUMBER = re.compile(rb"-?\d+(\.\d+)?")


def first_joined(rows: Iterable[re.Match[bytes]], delimiter: bytes, width: int) -> int | None:
    """Where the first row of several lines starts, if every such row looks like several rows.

    One that does not shows that the file's writer quotes, and so that the others are chance.
    """
    first = None
    for row in rows:
        if len(lines := row[0].splitlines()) > 1:
            cells = [line.split(delimiter) for line in lines if line.strip()]
            if not _look_like_rows(cells, width, is_tab=delimiter == b"\t"):
                return None
            first = row.start() if first is None else first
    return first


def _look_like_rows(lines: list[list[bytes]], width: int, *, is_tab: bool) -> bool:
    """Whether each has all the fields and the first one's numbers, unlike prose or code."""
    first, *later = lines
    if width < 2 or any(len(cells) != width for cells in lines):
        return False
    numeric = [n for n, cell in enumerate(first) if _NUMBER.fullmatch(cell)]
    for cells in later:
        is_indented = first[0] and not cells[0]
        is_prose = not is_tab and any(cell.startswith(b" ") for cell in cells[1:])
        if (
            is_indented
            or is_prose
            or any(cells[n] and not _NUMBER.fullmatch(cells[n]) for n in numeric)
        ):
            return False
    return True
