"""Where the rows of a CSV file end.

pyarrow lets a quote that is not closed swallow the rows after it. These patterns are stricter: a
closing quote must end its field.
"""

import re
from dataclasses import dataclass
from functools import cache


@dataclass(frozen=True)
class Syntax:
    """The patterns that find rows, for one delimiter and kind of quoting."""

    # Any number of rows. The parser itself skips the empty lines among them.
    rows: re.Pattern[bytes]
    # Any number of lines with nothing but spaces and delimiters, as spreadsheets write.
    blanks: re.Pattern[bytes]
    # Blanks, or else one row as group 1.
    row: re.Pattern[bytes]
    # The start of a row, up to some point inside a quoted field.
    open_row: re.Pattern[bytes]
    # The start of any row. Its last field so far, without a closing quote, is group 1.
    row_start: re.Pattern[bytes]
    # An escape and its character as group 1, or else as group 2 one that stands for itself.
    escape: re.Pattern[bytes]


@cache
def syntax(delimiter: str, *, quoting: bool, escape_char: str | None) -> Syntax:
    between, escape = re.escape(delimiter), re.escape(escape_char or "")
    line_end = r"(?:\r\n?+|\n)"
    inside, outside = f'[^"{escape}]*+', rf"[^{between}\r\n{escape}]*+"
    if escape:
        opened = rf'"{inside}(?:(?:""|{escape}[\s\S]){inside})*+'
        plain = rf"{outside}(?:{escape}(?:[^\r\n]|(?=[\r\n])){outside})*+"
    else:
        opened, plain = f'"{inside}(?:""{inside})*+', outside
    field = f'(?>{opened}"|(?!"){plain})'
    row = rf"{field}(?:{between}{field})*+{line_end}" if quoting else rf"[^\r\n]*+{line_end}"
    blank = rf"[ \t{between}]*+{line_end}"
    patterns = (
        rf"(?:(?:{line_end})*+(?!{blank}){row})*+",
        rf"(?:{blank})*+",
        rf"{blank}|({row})",
        rf"(?:{field}{between})*+{opened}",
        rf"(?:{field}{between})*+({opened}|{plain})",
        rf'({escape}["{between}{escape}])|({escape})',
    )
    return Syntax(*(re.compile(pattern.encode()) for pattern in patterns))
