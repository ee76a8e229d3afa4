"""Printing. Text from a file or an argument is escaped, so it cannot control the terminal."""

import json
import sys
from typing import Any

import click


def printable(text: str) -> str:
    """`text` with its control and invisible characters, such as escape codes, spelled out."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def say(line: str = "", *, to_stderr: bool = False) -> None:
    """Print a line, escaping what the stream's encoding cannot hold."""
    stream = sys.stderr if to_stderr else sys.stdout
    encoding = stream.encoding or "utf-8"
    click.echo(line.encode(encoding, "backslashreplace").decode(encoding), stream)


def complain(kind: str, message: str) -> None:
    """Print a message on standard error, after a coloured label such as "error:"."""
    label = click.style(f"{kind}:", fg="red" if kind == "error" else "yellow", bold=True)
    lines = "\n".join(map(printable, message.split("\n")))
    say(f"{label} {lines}", to_stderr=True)


def heading(text: str) -> None:
    say(click.style(printable(text), bold=True))


def facts(*rows: tuple[str, object]) -> None:
    """Print names and values in two columns."""
    pairs = [(printable(name), printable(str(value))) for name, value in rows]
    width = max((len(name) for name, _ in pairs), default=0)
    for name, value in pairs:
        say(f"  {name:<{width}}  {value}")


def table(*rows: tuple[str, ...]) -> None:
    """Print a label and some numbers on each line."""
    cells = [[*map(printable, row)] for row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    for label, *numbers in cells:
        say(f"  {label:<{first}}  {'  '.join(map(str.rjust, numbers, widths))}")


def say_json(value: Any) -> None:
    say(json.dumps(value, indent=2))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def size(count: float) -> str:
    """A number of bytes in decimal units, such as "1.5 MB"."""
    for unit in ("B", "kB", "MB", "GB", "TB"):
        if count < 1000 or unit == "TB":
            break
        count /= 1000
    return f"{count:,.0f} B" if unit == "B" else f"{count:,.1f} {unit}"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
