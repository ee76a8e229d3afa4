"""`tokenize`, `run` and `stats`: the commands that start a job."""

import copy
from pathlib import Path
from typing import Any

import click

from arrowtok.cli import flags
from arrowtok.cli.flags import Given
from arrowtok.cli.starting import lasting_imports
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
@flags.append
@flags.overwrite
def tokenize(output: Given, execution: Given, append: bool, overwrite: bool, **job: Any) -> None:
    """Tokenize files into a folder of parts.

    INPUT is a file, folder, glob or URL. Defaults are in parentheses.

    Run the same command again to finish an interrupted job.
    """
    with lasting_imports():
        from arrowtok.cli import jobs, planning

    path = output.pop("path")
    plan = planning.plan_from_flags(output=output, **job)
    jobs.write_and_report(plan, path, execution, append=append, overwrite=overwrite)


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
@flags.append
@flags.overwrite
@flags.execution
def run(
    recipe: Path,
    overrides: tuple[str, ...],
    limit: int | None,
    dry_run: bool,
    append: bool,
    overwrite: bool,
    execution: Given,
) -> None:
    """Run the job in a TOML recipe.

    Run the same command again to finish an interrupted job.
    """
    with lasting_imports():
        from arrowtok.cli import jobs, mixing
        from arrowtok.jobs.execution import Execution
        from arrowtok.jobs.recipes.recipe import Recipe
        from arrowtok.jobs.recipes.tokenizers import Trained

    checked = Recipe.read(recipe, overrides)
    Execution(**execution)  # Refuse bad worker flags before any training.
    if checked.sources:
        how = {"dry_run": dry_run, "append": append, "overwrite": overwrite}
        mixing.run_mix(checked, execution, limit=limit, **how)
        return
    plan, tokenizer = checked.plan(limit=limit, train_on_sample=dry_run)
    if dry_run:
        jobs.print_estimate(plan, execution)
        return
    jobs.write_and_report(plan, checked.output, execution, append=append, overwrite=overwrite)
    # Last, so that a job that is refused leaves the tokenizer of the output that is there.
    if isinstance(checked.tokenizer, Trained) and tokenizer is not None:
        save(tokenizer, checked.tokenizer.save_to)


@click.command(cls=flags.Sectioned)
@flags.inputs
@flags.tokenizers
@flags.formatting
@flags.step
@flags.fine_tuning
@flags.packing
@flags.reading
@flags.limit
@flags.group("execution", "Workers", flags.num_proc)
@click.option("--by", metavar="COLUMN", help="Count for each value of this column.")
@flags.as_json
def stats(execution: Given, tokenizer: Given, by: str | None, as_json: bool, **job: Any) -> None:
    """Count tokens and row lengths, and write nothing.

    The percentiles help to choose --max-length. With --by, or with several tokenizers, it prints
    bytes per token instead.
    """
    with lasting_imports():
        from arrowtok.cli import comparing, jobs, planning

    names = dict.fromkeys(tokenizer["name"])
    is_grouped = by is not None or len(names) > 1
    if is_grouped and job["packing"]:
        raise flags.misuse("--pack does not go with --by or with several tokenizers.")
    plans = {
        name: planning.plan_from_flags(
            **copy.deepcopy(job),
            tokenizer=tokenizer | {"name": name},
            output={"format": "arrow"},
            keep_text=False,
            is_grouped=is_grouped,
            by=by,
        )
        for name in names
    }
    if is_grouped:
        reports = {name: jobs.counted(plan, execution) for name, plan in plans.items()}
        comparing.print_groups(reports, by, as_json=as_json)
    else:
        jobs.print_dry_run(plans[next(iter(names))], execution, as_json=as_json)
