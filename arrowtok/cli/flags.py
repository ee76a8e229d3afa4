"""Groups of flags. Each reaches its command as one dict, of only the flags that were given.

A flag is named as the Python option that it sets, and has no default of its own.
"""

from collections.abc import Callable, Iterable
from functools import partial, wraps
from pathlib import Path
from typing import Any

import click

from arrowtok.cli import values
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


def choice(name: str, choices: Iterable[str], help: str, **details: Any) -> Flag:
    return flag(name, help, type=click.Choice(choices), **details)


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
            own = {each.name: given.pop(str(each.name), None) for each in flags}
            chosen = {key: value for key, value in own.items() if value not in (None, ())}
            return command(**given, **{name: chosen})

        earlier = getattr(command, "__click_params__", [])
        gathering.__click_params__ = [*earlier, *reversed(flags)]  # type: ignore[attr-defined]
        return gathering

    return decorate


inputs = click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
overwrite = click.option(
    "--overwrite", is_flag=True, help="First delete what arrowtok wrote in the output folder."
)
append = click.option(
    "--append", is_flag=True, help="Add only the input files that the output does not hold yet."
)
column = click.option("--column", default="text", help="The column with the text (text).")
limit = click.option("--limit", type=int, metavar="N", help="Take only the first N input rows.")

_TOKENIZER_LIMIT: dict[str, Any] = {
    "type": int,
    "metavar": "N",
    "callback": values.limit_tokenizers,
    "expose_value": False,
    "help": "The largest tokenizer file accepted (256 MiB).",
}
tokenizer_limit = click.option("--max-tokenizer-bytes", **_TOKENIZER_LIMIT)

_NAMED: dict[str, Any] = {"key": "name", "required": True, "metavar": "NAME"}
_ONE = flag("--tokenizer", "A Hub name, folder or file.", **_NAMED)
_SEVERAL = flag("--tokenizer", "A Hub name, folder or file. Repeatable.", multiple=True, **_NAMED)
_LOADING = (
    flag("--revision", "The Hub branch, tag or commit."),
    flag("--subfolder", "Where in the repository or folder the tokenizer is."),
    flag("--add-prefix-space/--no-add-prefix-space", "Put a space before the first word."),
    flag("--pattern", "Read NAME as a tiktoken rank file with this split pattern."),
    flag("--max-tokenizer-bytes", **_TOKENIZER_LIMIT),
)
_ROLES = (
    flag("--pad-token", "Pad with this token of the vocabulary.", metavar="TOKEN"),
    flag("--eos-token", "Use this token of the vocabulary as EOS.", metavar="TOKEN"),
)
tokenizer = group("tokenizer", "Tokenizer", _ONE, *_LOADING)
tokenizer_with_roles = group("tokenizer", "Tokenizer", _ONE, *_LOADING, *_ROLES)
tokenizers = group("tokenizer", "Tokenizer", _SEVERAL, *_LOADING, *_ROLES)

reading = group(
    "reading",
    "Input",
    choice("--input-format", READERS, "By default, what the files' extensions say."),
    flag("--input-columns", "Read only this column. Repeatable.", multiple=True, metavar="NAME"),
    flag("--encoding", "Of text files, if not UTF-8."),
    flag("--delimiter", "Of CSV files, if not a comma."),
    flag("--quoting/--no-quoting", "Whether double quotes enclose CSV fields."),
    flag("--escape-char", r"What escapes a quote in a CSV field, such as \.", metavar="CHAR"),
    number("--header-line", "The CSV line with the names; 0 for none."),
    choice("--sample-by", ["line", "file"], "What a row of a text file is."),
    switch("--full-scan", "Find JSON and CSV columns and types from every row."),
    number("--max-row-bytes", "The largest row accepted (64 MiB)."),
    choice("--on-bad-rows", ["error", "skip"], "For a row that cannot be read (error)."),
    flag("--max-bad-share", "Stop if more of the rows are skipped (0.1).", type=float),
    choice("--partitioning", ["hive"], "Make columns of folders named KEY=VALUE."),
    flag("--file-column", "Add a column with each row's file.", metavar="NAME"),
)

num_proc = number("--num-proc", "Worker processes (one for each core).")

execution = group(
    "execution",
    "Workers",
    num_proc,
    choice("--engine", EXECUTORS, "Where the work runs."),
    flag("--address", "The Ray cluster. By default one is started here."),
    flag("--shard", "Do share I of N, counted from 0.", metavar="I/N", callback=values.shard),
)

output = group(
    "output",
    "Output",
    flag("--output", "The folder to write.", key="path", required=True, metavar="DIR"),
    choice("--format", WRITERS, "Of the output (parquet)."),
    choice(
        "--parquet-encoding",
        ["byte_stream_split", "plain"],
        "The first is faster, but needs a new reader (plain).",
    ),
    choice("--dtype", ["uint16", "int32", "uint32"], "Of a flat format's ids (the narrowest)."),
    number("--max-tokens-per-file", "Divide a flat format's ids among numbered files."),
    flag("--remove-columns", "Leave this column out. Repeatable.", multiple=True, metavar="NAME"),
    flag("--deduplicate", "Keep only the first row with each value.", metavar="COLUMN"),
    switch("--shuffle", "Shuffle the rows of the whole output."),
    switch("--shuffle-documents", "Shuffle the rows before they are packed."),
    flag("--validation-share", "Set this share of the input rows aside.", type=float),
    flag("--validation-key", "Let this column alone decide a row's split.", metavar="COLUMN"),
    number("--seed", "For the shuffle and the split (0)."),
)

formatting = group(
    "formatting",
    "Formatting",
    flag(
        "--format-text",
        r"Build the text, or the prompt, from columns: '{instruction}\n\n{input}'.",
        key="template",
        callback=values.unescaped,
        metavar="TEMPLATE",
    ),
    flag(
        "--if-empty",
        "The template for rows where that column is empty or null. Repeatable.",
        multiple=True,
        callback=values.templates,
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
        callback=values.names,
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
        callback=values.mapping,
        metavar="YOURS=OURS",
    ),
    flag(
        "--keys",
        "A key of a message, and the data's for it: content=text. Repeatable.",
        multiple=True,
        callback=values.mapping,
        metavar="OURS=YOURS",
    ),
    flag(
        "--chat-template",
        "A Jinja file, in place of the tokenizer's template.",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        callback=values.text_of,
    ),
    flag(
        "--chat-template-kwargs",
        "More variables for the template.",
        callback=values.from_json,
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
    flag(
        "--token-columns",
        "Pack only this column, besides the ids. Repeatable.",
        multiple=True,
        metavar="NAME",
    ),
    flag(
        "--document-columns",
        "Keep this column, as a list of each row's documents. Repeatable.",
        multiple=True,
        metavar="NAME",
    ),
)
