"""`inspect`: what a job's folder holds."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import compress
from typing import TYPE_CHECKING, Any

import click

from arrowtok.cli import flags, terminal
from arrowtok.cli.starting import lasting_imports
from arrowtok.errors import ArrowtokError, RowError

if TYPE_CHECKING:
    from arrowtok.jobs.inspection import Inspection

_SHOWN_CHARACTERS = 200
# A step's settings that are not shown, since they only serve to tell one job from another.
_FINGERPRINTS = ("tokenizer", "source", "behaviour")


@click.command(cls=flags.Sectioned)
@click.argument("folder", metavar="DIR")
@click.option("--check", is_flag=True, help="Verify every checksum and the row totals.")
@click.option(
    "--rows", type=click.IntRange(0), default=3, metavar="N", help="How many rows to decode (3)."
)
@click.option(
    "--row", type=click.IntRange(0), metavar="N", help="Show only this row, and what is trained."
)
@flags.as_json
def inspect(folder: str, check: bool, rows: int, row: int | None, as_json: bool) -> int:
    """Show the settings, counts and first rows of a job's output."""
    with lasting_imports():
        from arrowtok.cli import reports
        from arrowtok.jobs.inspection import Inspection

    if check and row is not None:
        raise flags.misuse("--check does not go with --row.")
    inspection = Inspection(folder)
    if row is not None:
        _print_row(inspection, row, as_json)
        return 0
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


def _print_row(inspection: "Inspection", number: int, as_json: bool) -> None:
    from arrowtok.cli import rows

    row, steps = inspection.row(number), inspection.manifest.settings["steps"]
    if (tokenizer := inspection.tokenizer()) is None:
        raise ArrowtokError("The job had no tokenizer, so its rows cannot be decoded.")
    sections = rows.sections_of(row, tokenizer, steps)
    if as_json:
        terminal.say_json({"row": number, "sections": [asdict(each) for each in sections]})
    else:
        rows.print_row(f"Row {number}", sections)


def _print(inspection: "Inspection", texts: list[str | None], problems: list[str] | None) -> None:
    from arrowtok.cli import reports

    manifest, report = inspection.manifest, inspection.report
    if not report.finished:
        done = f"{inspection.units_done:,} of {manifest.units:,} work units are done"
        terminal.complain("unfinished", f"{done}. Run the job again to finish it.")
    terminal.heading("Settings")
    first, *others = list(manifest.inputs) or ["none"]
    lines = [("inputs", f"{first} and {len(others):,} more" if others else first)]
    if (tokenizer := inspection.tokenizer()) is not None:
        lines.append(("tokenizer", f"{type(tokenizer.model).__name__}, {len(tokenizer):,} tokens"))
    terminal.facts(*lines, *_settings(manifest.settings))
    terminal.heading("Counts")
    reports.print_counts(report, with_size=True)
    reports.print_lengths(report)
    if texts:
        terminal.heading("First rows, decoded (--row N shows what is trained)")
        terminal.facts(*((str(number), _shortened(text)) for number, text in enumerate(texts)))
    if manifest.loss:
        terminal.complain("warning", manifest.loss)
    if problems is not None:
        terminal.heading("Check")
        sound = f"No problem found in {terminal.counted(len(manifest.files), 'file')}."
        for problem in problems or [sound]:
            terminal.say(f"  {terminal.printable(problem)}")


def _settings(settings: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """The manifest's settings as names and values to print, without the empty ones."""
    for name, value in settings.items():
        if name == "steps":
            yield from ((f"steps.{number}", _step(step)) for number, step in enumerate(value))
        elif isinstance(value, dict) and value:
            yield name, _options(value)
        elif value:
            yield name, ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def _step(step: dict[str, Any]) -> str:
    if step["type"] == "function":
        return str(step["name"])
    shown = {name: value for name, value in step.items() if name not in ("type", *_FINGERPRINTS)}
    return f"{step['type']}({_options(shown)})"


def _options(options: dict[str, Any]) -> str:
    return ", ".join(f"{name}={_shortened(repr(value))}" for name, value in options.items())


def _decoded(inspection: "Inspection", rows: int) -> list[str | None]:
    """The text of the first rows, without padding. Empty if there are no ids or no tokenizer."""
    import pyarrow as pa

    try:
        head = inspection.head(rows)
    except (OSError, pa.ArrowException) as error:
        raise ArrowtokError(f"The first rows cannot be read ({error}). Try --check.") from None
    names = [] if head is None else head.schema.names
    name = next((each for each in names if each.endswith("input_ids")), None)
    if head is None or name is None or (tokenizer := inspection.tokenizer()) is None:
        return []
    ids = head[name].to_pylist()
    if (mask := name.replace("input_ids", "attention_mask")) in names:
        masked = zip(ids, head[mask].to_pylist(), strict=True)
        ids = [row and list(compress(row, kept)) for row, kept in masked]
    elif "seq_lengths" in names:
        packed = zip(ids, head["seq_lengths"].to_pylist(), strict=True)
        ids = [row[: sum(lengths)] for row, lengths in packed]
    try:
        return list(tokenizer.decode_batch(ids).to_pylist())
    except RowError as error:  # A step of the user's may have changed the ids.
        terminal.complain("warning", f"The first rows cannot be decoded: {error}")
        return []


def _shortened(text: str | None) -> str:
    if text is None:
        return "(null)"
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}..."
