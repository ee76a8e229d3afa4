"""`warmup`: compile the kernels ahead of their first use."""

import click

from arrowtok.cli import flags, terminal


@click.command(cls=flags.Sectioned)
@click.option(
    "--tokenizer",
    "names",
    multiple=True,
    metavar="NAME",
    help="Compile just what this tokenizer needs. Repeatable.",
)
@flags.tokenizer_limit
def warmup(names: tuple[str, ...]) -> None:
    """Fill the cache of compiled kernels, as for a container image.

    ARROWTOK_CACHE_DIR says where it is.
    """
    from arrowtok.jobs.warmup import exercise, one_of_each_kind
    from arrowtok.kernels.disk_cache import cache_folder
    from arrowtok.tokenizer import Tokenizer

    for tokenizer in map(Tokenizer.from_pretrained, names) if names else one_of_each_kind():
        exercise(tokenizer)
    terminal.say(f"The kernels are in {terminal.printable(str(cache_folder()))}")
