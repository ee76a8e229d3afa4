"""Hints that say how to write an option as a flag or a recipe key.

Error messages name options as Python does. A hint is appended, and the message itself is never
rewritten, since it may hold the user's own text.
"""

import re
import shlex
from collections.abc import Iterator

import click

from arrowtok.cli import flags, tokenizing

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
# A dict of one item.
_ITEM = rf"\{{({_QUOTED}): ({_QUOTED})\}}"
_VALUE = rf"True|False|\d+|\.\.\.|{_QUOTED}|{_ITEM}"
# A word with any `=value`. Quoted text is matched too, only so that it is passed over.
_MENTION = re.compile(rf"(?<![\w/-])(?:{_QUOTED}|(?P<name>\w+)(?:=(?P<value>{_VALUE}))?)")
_NO_DEFAULT_COLUMN = re.compile(r"There is no column '(text|messages)'(?!.* are: none\.)")
# Options that a flag of another name stands in for.
_STAND_INS = {"pad_token_id": "pad_token"}
# The named values that Python's True and False stand for.
_CHOICES = {
    ("padding", "True"): "longest",
    ("padding", "False"): "do_not_pad",
    ("truncation", "True"): "longest_first",
    ("truncation", "False"): "do_not_truncate",
}
_TABLES = {"Input": "[read]", "Output": "[output]", "Tokenizer": "[tokenizer]"}


def with_hints(message: str, command: click.Command | None) -> str:
    """`message`, followed by the flags or recipe keys for the options that it mentions."""
    if command is None:
        return message
    own = _options(command)
    in_recipe = _options(tokenizing.tokenize) if command is tokenizing.run else {}
    values: dict[str, str] = {}
    for name, value in _mentions(message):
        values[name] = values.get(name) or value
    as_flags, as_keys = [], []
    for mentioned, value in values.items():
        name = stand_in if (stand_in := _STAND_INS.get(mentioned, "")) in own else mentioned
        if name in own and own[name].opts[0] not in message:
            as_flags.append(_as_flag(own[name], value))
        elif name in in_recipe and name not in own:
            as_keys.append(_as_key(in_recipe[name], value, message))
    for place, hints in (("On the command line", as_flags), ("In a recipe", as_keys)):
        if listed := ", ".join(filter(None, hints)):
            message += f" ({place}: {listed})"
    return message


def _options(command: click.Command) -> dict[str | None, click.Option]:
    return {each.name: each for each in command.params if isinstance(each, click.Option)}


def _mentions(message: str) -> Iterator[tuple[str, str]]:
    """The option names that a message may hold, each with its value or "".

    Those are the words outside quotes that look like code: with an underscore, or as `name=value`.
    """
    if _NO_DEFAULT_COLUMN.search(message):
        yield "column", ""
    for match in _MENTION.finditer(message):
        name, value = match["name"], match["value"] or ""
        if name and (value or "_" in name):
            yield name, "" if value == "..." else value


def _as_flag(option: click.Option, value: str) -> str:
    if option.is_flag:
        return "".join(option.secondary_opts) if value == "False" else option.opts[0]
    if not value:
        return option.opts[0]
    text = value[1:-1] if value[0] in "'\"" else _CHOICES.get((str(option.name), value), value)
    if item := re.fullmatch(_ITEM, value):
        text = f"{item[1][1:-1]}={item[2][1:-1]}"
    return f"{option.opts[0]} {shlex.quote(text)}"


def _as_key(option: click.Option, value: str, message: str) -> str:
    """The hint for a recipe key. Empty if the message already shows what to write and where."""
    table = _TABLES.get(option.heading) if isinstance(option, flags.Flag) else None
    where = f" under {table}" if table and table not in message else ""
    if not value:
        return where and f"{option.name}{where}"
    written = f'"{value[1:-1]}"' if value[0] in "'\"" else value.lower()
    if item := re.fullmatch(_ITEM, value):
        written = f'{{ "{item[1][1:-1]}" = "{item[2][1:-1]}" }}'
    return f"{option.name} = {written}{where}"
