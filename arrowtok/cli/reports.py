"""A job's report, for people and for scripts."""

from collections import Counter
from collections.abc import Collection
from dataclasses import asdict
from typing import Any

from arrowtok.cli import terminal
from arrowtok.jobs.histogram import histogram_to_json
from arrowtok.jobs.report import COUNTS, Report, StepReport

_PERCENTILES = (50, 90, 95, 99)
_BAR_WIDTH = 40


def print_counts(report: Report, *, with_size: bool) -> None:
    """Print the report's totals, without the rare ones that are zero, and then each step's."""

    def share(part: int, whole: int) -> str:
        return f"{part:,} ({part / max(whole, 1):.2%})"

    lines = [
        ("Rows read", f"{report.input_rows:,}"),
        ("Rows out", f"{report.rows:,}"),
        ("Tokens", f"{report.tokens:,}"),
        ("Rows truncated", share(report.truncated_rows, report.input_rows)),
        ("Padding", share(report.padding, report.tokens + report.padding)),
        ("Unknown tokens", share(report.unknown_tokens, report.tokens + report.dropped_tokens)),
        ("Null rows", f"{report.null_rows:,}"),
    ]
    if report.bad_rows:
        lines.append(
            ("Bad rows skipped", share(report.bad_rows, report.bad_rows + report.input_rows))
        )
    if report.duplicate_rows:
        lines.append(("Duplicates removed", share(report.duplicate_rows, report.input_rows)))
    if report.validation_rows:
        lines.append(("Validation rows", f"{report.validation_rows:,}"))
    if report.truncated_targets:
        lines.append(("Targets truncated", share(report.truncated_targets, report.input_rows)))
    if report.truncated_tokens:
        lines.append(("Tokens truncated", f"about {report.truncated_tokens:,}"))
    if report.untrained_rows:
        lines.append(("Rows with no trained token", f"{report.untrained_rows:,}"))
    if report.incomplete_rows:
        lines.append(("Incomplete rows", share(report.incomplete_rows, report.input_rows)))
    if report.dropped_rows:
        lines.append(("Rows dropped", share(report.dropped_rows, report.input_rows)))
    if report.fill_rate is not None:
        lines.append(("Fill rate", f"{report.fill_rate:.2%}"))
    if report.fill_rate is not None or report.dropped_tokens:
        lines.append(("Tokens dropped", f"{report.dropped_tokens:,}"))
    if with_size:
        lines.append(("Output", terminal.size(report.output_bytes)))
    terminal.facts(*lines)
    if report.steps:
        terminal.heading("Steps")
        terminal.facts(*(_step_line(number, step) for number, step in enumerate(report.steps, 1)))


def _step_line(number: int, step: StepReport) -> tuple[str, str]:
    counters = "".join(f", {name}: {count:,}" for name, count in step.counters.items())
    return f"{number}. {step.name}", f"{step.rows_in:,} rows in, {step.rows_out:,} out{counters}"


def print_lengths(report: Report) -> None:
    """Print the percentiles of the row lengths, and a histogram by powers of two."""
    lengths = report.lengths
    if not lengths.rows:
        return
    terminal.heading("Tokens in a row, without padding")
    marks = [(f"{percent}% within", f"{lengths.percentile(percent):,}") for percent in _PERCENTILES]
    terminal.facts(*marks, ("Longest", f"{lengths.longest:,}"))
    doublings: Counter[int] = Counter()
    for length, rows in lengths.rows.items():
        doublings[max(length - 1, 0).bit_length()] += rows
    terminal.say()
    most, bars = max(doublings.values()), []
    for bits in range(min(doublings), max(doublings) + 1):
        width = -(-_BAR_WIDTH * doublings[bits] // most)  # Rounded up, so that any row shows.
        bars.append((f"up to {2**bits:,}", f"{'#' * width} {doublings[bits]:,}"))
    terminal.facts(*bars)


def as_json(report: Report, *, without: Collection[str] = ()) -> dict[str, Any]:
    percentiles = {str(percent): report.lengths.percentile(percent) for percent in _PERCENTILES}
    everything = {
        "finished": report.finished,
        **{name: getattr(report, name) for name in COUNTS},
        "padding_share": report.padding_share,
        "fill_rate": report.fill_rate,
        "lengths": {"percentiles": percentiles, **histogram_to_json(report.lengths)},
        "steps": [asdict(step) for step in report.steps],
        "counters": report.counters,
        "files": list(report.files),
    }
    return {name: value for name, value in everything.items() if name not in without}
