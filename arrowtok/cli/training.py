"""`train`: a new tokenizer from files."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from arrowtok.cli import flags, terminal
from arrowtok.errors import ArrowtokError

if TYPE_CHECKING:
    from arrowtok.core.definition import Definition
    from arrowtok.tokenizer import Tokenizer

_MODELS = ("bpe", "wordpiece", "unigram", "wordlevel")


@click.command(cls=flags.Sectioned)
@flags.inputs
@click.option(
    "--model", type=click.Choice(_MODELS), help="Use the built-in pipeline for this kind of model."
)
@click.option("--like", metavar="NAME", help="Use this tokenizer's pipeline and special tokens.")
@click.option("--output", required=True, metavar="DIR", help="The folder to save it in.")
@flags.column
@flags.group(
    "options",
    "Options",
    flags.number("--vocab-size", "The most tokens (with --like, its size)."),
    flags.switch("--extend", "Add merges to the BPE of --like, keeping its ids."),
    flags.number("--max-word-bytes", "Cap on distinct words (128 MiB)."),
)
@click.option(
    "--held-out/--no-held-out",
    default=True,
    help="Keep every 100th row, up to 8 MB, out of training to measure on (yes).",
)
@click.option("--overwrite", is_flag=True, help="Save even if the folder is not empty.")
@flags.reading
@flags.tokenizer_limit
def train(
    inputs: tuple[str, ...],
    model: Any,
    like: str | None,
    output: str,
    column: str,
    options: flags.Given,
    held_out: bool,
    overwrite: bool,
    reading: flags.Given,
) -> None:
    """Train a tokenizer on the text in files."""
    from arrowtok.io.inputs import ReadOptions
    from arrowtok.tokenizer import tokenizer_from
    from arrowtok.trainers import presets, training
    from arrowtok.trainers.corpus import open_files
    from arrowtok.trainers.held_out import HeldOut

    _check(model, like, options, output, overwrite)
    start = _like(like, model, "extend" in options) if like else presets.untrained(model)
    corpus, aside = open_files(list(inputs), column, ReadOptions(**reading)), HeldOut()
    corpus = aside.split_off(corpus) if held_out else corpus
    learned = training.train(start, corpus, None, training.TrainOptions(**options))
    save(tokenizer_from(learned), output)
    if quality := aside.quality(learned):
        terminal.facts(
            ("Held-out rows", f"{quality.rows:,}"),
            ("Bytes per token", f"{quality.bytes_per_token:.2f}"),
            ("Unknown tokens", f"{quality.unknown_share:.2%}"),
        )
    elif held_out:
        terminal.say("  There were too few rows to hold any out and measure on.")


def save(tokenizer: "Tokenizer", folder: str) -> None:
    """Save a newly trained tokenizer, and say so."""
    tokenizer.save_pretrained(folder)
    terminal.heading(f"Saved a tokenizer of {len(tokenizer):,} tokens in {folder}")


def _like(name: str, model: str | None, extend: bool) -> "Definition":
    """Load the tokenizer that --like names, and check that it suits the other flags."""
    from arrowtok.tokenizer import Tokenizer, definition_of

    definition = definition_of(Tokenizer.from_pretrained(name))
    kind = type(definition.model).__name__
    if kind.lower() not in _MODELS:
        raise ArrowtokError(
            f"--like cannot follow {name}, which is a SentencePiece model. Name a tokenizer that "
            "has a tokenizer.json, or give --model unigram or --model bpe in place of --like."
        )
    if model not in (None, kind.lower()):
        raise ArrowtokError(f"{name} has a {kind} model, not {model}.")
    if extend and kind != "BPE":
        raise ArrowtokError(f"--extend needs a BPE model, and {name} has a {kind} model.")
    return definition


def _check(model: str | None, like: str | None, options: Any, folder: str, overwrite: bool) -> None:
    """Refuse flags that do not go together, and an unusable folder, before any training."""
    if not like and (model is None or "vocab_size" not in options):
        raise click.UsageError("Give --model and --vocab-size, or --like.")
    if not like and "extend" in options:
        raise click.UsageError("--extend needs --like.")
    if not folder or "://" in folder:
        raise ArrowtokError(f"A tokenizer is saved in a local folder, not at {folder!r}.")
    output = Path(folder)
    if output.exists() and not (output.is_dir() and (overwrite or not any(output.iterdir()))):
        raise ArrowtokError(
            f"{output} is not an empty folder. Choose another, or pass --overwrite."
        )
