"""`tokenize`, `run` and `stats`: the commands that start a job."""

from pathlib import Path
from typing import Any

import click

from arrowtok.cli import flags

Given = dict[str, Any]


@click.command()
@flags.inputs
@flags.tokenizer
@flags.output
@click.option("--keep-text", is_flag=True, help="Keep the columns that are tokenized.")
@flags.step
@flags.packing
@flags.reading
@flags.limit
@flags.overwrite
@flags.execution
def tokenize(output: Given, execution: Given, overwrite: bool, **job: Any) -> None:
    """Tokenize files into a folder of parts.

    INPUT is a file, folder, glob or URL. Run the same command again to finish an interrupted job.
    """
    from arrowtok.cli import jobs

    path = output.pop("path")
    jobs.write_and_report(jobs.plan_from_flags(output=output, **job), path, execution, overwrite)


@click.command()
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

    limits = [] if limit is None else [f"output.limit={limit}"]
    checked = Recipe.read(recipe, [*overrides, *limits])
    plan, tokenizer = checked.plan()
    if dry_run:
        jobs.print_estimate(plan, execution)
        return
    jobs.write_and_report(plan, checked.output, execution, overwrite)
    # Last, so that a job that is refused leaves the tokenizer of the output that is there.
    if isinstance(checked.tokenizer, Trained) and tokenizer is not None:
        tokenizer.save_pretrained(checked.tokenizer.save_to)


@click.command()
@flags.inputs
@flags.tokenizer
@flags.step
@flags.packing
@flags.reading
@flags.limit
@flags.group("execution", flags.num_proc)
@flags.as_json
def stats(execution: Given, as_json: bool, **job: Any) -> None:
    """Count tokens and row lengths without writing, to choose --max-length."""
    from arrowtok.cli import jobs

    plan = jobs.plan_from_flags(output={"format": "arrow"}, keep_text=False, **job)
    jobs.print_survey(plan, execution, as_json=as_json)
