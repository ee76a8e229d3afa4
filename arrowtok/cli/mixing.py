"""Running a recipe that has several sources."""

from arrowtok.cli import jobs, terminal
from arrowtok.cli.flags import Given
from arrowtok.io.store.folder import OutputFolder
from arrowtok.jobs.manifest import Manifest
from arrowtok.jobs.output import OtherJob
from arrowtok.jobs.plan import Plan
from arrowtok.jobs.recipes.recipe import Recipe
from arrowtok.streaming.indexed.dataset import TokenDataset


def run_mix(
    recipe: Recipe, given: Given, *, limit: int | None, dry_run: bool, append: bool, overwrite: bool
) -> None:
    """Tokenize what is missing of each source, and write their mix.

    `overwrite` and `append` spare every source that is as the recipe says.
    """
    assert recipe.mix is not None
    tokenizer, is_finished = recipe.load_tokenizer(), True
    for source, plan in recipe.source_plans(tokenizer, limit):
        terminal.heading(f"Source {source.name}")
        if dry_run:
            jobs.print_estimate(plan, given)
            continue
        folder = recipe.mix.folder_of(source)
        try:
            report = jobs.write_and_report(plan, folder, given, append=append, overwrite=False)
        except OtherJob:
            if not overwrite:
                raise
            report = jobs.write_and_report(plan, folder, given, append=False, overwrite=True)
        is_finished &= report.finished
    if dry_run or not is_finished:
        return
    data = recipe.mix.mixed(recipe.sources, recipe.options.seed)
    _print_shares(data)
    plan = recipe.plan_with(tokenizer, limit, data)
    try:
        jobs.write_and_report(plan, recipe.output, given, append=False, overwrite=overwrite)
    except OtherJob as error:
        if not (append and _differs_only_in_rows(recipe.output, plan)):
            raise OtherJob(f"{error} That tokenizes no unchanged source again.") from None
        # New rows change the whole mix, since every stretch of it must hold the shares.
        jobs.write_and_report(plan, recipe.output, given, append=False, overwrite=True)


def _differs_only_in_rows(output: str, plan: Plan) -> bool:
    """Whether the folder was written from a dataset too, and with the plan's settings."""
    old = Manifest.read(OutputFolder(output))
    is_of_dataset = old.inputs.keys() == plan.source.fingerprint().keys()
    return is_of_dataset and not old.changes_to(old.inputs, plan.settings_beside(old.settings))


def _print_shares(data: TokenDataset) -> None:
    terminal.heading("Mix")
    lines = (
        (name, f"{each.tokens:,}", f"{each.tokens / data.tokens:.1%}", f"{each.epochs:.2f}")
        for name, each in data.sources.items()
    )
    terminal.table(("Source", "Tokens", "Share", "Epochs"), *lines)
