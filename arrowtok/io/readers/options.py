"""How files are read. `stream`, `run`, recipes and the command line all use these names."""

from collections.abc import Collection, Sequence
from dataclasses import KW_ONLY, fields
from typing import Any, Literal

from arrowtok.errors import ArrowtokError
from arrowtok.io.names import ColumnNames
from arrowtok.io.readers import READERS
from arrowtok.settings import check_at_least, check_choice, settings

_LARGEST_ROW_LIMIT = 1 << 30  # With its neighbours, a row must fit under 32-bit offsets.


class _Presumed(int):
    """The default of `header_line`, which unlike a given number yields to what the file shows."""


@settings
class ReadOptions:
    """The options for reading input files."""

    _: KW_ONLY
    # By default, what the files' extensions say.
    input_format: str | None = None
    # Read the files as if they had only these columns, or with dots these fields of structs.
    input_columns: Sequence[str] | None = None
    # JSON Lines, CSV and text.
    encoding: str = "utf-8"
    # CSV: by default the one that the header shows, or else a comma, or a tab for TSV.
    delimiter: str | None = None
    # CSV: False makes `"` an ordinary character.
    quoting: bool = True
    # CSV: the character that makes the next one ordinary, such as the backslash of `\"`.
    escape_char: str | None = None
    # CSV: the line with the column names, below any title; 0 if there is none. By default the first
    # that names a wanted column.
    header_line: int = _Presumed(1)
    # Text: what one row is.
    sample_by: Literal["line", "file"] = "line"
    # JSON Lines and CSV: find the columns and their types from every row, not from the first ones.
    full_scan: bool = False
    max_row_bytes: int = 64 << 20
    # What to do with a row that cannot be read, and the share of such rows past which to stop.
    on_bad_rows: Literal["error", "skip"] = "error"
    max_bad_share: float = 0.1
    # "hive" makes a column of each key of folders named key=value.
    partitioning: Literal["hive"] | None = None
    # A column to add, with the name of each row's file.
    file_column: str | None = None

    def __post_init__(self) -> None:
        check_choice("input_format", self.input_format, [*READERS, None])
        if self.input_format == "json":
            object.__setattr__(self, "input_format", "jsonl")
        check_at_least("header_line", self.header_line, 0)
        check_at_least("max_row_bytes", self.max_row_bytes, 1)
        if self.max_row_bytes > _LARGEST_ROW_LIMIT:
            raise ArrowtokError(f"max_row_bytes must be at most {_LARGEST_ROW_LIMIT}.")
        if not 0 <= self.max_bad_share <= 1:
            raise ArrowtokError(f"max_bad_share must be from 0 to 1, not {self.max_bad_share}.")
        object.__setattr__(self, "input_columns", _column_names(self.input_columns))
        object.__setattr__(self, "delimiter", _delimiter(self.delimiter))
        object.__setattr__(self, "escape_char", _escape_char(self))
        if self.file_column == "":
            raise ArrowtokError("file_column must be the name of a column, not ''.")
        try:
            "".encode(self.encoding)
        except (LookupError, ValueError):
            raise ArrowtokError(f"There is no text encoding {self.encoding!r}.") from None

    @property
    def separator(self) -> str:
        """The delimiter, or else the format's usual one."""
        return self.delimiter or ("\t" if self.input_format == "tsv" else ",")

    @property
    def given_header_line(self) -> int | None:
        return None if isinstance(self.header_line, _Presumed) else self.header_line

    @property
    def skips(self) -> bool:
        return self.on_bad_rows == "skip"

    def changed(self) -> dict[str, Any]:
        """The options that differ from their defaults, as JSON."""
        values = ((each, getattr(self, each.name)) for each in fields(self))
        return {
            each.name: list(value) if isinstance(value, tuple) else value
            for each, value in values
            if value != each.default
        }

    def recorded(self) -> dict[str, Any]:
        """The options that a job records: `changed`, without the limits.

        A job that stopped at a limit must be able to resume with a higher one.
        """
        options = self.changed()
        options.pop("max_bad_share", None)
        if not self.skips:  # With skipping it stops nothing, but decides which rows there are.
            options.pop("max_row_bytes", None)
        return options

    def refuse_all_but(self, usable: Collection[str], what: str) -> None:
        """Raise if an option that is not `usable` is set. `what` names the input."""
        for name in self.changed():
            if name not in usable:
                raise ArrowtokError(f"The option {name} does not apply to {what}.")

    def oversize_cause(self) -> str:
        return (
            f"the row is larger than max_row_bytes ({self.max_row_bytes:,}). "
            "Raise that option if such rows are meant."
        )


def _column_names(names: object) -> tuple[str, ...] | None:
    if names is None:
        return None
    if not (isinstance(names, list | tuple) and names and all(isinstance(n, str) for n in names)):
        raise ArrowtokError(f"input_columns must be a list of column names, not {names!r:.80}.")
    return ColumnNames(dict.fromkeys(names))


def _delimiter(given: str | None) -> str | None:
    if given == r"\t":  # What a shell passes for "\t".
        return "\t"
    if given is not None and (len(given) != 1 or not given.isascii() or given in '"\r\n\0'):
        raise ArrowtokError(
            f"delimiter must be one ASCII character other than a quote or line end, not {given!r}."
        )
    return given


def _escape_char(options: ReadOptions) -> str | None:
    # A shell may pass a backslash doubled.
    given = "\\" if options.escape_char == "\\\\" else options.escape_char
    if given is None:
        return None
    if len(given) != 1 or not given.isascii() or given in f'" \t\r\n\0{options.separator}':
        raise ArrowtokError(
            "escape_char must be one ASCII character other than a quote, a space or the delimiter, "
            f"not {given!r}."
        )
    if not options.quoting:
        raise ArrowtokError("escape_char does not apply with quoting=False.")
    return given
