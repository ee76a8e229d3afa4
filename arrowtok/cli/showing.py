"""`show`: one text's tokens, or what the steps make of one row of an input."""

from collections import deque
from itertools import cycle
from typing import Any

import click

from arrowtok.cli import flags, terminal
from arrowtok.cli.flags import Given
from arrowtok.errors import ArrowtokError

_COLOURS = ("cyan", "yellow", "green", "magenta")


@click.command(cls=flags.Sectioned)
@click.argument("text", required=False)
@click.option("--input", "path", metavar="INPUT", help="Show a row of this file, folder or glob.")
@click.option("--row", type=click.IntRange(0), metavar="N", help="Which row of the input (0).")
@flags.tokenizer_with_roles
@flags.formatting
@flags.step
@flags.fine_tuning
@flags.reading
def show(text: str | None, path: str | None, row: int | None, tokenizer: Given, **job: Any) -> None:
    """Print the tokens of TEXT, or what is trained in a row.

    With --input, it takes the flags with which `tokenize` reads and tokenizes.
    """
    if (text is None) == (path is None):
        raise flags.misuse("Give either TEXT or --input.")
    if path is not None:
        _show_row(path, row or 0, tokenizer=tokenizer, **job)
        return
    add_special_tokens = job["step"].pop("add_special_tokens", True)
    if unused := ["row"] * (row is not None) + [name for group in job.values() for name in group]:
        raise flags.misuse(f"{flags.spelling(unused[0])} needs --input.")
    _show_text(str(text), tokenizer, add_special_tokens)


def _show_text(text: str, tokenizer: Given, add_special_tokens: bool) -> None:
    from arrowtok.cli.tokens import readable
    from arrowtok.jobs.recipes.tokenizers import Named
    from arrowtok.tokenizer import definition_of

    loaded = Named(**tokenizer).load()
    encoded = loaded.encode_batch(
        [text], add_special_tokens=add_special_tokens, padding=False, truncation=False
    )
    ids = encoded["input_ids"][0].as_py()
    cells = (
        click.style(token, fg="black", bg=colour) + click.style(f" {id}", dim=True)
        for token, id, colour in zip(readable(definition_of(loaded), ids), ids, cycle(_COLOURS))
    )
    terminal.say("  ".join(cells))
    terminal.say(terminal.counted(len(ids), "token"))


def _show_row(path: str, number: int, **job: Any) -> None:
    """Take only that row through the steps, so that a fault in another cannot hide it."""
    from arrowtok.cli import planning, rows
    from arrowtok.steps.context import total_reported
    from arrowtok.tokenizer import tokenizer_from

    plan = planning.plan_from_flags(
        inputs=(path,),
        packing={},
        output={"format": "arrow"},
        limit=number + 1,
        keep_text=False,
        **job,
    )
    source, chain, one = plan.source, plan.chain, plan.chain.start()
    if (count := source.rows or 0) <= number:
        raise ArrowtokError(f"There is no row {number}: {path} has {count:,}, counted from 0.")
    [last] = deque(chain.read(source, source.units[-1]), maxlen=1)
    written = [
        row
        for batch in one.feed_input(last.slice(len(last.batch) - 1))
        for row in batch.select(
            [n for n in batch.schema.names if n in chain.columns_written]
        ).to_pylist()
    ]
    tokenizer = tokenizer_from(plan.tokenizers[0].definition)
    for window, row in enumerate(written):
        title = f"Row {number}, window {window}" if len(written) > 1 else f"Row {number}"
        rows.print_row(title, rows.sections_of(row, tokenizer, plan.description.steps))
    if not written:
        terminal.say(f"Row {number} is dropped.")
    elif cut := total_reported(one.counts)["truncated_tokens"]:
        terminal.say(f"Truncation cut off about {terminal.counted(cut, 'token')}.")
