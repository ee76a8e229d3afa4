"""`warmup`: compile the kernels ahead of their first use."""

from tempfile import TemporaryFile

import click

from arrowtok.cli import flags, terminal
from arrowtok.errors import ArrowtokError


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
    from arrowtok.jobs.warmup import exercise, exercise_everything
    from arrowtok.kernels.runtime.disk_cache import cache_folder
    from arrowtok.tokenizer import Tokenizer

    folder = cache_folder()
    try:  # Kernels run without a writable cache, so only this check would tell the user.
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise ArrowtokError(
            f"Cannot write to {folder}: {error.strerror}. Set ARROWTOK_CACHE_DIR to another folder."
        ) from None
    for name in names:
        exercise(Tokenizer.from_pretrained(name))
    if not names:
        exercise_everything()
    terminal.say(f"The kernels are in {terminal.printable(str(folder))}")
