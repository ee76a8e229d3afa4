"""Running a planned job, and saying what it did."""

import time

from arrowtok import resources
from arrowtok.cli import reports, terminal
from arrowtok.cli.flags import Given
from arrowtok.cli.progress import shown_progress
from arrowtok.io.store.folder import OutputFolder
from arrowtok.jobs.dry_run import dry_run, estimate
from arrowtok.jobs.execution import Execution
from arrowtok.jobs.losses import warn_of_loss
from arrowtok.jobs.plan import Plan
from arrowtok.jobs.report import Report
from arrowtok.jobs.running import write
from arrowtok.jobs.scheduling import Watcher


def write_and_report(
    plan: Plan, path: str, given: Given, *, append: bool, overwrite: bool
) -> Report:
    """Run a job with a progress bar, and print its counts. `given` holds the worker flags."""
    _warn_of_lost_columns(plan)
    started, losses = time.monotonic(), list[str]()
    try:
        with shown_progress() as watcher:
            execution = _execution(plan, given, watcher)
            report = write(
                plan,
                OutputFolder(path),
                execution,
                append=append,
                overwrite=overwrite,
                warn=losses.append,
            )
    except KeyboardInterrupt as interrupt:
        again = "again without --overwrite" if overwrite else "again"
        interrupt.add_note(f"Run the command {again} to go on from here.")
        raise
    took = terminal.duration(time.monotonic() - started)
    if report.finished:
        terminal.heading(f"Finished {path} in {took}")
    else:
        terminal.heading(f"Wrote this shard in {took}. After the last, run again without --shard")
    reports.print_counts(report, with_size=True)
    _warn_of(losses)
    return report


def print_dry_run(plan: Plan, given: Given, *, as_json: bool) -> None:
    """Run a job without writing, and print its counts and row lengths."""
    losses: list[str] = []
    with shown_progress() as watcher:
        report = dry_run(plan, _execution(plan, given, watcher), warn=losses.append)
    if as_json:
        terminal.say_json(reports.as_json(report, without=("finished", "output_bytes", "files")))
    else:
        terminal.heading("Counts")
        reports.print_counts(report, with_size=False)
        reports.print_lengths(report)
    _warn_of(losses)


def counted(plan: Plan, given: Given) -> Report:
    """Run a job without writing."""
    with shown_progress() as watcher:
        return dry_run(plan, _execution(plan, given, watcher), warn=lambda _: None)


def print_estimate(plan: Plan, given: Given) -> None:
    """Run a job on a sample, and print what the whole would take."""
    workers, losses = Execution(**given).num_proc or resources.core_count(), list[str]()
    guess = estimate(plan, workers, warn=losses.append)
    terminal.heading(f"Estimated from {guess.sampled_share:.1%} of the input; nothing was written")
    terminal.facts(
        ("Rows", f"{guess.rows:,}"),
        ("Tokens", f"{guess.tokens:,}"),
        ("Output", terminal.size(guess.output_bytes)),
        ("Time", terminal.duration(guess.seconds)),
    )
    _warn_of(losses)


def _warn_of(losses: list[str]) -> None:
    """Give the warning that was held back, so that it is the last thing on the screen."""
    for message in losses:
        warn_of_loss(message)


def _warn_of_lost_columns(plan: Plan) -> None:
    """Warn if the steps make columns that a flat format cannot hold."""
    if plan.writer.is_flat and plan.chain.schema is not None:
        made_anyway = ("input_ids", "attention_mask", "token_type_ids", "seq_lengths")
        if lost := [name for name in plan.chain.schema.names if name not in made_anyway]:
            message = f"{plan.options.format} holds only ids, so it leaves out {', '.join(lost)}."
            terminal.complain("warning", message)


def _execution(plan: Plan, given: Given, watcher: Watcher) -> Execution:
    """The worker flags as an `Execution`. Unlike `run`, the command uses every core by default."""
    if given.get("engine", "local") == "local":
        given = {"num_proc": min(resources.core_count(), len(plan.source.units)), **given}
    return Execution(**given, progress=watcher)
