"""Finding the header and the delimiter of a CSV file, by a column that it is known to have."""

import csv
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from typing import Any

from arrowtok.io.names import folded
from arrowtok.io.readers.options import ReadOptions

DELIMITERS = ",;\t|"
MOST_TITLE_LINES = 30

# Excel's way to state the delimiter. A spreadsheet that saves it again may pad it.
_SEP_LINE = re.compile(r'"?sep=([!#-~\t])"?[ ,;\t|]*[\r\n]*', re.IGNORECASE)
_NUMBER = re.compile(r"\s*-?\d+(\.\d+)?\s*")


def with_header(options: ReadOptions, lines: list[str], wanted: Collection[str]) -> ReadOptions:
    """`options`, with the header line and the delimiter that these first lines of a file show.

    An option that is given stays. Where no reading fits, or two do, the defaults remain.
    """
    if options.header_line == 0:
        return options
    top = next((n for n, line in enumerate(lines) if line.strip()), 0)
    if lines and (stated := _SEP_LINE.fullmatch(lines[top])):
        top, options = top + 1, replace(options, delimiter=options.delimiter or stated[1])
        default = replace(options, header_line=options.given_header_line or top + 1)
    else:
        default = options
    finder = _Finder(options, lines, top)
    loosely = set(map(folded, wanted))
    exact = next(finder.headers(wanted.__contains__), None)
    loose = next(finder.headers(lambda cell: folded(cell) in loosely), None)
    if exact and loose and loose[0] < exact[0] and not finder.is_prose(loose[0], loose[1][0]):
        exact = None  # It is a value in some row below the header.
    if not (found := exact or loose) or len(found[1]) > 1:
        return default
    return replace(options, header_line=found[0] + 1, delimiter=found[1][0])


class _Finder:
    """Reads lines, counted from 0, under each delimiter that the options leave open."""

    def __init__(self, options: ReadOptions, lines: list[str], top: int) -> None:
        self._options, self._lines, self._top = options, lines, top
        usual = options.separator
        self._delimiters = options.delimiter or usual + DELIMITERS.replace(usual, "")

    def headers(self, names: Callable[[str], bool]) -> Iterator[tuple[int, list[str]]]:
        """Each line that can be the header, with the delimiters under which it `names` a column."""
        given = self._options.given_header_line
        start = given - 1 if given else self._top
        filled = [n for n in range(start, len(self._lines)) if self._lines[n].strip(" ,;\t|\r\n")]
        for line in filled[: 1 if given else MOST_TITLE_LINES]:
            above = filled[: filled.index(line)]
            found: dict[tuple[str, ...], str] = {}
            for delimiter in self._delimiters:
                cells = self._cells(self._lines[line:], delimiter)
                if any(map(names, cells)) and all(
                    self._is_title(n, cells, delimiter) for n in above
                ):
                    found.setdefault(tuple(cells), delimiter)
            if (fitting := list(found.values())) and self._delimiters[0] in fitting and not above:
                yield line, fitting[:1]
            elif fitting:
                yield line, fitting

    def is_prose(self, line: int, delimiter: str) -> bool:
        return _is_prose(self._cells([self._lines[line]], delimiter))

    def _is_title(self, line: int, header: list[str], delimiter: str) -> bool:
        """Whether a line above `header` could not itself be the header, with that one as a row."""
        cells = self._cells([self._lines[line]], delimiter)
        opens_a_value = self._options.quoting and self._lines[line].count('"') % 2
        if _width(cells) > 1 and (opens_a_value or any(map(_NUMBER.fullmatch, header))):
            return False
        return _width(cells) < _width(header) or (_is_prose(cells) and not _is_prose(header))

    def _cells(self, lines: list[str], delimiter: str) -> list[str]:
        """The first row of these lines."""
        quoting: Any = csv.QUOTE_MINIMAL if self._options.quoting else csv.QUOTE_NONE
        escape = self._options.escape_char
        if delimiter == escape:
            return []
        return next(csv.reader(lines, delimiter=delimiter, quoting=quoting, escapechar=escape))


def _width(cells: list[str]) -> int:
    """The number of cells, up to the last that is filled."""
    return max((n for n, cell in enumerate(cells, 1) if cell.strip()), default=0)


def _is_prose(cells: list[str]) -> bool:
    """Whether a space follows each delimiter, as in a sentence."""
    later = cells[1 : _width(cells)]
    return bool(later) and all(cell.startswith(" ") for cell in later)
