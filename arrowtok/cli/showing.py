"""`show`: one text's tokens."""

from itertools import cycle

import click

from arrowtok.cli import flags, terminal

_COLOURS = ("cyan", "yellow", "green", "magenta")


@click.command(cls=flags.Sectioned)
@click.argument("text")
@flags.tokenizer
@click.option(
    "--add-special-tokens/--no-add-special-tokens", default=True, help="Apply the template (yes)."
)
def show(text: str, tokenizer: flags.Given, add_special_tokens: bool) -> None:
    """Print the tokens of TEXT in colour, with their ids."""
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
