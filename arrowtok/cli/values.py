"""Callbacks that turn what was typed after a flag into the value of a Python option."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click


def shard(context: object, parameter: object, written: str | None) -> tuple[int, int] | None:
    """Parse the I/N of --shard."""
    if written is None:
        return None
    index, _, count = written.partition("/")
    if not (index.isdecimal() and count.isdecimal()):
        raise click.BadParameter("write it as I/N, such as 0/8.")
    return int(index), int(count)


def limit_tokenizers(context: object, parameter: object, size: int | None) -> None:
    if size is not None:
        from arrowtok.resources import configure

        configure(max_tokenizer_bytes=size)


def text_of(context: object, parameter: object, path: Path | None) -> str | None:
    """Read the file that a flag names."""
    try:
        return None if path is None else path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise click.BadParameter(f"{path} is not UTF-8.") from None


def unescaped(context: object, parameter: object, written: str | None) -> str | None:
    r"""A template with its \n, \t and \\ as characters, since a shell hands them on as typed."""
    escapes = {"n": "\n", "t": "\t", "\\": "\\"}
    return written and re.sub(r"\\([nt\\])", lambda match: escapes[match[1]], written)


def mapping(
    context: object, parameter: object, written: Iterable[str] | None
) -> dict[str, Any] | None:
    """Parse a repeated KEY=VALUE."""
    found = {}
    for key, equals, value in (each.partition("=") for each in written or ()):
        if not equals or key in found:
            raise click.BadParameter("write it as NAME=VALUE, once for each name.")
        found[key] = value
    return found or None


def templates(
    context: object, parameter: object, written: Iterable[str] | None
) -> dict[str, Any] | None:
    found = mapping(context, parameter, written)
    return found and {name: unescaped(context, parameter, each) for name, each in found.items()}


def from_json(context: object, parameter: object, written: str | None) -> Any:
    try:
        return None if written is None else json.loads(written)
    except (ValueError, RecursionError):
        raise click.BadParameter("""write it as JSON: '{"enable_thinking": false}'.""") from None


def names(context: object, parameter: object, written: str | None) -> list[str] | None:
    return None if written is None else [name.strip() for name in written.split(",")]
