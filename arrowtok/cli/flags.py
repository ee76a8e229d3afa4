"""Groups of flags. Each reaches its command as one dict, of only the flags that were given.

A flag is named as the Python option that it sets, and has no default of its own.
"""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from arrowtok.io.readers import READERS
from arrowtok.io.writers import WRITERS
from arrowtok.jobs.executors import EXECUTORS

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]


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


def flag(*names: str, **details: Any) -> Flag:
    return Flag(names, default=None, **details)


def choice(*values: str) -> click.Choice[str]:
    return click.Choice(values)


def spelling(name: str) -> str:
    """The flag of the running command that sets the option `name`."""
    parameters = click.get_current_context().command.params
    return next(each.opts[0] for each in parameters if each.name == name)


def group(name: str, heading: str, *flags: Flag) -> Decorator:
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


inputs = click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
overwrite = click.option(
    "--overwrite", is_flag=True, help="First delete what arrowtok wrote in the output folder."
)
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
    flag("--tokenizer", "name", required=True, metavar="NAME", help="A Hub name, folder or file."),
    flag("--revision", help="The Hub branch, tag or commit."),
    flag("--subfolder", help="Where in the repository or folder the tokenizer is."),
    flag("--add-prefix-space/--no-add-prefix-space", help="Put a space before the first word."),
    flag("--pattern", help="Read NAME as a tiktoken rank file with this split pattern."),
    flag("--max-tokenizer-bytes", **_TOKENIZER_LIMIT),
)
tokenizer = group("tokenizer", "Tokenizer", *_LOADING)
tokenizer_with_roles = group(
    "tokenizer",
    "Tokenizer",
    *_LOADING,
    flag("--pad-token", metavar="TOKEN", help="Pad with this token of the vocabulary."),
    flag("--eos-token", metavar="TOKEN", help="Use this token of the vocabulary as EOS."),
)

reading = group(
    "reading",
    "Input",
    flag(
        "--input-format",
        type=choice(*READERS),
        help="By default, what the files' extensions say.",
    ),
    flag(
        "--input-columns", multiple=True, metavar="NAME", help="Read only this column. Repeatable."
    ),
    flag("--encoding", help="Of text files, if not UTF-8."),
    flag("--delimiter", help="Of CSV files, if not a comma."),
    flag("--quoting/--no-quoting", help="Whether double quotes enclose CSV fields."),
    flag("--header-line", type=int, metavar="N", help="The CSV line with the names; 0 for none."),
    flag("--sample-by", type=choice("line", "file"), help="What a row of a text file is."),
    flag("--full-scan", is_flag=True, help="Find JSON and CSV columns and types from every row."),
    flag("--max-row-bytes", type=int, metavar="N", help="The largest row accepted (64 MiB)."),
)

num_proc = flag("--num-proc", type=int, metavar="N", help="Worker processes (one for each core).")

execution = group(
    "execution",
    "Workers",
    num_proc,
    flag("--engine", type=choice(*EXECUTORS), help="Where the work runs."),
    flag("--address", help="The Ray cluster. By default one is started here."),
    flag("--shard", metavar="I/N", callback=_shard, help="Do share I of N, counted from 0."),
)

output = group(
    "output",
    "Output",
    flag("--output", "path", required=True, metavar="DIR", help="The folder to write."),
    flag(
        "--format",
        type=choice(*WRITERS),
        help="Of the output (parquet).",
    ),
    flag(
        "--parquet-encoding",
        type=choice("byte_stream_split", "plain"),
        help="plain suits older readers.",
    ),
    flag(
        "--dtype",
        type=choice("uint16", "int32", "uint32"),
        help="Of a flat format's ids (the narrowest).",
    ),
    flag("--shuffle", is_flag=True, help="Shuffle the rows of the whole output."),
    flag("--validation-share", type=float, help="Set this share of the input rows aside."),
    flag("--seed", type=int, metavar="N", help="For the shuffle and the split (0)."),
)

_SIDE = choice("left", "right")

step = group(
    "step",
    "Tokenizing",
    flag("--column", help="The column with the text (text; with --chat, messages)."),
    flag("--pair-column", help="The column with each pair's second text."),
    flag("--text-prefix", help="Text to put before each row."),
    flag("--output-prefix", help="Put before the names of the new columns."),
    flag("--padding", type=choice("longest", "max_length", "do_not_pad"), help="How far to pad."),
    flag("--max-length", type=int, metavar="N", help="Truncate to N tokens."),
    flag("--pad-to-multiple-of", type=int, metavar="N", help="Round the padded length up."),
    flag("--padding-side", type=_SIDE, help="Where padding goes."),
    flag(
        "--truncation",
        type=choice("longest_first", "only_first", "only_second", "do_not_truncate"),
        help="Whether to cut, and which text of a pair.",
    ),
    flag("--truncation-side", type=_SIDE, help="Which end to cut."),
    flag("--return-overflowing-tokens", is_flag=True, help="Write a row for each window."),
    flag("--stride", type=int, metavar="N", help="How many tokens windows share."),
    flag("--add-special-tokens/--no-add-special-tokens", help="Apply the template (yes)."),
    flag("--append-eos/--no-append-eos", help="End each row with EOS (for flat formats, yes)."),
    flag("--split-special-tokens", is_flag=True, help="Treat special tokens in text as text."),
    flag("--is-split-into-words", is_flag=True, help="The column holds lists of words."),
    flag("--word-labels-column", help="Align these labels of the words to the tokens."),
    flag("--target-column", help="Tokenize this column too, as labels."),
    flag("--max-target-length", type=int, metavar="N", help="Truncate the labels to N tokens."),
    flag("--nulls", type=choice("error", "keep", "empty", "drop"), help="For null text (error)."),
    flag("--return-attention-mask/--no-return-attention-mask", help="Write attention_mask."),
    flag("--return-token-type-ids/--no-return-token-type-ids", help="Write token_type_ids."),
    flag("--return-special-tokens-mask", is_flag=True, help="Write special_tokens_mask."),
    flag("--return-offsets-mapping", is_flag=True, help="Write offset_mapping."),
    flag("--return-word-ids", is_flag=True, help="Write word_ids."),
    flag("--return-sequence-ids", is_flag=True, help="Write sequence_ids."),
    flag("--return-position-ids", is_flag=True, help="Write position_ids."),
    flag("--return-length", is_flag=True, help="Write length."),
    flag("--chat", is_flag=True, help="The column holds conversations: write labels too."),
    flag(
        "--train-on",
        type=choice("assistant", "last", "all"),
        help="With --chat: the turns that get labels (assistant).",
    ),
    flag("--tools-column", help="With --chat: the column with each row's tools."),
    flag(
        "--chat-template",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        callback=_text_of,
        help="With --chat: a Jinja file.",
    ),
    flag("--prompt-column", help="Tokenize prompts and completions: write labels too."),
    flag("--completion-column", help="The completions, which are trained on."),
)

packing = group(
    "packing",
    "Packing",
    flag(
        "--pack", "length", type=click.IntRange(1), metavar="N", help="Join into rows of N tokens."
    ),
    flag(
        "--pack-strategy",
        "strategy",
        type=choice("concat", "best_fit"),
        help="concat cuts anywhere; best_fit keeps rows whole (concat; needed with labels).",
    ),
    flag(
        "--long-rows",
        type=choice("split", "truncate", "drop"),
        help="What best_fit does with a row over N (split).",
    ),
    flag(
        "--remainder",
        type=choice("keep", "pad", "drop"),
        help="The last, short row; pad fills all short rows (keep).",
    ),
    flag("--return-labels", is_flag=True, help="With --pack: write labels."),
)
