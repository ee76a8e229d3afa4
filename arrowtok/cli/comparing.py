"""`stats` for several tokenizers, or for each value of a column."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from arrowtok.cli import terminal
from arrowtok.jobs.groups import Group, groups_of
from arrowtok.jobs.report import Report


def print_groups(reports: Mapping[str, Report], by: str | None, *, as_json: bool) -> None:
    """Print the rows, bytes and tokens of each group, for each tokenizer by name."""
    found = {name: groups_of(report) for name, report in reports.items()}
    if as_json:
        each = [
            {"tokenizer": name, **_counts(_total(groups)), "groups": [*map(_as_json, groups)]}
            for name, groups in found.items()
        ]
        terminal.say_json({"by": by, "tokenizers": each})
    for name, groups in found.items() if not as_json else ():
        terminal.heading(name)
        lines = [_line("(null)" if g.value is None else g.value, g) for g in groups if by]
        header = (by or "", "Rows", "Bytes", "Tokens", "Bytes per token")
        terminal.table(header, *lines, _line("Total", _total(groups)))
    if any(report.truncated_rows or report.dropped_rows for report in reports.values()):
        terminal.complain("warning", "Rows were cut or dropped, so bytes per token are too high.")


def _total(groups: list[Group]) -> Group:
    sums = (sum(getattr(each, unit) for each in groups) for unit in ("rows", "bytes", "tokens"))
    return Group(None, *sums)


def _as_json(group: Group) -> dict[str, Any]:
    return asdict(group) | {"bytes_per_token": group.bytes_per_token}


def _counts(group: Group) -> dict[str, Any]:
    return {name: value for name, value in _as_json(group).items() if name != "value"}


def _line(label: str, group: Group) -> tuple[str, ...]:
    ratio = "" if group.bytes_per_token is None else f"{group.bytes_per_token:.2f}"
    return label, f"{group.rows:,}", f"{group.bytes:,}", f"{group.tokens:,}", ratio
