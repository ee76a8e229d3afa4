"""`verify`: our ids beside the reference library's, on the user's own rows."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import click

from arrowtok.cli import flags, terminal
from arrowtok.errors import ArrowtokError

if TYPE_CHECKING:
    from arrowtok.integrations.references import Reference
    from arrowtok.integrations.verification import Comparison, Difference
    from arrowtok.jobs.recipes.tokenizers import Named
    from arrowtok.tokenizer import Tokenizer

_CONTEXT_TOKENS = 5


@click.command(cls=flags.Sectioned)
@flags.inputs
@flags.tokenizer
@flags.column
@click.option(
    "--rows", type=click.IntRange(1), default=2000, metavar="N", help="How many to compare (2000)."
)
@flags.reading
def verify(
    inputs: tuple[str, ...], tokenizer: flags.Given, column: str, rows: int, reading: flags.Given
) -> int:
    """Compare ids with the reference library's, on a sample of rows.

    That is tokenizers, sentencepiece or tiktoken, which the verify extra installs. A note says
    whether transformers' AutoTokenizer gives other ids.
    """
    from arrowtok.integrations.references import reference_for
    from arrowtok.integrations.verification import compare
    from arrowtok.io.inputs import ReadOptions, open_source
    from arrowtok.jobs.recipes.tokenizers import Named

    source = open_source(list(inputs), ReadOptions(**reading), text_columns=[column])
    named = Named(**tokenizer)
    ours = named.load()
    reference = reference_for(named, ours)
    compare_with = partial(compare, source, column, rows, ours)
    found = compare_with(reference)
    if found.first is None:
        counts = f"{terminal.counted(found.rows, 'row')}, {terminal.counted(found.tokens, 'token')}"
        terminal.say(f"No difference from {reference.name}: {counts}.")
    else:
        terminal.heading(f"{found.first.place} differs from {reference.name}.")
        _print(found.first, ours, "Reference")
    _note_auto_tokenizer(named, ours, compare_with)
    return 1 if found.differing else 0


def _note_auto_tokenizer(
    named: "Named", ours: "Tokenizer", compare_with: Callable[["Reference"], "Comparison"]
) -> None:
    """Say whether AutoTokenizer agrees. It may rebuild the pipeline, so it is not a reference."""
    from arrowtok.integrations.references import auto_tokenizer_for

    try:
        auto = auto_tokenizer_for(named)
        found = compare_with(auto)
    except ArrowtokError as error:
        terminal.say(terminal.printable(f"Not compared with AutoTokenizer. {error}"))
        return
    if found.first is None:
        terminal.say(f"{auto.name} gives the same ids.")
        return
    share = f"{found.differing:,} of {terminal.counted(found.rows, 'row')}"
    terminal.heading(f"Note: {auto.name} gives other ids in {share}, first {found.first.place}.")
    _print(found.first, ours, "AutoTokenizer")


def _print(difference: "Difference", tokenizer: "Tokenizer", other: str) -> None:
    from arrowtok.cli.tokens import readable
    from arrowtok.tokenizer import definition_of

    first = max(difference.token - _CONTEXT_TOKENS, 0)

    def near(ids: list[int]) -> str:
        shown = ids[first : difference.token + _CONTEXT_TOKENS]
        return "  ".join(map("{} {}".format, readable(definition_of(tokenizer), shown), shown))

    terminal.facts(
        ("Text", difference.text[:200]),
        ("From token", first),
        ("arrowtok", near(difference.ours)),
        (other, near(difference.theirs)),
    )
