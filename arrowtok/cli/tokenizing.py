"""`tokenize`, `run` and `stats`: the commands that start a job."""

from pathlib import Path
from typing import Any

import click

from arrowtok.cli import flags
from arrowtok.cli.flags import Given
from arrowtok.cli.training import save


@click.command(cls=flags.Sectioned)
@flags.inputs
@flags.tokenizer_with_roles
@flags.output
@flags.formatting
@flags.step
@flags.fine_tuning
@flags.packing
@flags.reading
@flags.execution
@click.option("--keep-text", is_flag=True, help="Keep the columns that are tokenized.")
@flags.limit
@flags.overwrite
def tokenize(output: Given, execution: Given, overwrite: bool, **job: Any) -> None:
    """Tokenize files into a folder of parts.

    INPUT is a file, folder, glob or URL. Defaults are in parentheses.

    Run the same command again to finish an interrupted job.
    """
    from arrowtok.cli import jobs, planning

    path = output.pop("path")
    plan = planning.plan_from_flags(output=output, **job)
    jobs.write_and_report(plan, path, execution, overwrite)


@click.command(cls=flags.Sectioned)
@click.argument("recipe", type=click.Path(path_type=Path))
@click.option(
    "--set",
    "overrides",
    multiple=True,
    metavar="KEY=VALUE",
    help="Override a key, such as steps.0.max_length=64. Repeatable.",
)
@flags.limit
@click.option("--dry-run", is_flag=True, help="Estimate from a sample, and write nothing.")
@flags.overwrite
@flags.execution
def run(
    recipe: Path,
    overrides: tuple[str, ...],
    limit: int | None,
    dry_run: bool,
    overwrite: bool,
    execution: Given,
) -> None:
    """Run the job in a TOML recipe.

    Run the same command again to finish an interrupted job.
    """
    from arrowtok.cli import jobs
    from arrowtok.jobs.recipes.recipe import Recipe
    from arrowtok.jobs.recipes.tokenizers import Trained
    from arrowtok.jobs.running import Execution

    checked = Recipe.read(recipe, overrides)
    Execution(**execution)  # Refuse bad worker flags before any training.
    plan, tokenizer = checked.plan(limit=limit, train_on_sample=dry_run)
    if dry_run:
        jobs.print_estimate(plan, execution)
        return
    jobs.write_and_report(plan, checked.output, execution, overwrite)
    # Last, so that a job that is refused leaves the tokenizer of the output that is there.
    if isinstance(checked.tokenizer, Trained) and tokenizer is not None:
        save(tokenizer, checked.tokenizer.save_to)


@click.command(cls=flags.Sectioned)
@flags.inputs
@flags.tokenizer_with_roles
@flags.formatting
@flags.step
@flags.fine_tuning
@flags.packing
@flags.reading
@flags.limit
@flags.group("execution", "Workers", flags.num_proc)
@flags.as_json
def stats(execution: Given, as_json: bool, **job: Any) -> None:
    """Count tokens and row lengths, and write nothing.

    The percentiles help to choose --max-length.
    """
    from arrowtok.cli import jobs, planning

    plan = planning.plan_from_flags(output={"format": "arrow"}, keep_text=False, **job)
    jobs.print_dry_run(plan, execution, as_json=as_json)
