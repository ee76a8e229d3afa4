"""`show`: one text's tokens."""

from itertools import cycle
from typing import Any

import click

from arrowtok.cli import flags, terminal

_COLOURS = ("cyan", "yellow", "green", "magenta")


@click.command()
@click.argument("text")
@flags.tokenizer
@click.option("--add-special-tokens/--no-add-special-tokens", default=True, help="The template.")
def show(text: str, tokenizer: dict[str, Any], add_special_tokens: bool) -> None:
    """Print the tokens of TEXT in colour, with their ids."""
    from arrowtok.jobs.recipes.tokenizers import Named

    loaded = Named(**tokenizer).load()
    tokens = loaded.tokenize(text, add_special_tokens=add_special_tokens)
    ids = loaded.encode(text, add_special_tokens=add_special_tokens)
    cells = (
        click.style(terminal.printable(token), fg="black", bg=colour)
        + click.style(f" {id}", dim=True)
        for token, id, colour in zip(tokens, ids, cycle(_COLOURS), strict=False)
    )
    terminal.say("  ".join(cells))
    terminal.say(f"{len(ids):,} tokens")
