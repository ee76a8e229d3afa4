"""From flags to a planned job, and from that to what is printed."""

import time
from typing import Any

from arrowtok import resources
from arrowtok.cli import reports, terminal
from arrowtok.cli.progress import shown_progress
from arrowtok.errors import ArrowtokError
from arrowtok.jobs.estimate import estimate
from arrowtok.jobs.folder import Folder
from arrowtok.jobs.phases import Watcher
from arrowtok.jobs.plan import FLAT_FORMATS, OutputOptions, Plan
from arrowtok.jobs.recipes.tokenizers import Named
from arrowtok.jobs.running import Execution, survey, write
from arrowtok.sources import ReadOptions
from arrowtok.steps.chat import TokenizeChat
from arrowtok.steps.completion import TokenizeCompletion
from arrowtok.steps.pack import Pack
from arrowtok.steps.protocol import Step
from arrowtok.steps.tokenize import Tokenize
from arrowtok.steps.tokenizing import TokenizingStep
from arrowtok.tokenizer import Tokenizer

Given = dict[str, Any]


def plan_from_flags(
    *,
    inputs: tuple[str, ...],
    tokenizer: Given,
    step: Given,
    packing: Given,
    reading: Given,
    output: Given,
    limit: int | None,
    keep_text: bool,
) -> Plan:
    options, read_options = OutputOptions(**output, limit=limit), ReadOptions(**reading)
    if packing and "length" not in packing:
        raise ArrowtokError(f"The packing option {next(iter(packing))} needs --pack.")
    if packing and step.pop("return_position_ids", False):
        packing["return_position_ids"] = True  # They must restart where a packed row does.
    first = _tokenizing_step(Named(**tokenizer).load(), step, flat=options.format in FLAT_FORMATS)
    steps: list[Step] = [first, Pack(**packing)] if packing else [first]
    consumed = set(first._columns_read) - set(first._columns_written)
    return Plan.of(
        list(inputs), steps, options, read_options, () if keep_text else sorted(consumed)
    )


def _tokenizing_step(tokenizer: Tokenizer, given: Given, *, flat: bool) -> TokenizingStep:
    if given.pop("chat", False):
        if "chat_template" in given:
            given["chat_template"] = given["chat_template"].read()
        return TokenizeChat(tokenizer, **given)
    if "prompt_column" in given or "completion_column" in given:
        return TokenizeCompletion(tokenizer, **given)
    return Tokenize(tokenizer, **{"append_eos": flat, **given})


def write_and_report(plan: Plan, path: str, given: Given, overwrite: bool) -> None:
    started = time.monotonic()
    with shown_progress() as watcher:
        report = write(plan, Folder(path), _execution(plan, given, watcher), overwrite=overwrite)
    took = terminal.duration(time.monotonic() - started)
    if report.finished:
        terminal.heading(f"Wrote {path} in {took}")
    else:
        terminal.heading(f"Wrote this shard in {took}. After the last, run again without --shard")
    terminal.facts([*reports.counts(report), ("Output", terminal.size(report.output_bytes))])


def print_survey(plan: Plan, given: Given, *, as_json: bool) -> None:
    with shown_progress() as watcher:
        report = survey(plan, _execution(plan, given, watcher))
    if as_json:
        terminal.say_json(reports.as_json(report, without=("finished", "output_bytes", "files")))
        return
    terminal.heading("Counts")
    terminal.facts(reports.counts(report))
    reports.print_lengths(report)


def print_estimate(plan: Plan, given: Given) -> None:
    guess = estimate(plan, Execution(**given).num_proc or resources.core_count())
    terminal.heading(f"Estimated from {guess.sampled_share:.1%} of the input; nothing was written")
    terminal.facts(
        [
            ("Rows", f"{guess.rows:,}"),
            ("Tokens", f"{guess.tokens:,}"),
            ("Output", terminal.size(guess.output_bytes)),
            ("Time", terminal.duration(guess.seconds)),
        ]
    )


def _execution(plan: Plan, given: Given, watcher: Watcher) -> Execution:
    if given.get("engine") != "ray":
        given = {"num_proc": min(resources.core_count(), len(plan.source.units)), **given}
    return Execution(**given, progress=watcher)
