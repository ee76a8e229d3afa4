"""`verify`: our ids beside the reference library's, on the user's own rows."""

from typing import TYPE_CHECKING

import click

from arrowtok.cli import flags, terminal

if TYPE_CHECKING:
    from arrowtok.integrations.verification import Difference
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

    That is tokenizers, sentencepiece or tiktoken, which the verify extra installs.
    """
    from arrowtok.integrations.references import reference_for
    from arrowtok.integrations.verification import compare
    from arrowtok.io.inputs import ReadOptions, open_source
    from arrowtok.jobs.recipes.tokenizers import Named

    source = open_source(list(inputs), ReadOptions(**reading), text_columns=[column])
    named = Named(**tokenizer)
    ours = named.load()
    reference = reference_for(named, ours)
    compared, tokens, difference = compare(source, column, rows, ours, reference)
    if difference is None:
        counts = f"{terminal.counted(compared, 'row')}, {terminal.counted(tokens, 'token')}"
        terminal.say(f"No difference from {reference.name}: {counts}.")
        return 0
    terminal.heading(f"{difference.place} differs from {reference.name}.")
    _print(difference, ours)
    return 1


def _print(difference: "Difference", tokenizer: "Tokenizer") -> None:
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
        ("Reference", near(difference.theirs)),
    )
