"""Groups of flags. Each reaches its command as one dict, of only the flags that were given.

A flag is named as the Python option that it sets, and has no default of its own.
"""

import json
import re
from collections.abc import Callable, Iterable
from functools import partial, wraps
from pathlib import Path
from typing import Any

import click

from arrowtok.io.readers import READERS
from arrowtok.io.writers import WRITERS
from arrowtok.jobs.executors import EXECUTORS

Command = Callable[..., Any]
# The flags of one group that were given, by the names of their Python options.
Given = dict[str, Any]


class Flag(click.Option):
    """An option that belongs to a group, and is listed in the help under the group's heading."""

    heading = "Options"


class Sectioned(click.Command):
    """A command whose help lists the flags under their groups' headings."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (line := parameter.get_help_record(ctx)):
                sections.setdefault(getattr(parameter, "heading", Flag.heading), []).append(line)
        for heading, lines in sections.items():
            with formatter.section(heading):
                formatter.write_dl(lines)


def flag(name: str, help: str, *, key: str | None = None, **details: Any) -> Flag:
    """Declare a flag. `key` is the Python option that it sets, if that has another name."""
    return Flag([name, key] if key else [name], default=None, help=help, **details)


def choice(name: str, values: Iterable[str], help: str, **details: Any) -> Flag:
    return flag(name, help, type=click.Choice(values), **details)


switch = partial(flag, is_flag=True)
number = partial(flag, type=int, metavar="N")


def spelling(name: str) -> str:
    """The flag of the running command that sets the option `name`."""
    parameters = click.get_current_context().command.params
    return next(each.opts[0] for each in parameters if each.name == name)


def misuse(message: str) -> click.UsageError:
    return click.UsageError(message, click.get_current_context())


def group(name: str, heading: str, *flags: Flag) -> Callable[[Command], Command]:
    """A decorator that adds `flags` to a command, and passes those given as the dict `name`."""
    for each in flags:
        each.heading = heading

    def decorate(command: Command) -> Command:
        @wraps(command)
        def gathering(**given: Any) -> Any:
            values = {each.name: given.pop(str(each.name), None) for each in flags}
            chosen = {key: value for key, value in values.items() if value not in (None, ())}
            return command(**given, **{name: chosen})

        earlier = getattr(command, "__click_params__", [])
        gathering.__click_params__ = [*earlier, *reversed(flags)]  # type: ignore[attr-defined]
        return gathering

    return decorate


def _shard(context: object, parameter: object, written: str | None) -> tuple[int, int] | None:
    """Parse the I/N of --shard."""
    if written is None:
        return None
    index, _, count = written.partition("/")
    if not (index.isdecimal() and count.isdecimal()):
        raise click.BadParameter("write it as I/N, such as 0/8.")
    return int(index), int(count)


def _limit_tokenizers(context: object, parameter: object, size: int | None) -> None:
    if size is not None:
        from arrowtok.resources import configure

        configure(max_tokenizer_bytes=size)


def _text_of(context: object, parameter: object, path: Path | None) -> str | None:
    """Read the file that a flag names."""
    try:
        return None if path is None else path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise click.BadParameter(f"{path} is not UTF-8.") from None


def _unescaped(context: object, parameter: object, written: str | None) -> str | None:
    r"""A template with its \n, \t and \\ as characters, since a shell hands them on as typed."""
    escapes = {"n": "\n", "t": "\t", "\\": "\\"}
    return written and re.sub(r"\\([nt\\])", lambda match: escapes[match[1]], written)


def _mapping(context: object, parameter: object, written: Iterable[str] | None) -> Given | None:
    """Parse a repeated KEY=VALUE."""
    found = {}
    for key, equals, value in (each.partition("=") for each in written or ()):
        if not equals or key in found:
            raise click.BadParameter("write it as NAME=VALUE, once for each name.")
        found[key] = value
    return found or None


def _templates(context: object, parameter: object, written: Iterable[str] | None) -> Given | None:
    found = _mapping(context, parameter, written)
    return found and {name: _unescaped(context, parameter, each) for name, each in found.items()}


def _json(context: object, parameter: object, written: str | None) -> Any:
    try:
        return None if written is None else json.loads(written)
    except (ValueError, RecursionError):
        raise click.BadParameter("""write it as JSON: '{"enable_thinking": false}'.""") from None


def _names(context: object, parameter: object, written: str | None) -> list[str] | None:
    return None if written is None else [name.strip() for name in written.split(",")]


inputs = click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
overwrite = click.option(
    "--overwrite", is_flag=True, help="First delete what arrowtok wrote in the output folder."
)
column = click.option("--column", default="text", help="The column with the text (text).")
limit = click.option("--limit", type=int, metavar="N", help="Take only the first N input rows.")

_TOKENIZER_LIMIT: dict[str, Any] = {
    "type": int,
    "metavar": "N",
    "callback": _limit_tokenizers,
    "expose_value": False,
    "help": "The largest tokenizer file accepted (256 MiB).",
}
tokenizer_limit = click.option("--max-tokenizer-bytes", **_TOKENIZER_LIMIT)

_LOADING = (
    flag("--tokenizer", "A Hub name, folder or file.", key="name", required=True, metavar="NAME"),
    flag("--revision", "The Hub branch, tag or commit."),
    flag("--subfolder", "Where in the repository or folder the tokenizer is."),
    flag("--add-prefix-space/--no-add-prefix-space", "Put a space before the first word."),
    flag("--pattern", "Read NAME as a tiktoken rank file with this split pattern."),
    flag("--max-tokenizer-bytes", **_TOKENIZER_LIMIT),
)
tokenizer = group("tokenizer", "Tokenizer", *_LOADING)
tokenizer_with_roles = group(
    "tokenizer",
    "Tokenizer",
    *_LOADING,
    flag("--pad-token", "Pad with this token of the vocabulary.", metavar="TOKEN"),
    flag("--eos-token", "Use this token of the vocabulary as EOS.", metavar="TOKEN"),
)

reading = group(
    "reading",
    "Input",
    choice("--input-format", READERS, "By default, what the files' extensions say."),
    flag("--input-columns", "Read only this column. Repeatable.", multiple=True, metavar="NAME"),
    flag("--encoding", "Of text files, if not UTF-8."),
    flag("--delimiter", "Of CSV files, if not a comma."),
    flag("--quoting/--no-quoting", "Whether double quotes enclose CSV fields."),
    number("--header-line", "The CSV line with the names; 0 for none."),
    choice("--sample-by", ["line", "file"], "What a row of a text file is."),
    switch("--full-scan", "Find JSON and CSV columns and types from every row."),
    number("--max-row-bytes", "The largest row accepted (64 MiB)."),
)

num_proc = number("--num-proc", "Worker processes (one for each core).")

execution = group(
    "execution",
    "Workers",
    num_proc,
    choice("--engine", EXECUTORS, "Where the work runs."),
    flag("--address", "The Ray cluster. By default one is started here."),
    flag("--shard", "Do share I of N, counted from 0.", metavar="I/N", callback=_shard),
)

output = group(
    "output",
    "Output",
    flag("--output", "The folder to write.", key="path", required=True, metavar="DIR"),
    choice("--format", WRITERS, "Of the output (parquet)."),
    choice("--parquet-encoding", ["byte_stream_split", "plain"], "plain suits older readers."),
    choice("--dtype", ["uint16", "int32", "uint32"], "Of a flat format's ids (the narrowest)."),
    switch("--shuffle", "Shuffle the rows of the whole output."),
    flag("--validation-share", "Set this share of the input rows aside.", type=float),
    number("--seed", "For the shuffle and the split (0)."),
)

formatting = group(
    "formatting",
    "Formatting",
    flag(
        "--format-text",
        r"Build the text, or the prompt, from columns: '{instruction}\n\n{input}'.",
        key="template",
        callback=_unescaped,
        metavar="TEMPLATE",
    ),
    flag(
        "--if-empty",
        "The template for rows where that column is empty or null. Repeatable.",
        multiple=True,
        callback=_templates,
        metavar="NAME=TEMPLATE",
    ),
)

_SIDES = ["left", "right"]

step = group(
    "step",
    "Tokenizing",
    flag("--column", "The column with the text (text; with --chat, messages)."),
    flag("--pair-column", "The column with each pair's second text."),
    flag("--text-prefix", "Text to put before each row."),
    flag("--output-prefix", "Put before the names of the new columns."),
    choice("--padding", ["longest", "max_length", "do_not_pad"], "How far to pad."),
    number("--max-length", "Truncate to N tokens."),
    number("--pad-to-multiple-of", "Round the padded length up."),
    choice("--padding-side", _SIDES, "Where padding goes."),
    choice(
        "--truncation",
        ["longest_first", "only_first", "only_second", "do_not_truncate"],
        "Whether to cut, and which text of a pair.",
    ),
    choice("--truncation-side", _SIDES, "Which end to cut."),
    switch("--return-overflowing-tokens", "Write a row for each window."),
    number("--stride", "How many tokens windows share."),
    flag("--add-special-tokens/--no-add-special-tokens", "Apply the template (yes)."),
    flag("--append-eos/--no-append-eos", "End each row with EOS (for flat formats, yes)."),
    switch("--split-special-tokens", "Treat special tokens in text as text."),
    switch("--is-split-into-words", "The column holds lists of words."),
    flag("--word-labels-column", "Align these labels of the words to the tokens."),
    flag(
        "--label-names",
        "If the labels are names: all of them, in the order of their ids.",
        callback=_names,
        metavar="O,B-LOC,...",
    ),
    flag("--target-column", "Tokenize this column too, as labels."),
    number("--max-target-length", "Truncate the labels to N tokens."),
    choice("--nulls", ["error", "keep", "empty", "drop"], "For null text (error)."),
    flag("--return-attention-mask/--no-return-attention-mask", "Write attention_mask."),
    flag("--return-token-type-ids/--no-return-token-type-ids", "Write token_type_ids."),
    switch("--return-special-tokens-mask", "Write special_tokens_mask."),
    switch("--return-offsets-mapping", "Write offset_mapping."),
    switch("--return-word-ids", "Write word_ids."),
    switch("--return-sequence-ids", "Write sequence_ids."),
    switch("--return-position-ids", "Write position_ids."),
    switch("--return-length", "Write length."),
    choice(
        "--long-rows",
        ["split", "truncate", "drop"],
        "For a row over --pack N, with best_fit (split); for a chat or a completion over "
        "--max-length (truncate).",
    ),
)

fine_tuning = group(
    "fine_tuning",
    "Conversations, completions and preferences",
    switch("--chat", "The column holds conversations: write labels too."),
    choice(
        "--train-on",
        ["assistant", "last", "all"],
        "With --chat: the turns that get labels (assistant).",
    ),
    flag("--prompt-column", "Tokenize prompts and completions: write labels too."),
    flag("--completion-column", "The completions, which are trained on."),
    switch("--preference", "Write prompt_ids, chosen_ids and rejected_ids."),
    flag("--chosen-column", "The better replies (chosen). Implies --preference."),
    flag("--rejected-column", "The worse replies (rejected). Implies --preference."),
    flag("--tools-column", "The column with each row's tools."),
    flag("--system-column", "The column with each row's system prompt."),
    flag(
        "--roles",
        "A role of the data, and ours for it: customer=user. Repeatable.",
        multiple=True,
        callback=_mapping,
        metavar="YOURS=OURS",
    ),
    flag(
        "--keys",
        "A key of a message, and the data's for it: content=text. Repeatable.",
        multiple=True,
        callback=_mapping,
        metavar="OURS=YOURS",
    ),
    flag(
        "--chat-template",
        "A Jinja file, in place of the tokenizer's template.",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        callback=_text_of,
    ),
    flag(
        "--chat-template-kwargs",
        "More variables for the template.",
        callback=_json,
        metavar="JSON",
    ),
    choice("--untrained-rows", ["keep", "drop"], "For a row with no trained token (keep)."),
    choice(
        "--incomplete-rows",
        ["error", "keep", "drop"],
        "For a conversation of which the template leaves something out (error).",
    ),
)

packing = group(
    "packing",
    "Packing",
    number("--pack", "Join into rows of N tokens.", key="length", type=click.IntRange(1)),
    choice(
        "--pack-strategy",
        ["concat", "best_fit"],
        "concat cuts anywhere; best_fit keeps rows whole (concat; needed with labels).",
        key="strategy",
    ),
    choice(
        "--remainder",
        ["keep", "pad", "drop"],
        "The last, short row; pad fills all short rows (keep).",
    ),
    switch("--return-labels", "With --pack: write labels."),
)
