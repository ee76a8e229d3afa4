"""`inspect`: what a job's folder holds."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from arrowtok.cli import flags, terminal

if TYPE_CHECKING:
    from arrowtok.jobs.inspection import Inspection

_SHOWN_CHARACTERS = 200


@click.command()
@click.argument("folder", metavar="DIR")
@click.option("--check", is_flag=True, help="Verify every checksum and the row totals.")
@click.option("--rows", type=click.IntRange(0), default=3, help="How many rows to decode (3).")
@flags.as_json
def inspect(folder: str, check: bool, rows: int, as_json: bool) -> int:
    """Show the settings, counts and first rows of a job's output."""
    from arrowtok.cli import reports
    from arrowtok.jobs.inspection import Inspection

    inspection = Inspection(folder)
    problems = inspection.problems() if check else None
    texts = [] if problems else _decoded(inspection, rows)
    if as_json:
        manifest = inspection.manifest
        described = {"settings": manifest.settings, "inputs": list(manifest.inputs)}
        found = {"first_rows": texts, "problems": problems}
        terminal.say_json(described | reports.as_json(inspection.report) | found)
    else:
        _print(inspection, texts, problems)
    return 1 if problems else 0


def _print(inspection: "Inspection", texts: list[str | None], problems: list[str] | None) -> None:
    from arrowtok.cli import reports

    manifest, report = inspection.manifest, inspection.report
    if not report.finished:
        done = f"{inspection.units_done:,} of {manifest.units:,} work units are done"
        terminal.complain("unfinished", f"{done}. Run the job again to finish it.")
    terminal.heading("Settings")
    terminal.facts([("input files", f"{len(manifest.inputs):,}"), *_settings(manifest.settings)])
    terminal.heading("Counts")
    terminal.facts([*reports.counts(report), ("Output", terminal.size(report.output_bytes))])
    reports.print_lengths(report)
    if texts:
        terminal.heading("First rows, decoded")
        terminal.facts((str(number), _shortened(text)) for number, text in enumerate(texts))
    if problems is not None:
        terminal.heading("Check")
        for problem in problems or [f"All {len(manifest.files):,} files match the manifest."]:
            terminal.say(f"  {terminal.printable(problem)}")


def _settings(settings: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for name, value in settings.items():
        if name == "steps":
            yield from ((f"steps.{number}", _options(step)) for number, step in enumerate(value))
        elif value:
            yield name, _options(value) if isinstance(value, dict) else str(value)


def _options(options: dict[str, Any]) -> str:
    chosen = {name: value for name, value in options.items() if value not in (None, "", [])}
    return ", ".join(f"{name}={value!r:.40}" for name, value in chosen.items())


def _decoded(inspection: "Inspection", rows: int) -> list[str | None]:
    head, tokenizer = inspection.head(rows), inspection.tokenizer()
    names = (
        [] if head is None else [name for name in head.schema.names if name.endswith("input_ids")]
    )
    if head is None or tokenizer is None or not names:
        return []
    texts: list[str | None] = tokenizer.decode_batch(head[names[0]]).to_pylist()
    return texts


def _shortened(text: str | None) -> str:
    if text is None:
        return "(null)"
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}..."
