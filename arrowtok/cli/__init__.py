"""The `arrowtok` command. Commands import what they need when they run, so that help is quick."""

import sys
import warnings
from collections.abc import Sequence
from functools import cache

import click

from arrowtok import __version__
from arrowtok.cli import inspecting, showing, tokenizing, training, verifying, warming
from arrowtok.cli.hints import with_hints
from arrowtok.cli.terminal import complain
from arrowtok.errors import ArrowtokError

_INTERRUPTED = 130


@click.group(
    commands=[
        tokenizing.tokenize,
        tokenizing.run,
        tokenizing.stats,
        inspecting.inspect,
        training.train,
        verifying.verify,
        showing.show,
        warming.warmup,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="arrowtok")
def arrowtok() -> None:
    """Turn text columns into token columns."""


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    # Python's own record of what it has shown is reset by any library that touches the filters.
    warn_once = cache(lambda message: complain("warning", _explained(message, arguments)))
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: warn_once(str(message))
        sys.exit(_exit_status(arguments))


def _explained(message: str, arguments: Sequence[str]) -> str:
    return with_hints(message, arrowtok.commands.get(arguments[0]) if arguments else None)


def _exit_status(arguments: Sequence[str]) -> int:
    if not arguments:  # The versions of click differ in where this goes, and in its status.
        context = arrowtok.make_context("arrowtok", [], resilient_parsing=True)
        click.echo(context.get_help(), err=True)
        return click.UsageError.exit_code
    try:
        return arrowtok.main(arguments, prog_name="arrowtok", standalone_mode=False) or 0
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "arrowtok"
        complain("error", f"{error.format_message()} See `{command} --help`.")
        return error.exit_code
    except (ArrowtokError, OSError) as error:
        complain("error", _explained(str(error), arguments))
        return 1
    except click.Abort as abort:
        complain("interrupted", " ".join(getattr(abort.__context__, "__notes__", ["Stopped."])))
        return _INTERRUPTED
