"""What a job makes sure of before it calls its output finished."""

import posixpath
import re
import warnings
from collections.abc import Sequence

from arrowtok.errors import ArrowtokError, ArrowtokWarning
from arrowtok.io.store.drafts import File
from arrowtok.io.writers.base import SUBFOLDERS
from arrowtok.jobs.plan import Plan
from arrowtok.jobs.records import BAD_ROWS, Record, are_whole, summed
from arrowtok.jobs.tasks.base import Job
from arrowtok.steps.chain.measure import Measure
from arrowtok.steps.chain.skipping import too_many_bad_rows
from arrowtok.steps.context import total_reported
from arrowtok.steps.identity import step_title
from arrowtok.steps.protocol import holds_rows


def require_files(job: Job, files: Sequence[File]) -> None:
    sizes = job.folder.sizes()
    for file in files:
        if not are_whole([file], sizes):
            raise ArrowtokError(
                f"{file.name} was written, but is not in {job.folder} now. All workers "
                "must see the same folder. If they do, run the job again."
            )


def refuse_stray_parts(job: Job, files: Sequence[File]) -> None:
    """A part outlives its record if that is damaged, or if its task, redone, gives no rows."""
    part = re.compile(rf"part-\d+{re.escape(job.plan.writer.suffix)}")
    for name in sorted(job.folder.sizes().keys() - {file.name for file in files}):
        subfolder, base = posixpath.split(name)
        if subfolder in SUBFOLDERS and part.fullmatch(base):
            raise ArrowtokError(
                f"{job.folder} holds {name}, which is not this job's, but would be read "
                "with its parts. Move it away, and run the job again."
            )


def refuse_many_bad_rows(job: Job, records: Sequence[Record]) -> None:
    whole = summed(records)
    if cause := too_many_bad_rows(whole.bad_rows, whole.input_rows, job.plan.reading):
        first = next(each.notes["first_bad_row"] for each in records if each.bad_rows)
        listed = f" All are listed in {BAD_ROWS} in {job.folder}." * job.folder.keeps(BAD_ROWS)
        raise ArrowtokError(
            f"{cause} The first: {first['file']}, line {first['line']}: {first['cause']}{listed}"
        )


def warn_if_unlike(plan: Plan, measured: Measure, records: Sequence[Record]) -> None:
    """Compare the rows that reached each step with those that did while measuring."""
    written, chain = summed(records), plan.chain
    for index, step in enumerate(chain.steps[: chain.last_measured]):
        if holds_rows(step) or not written.has_step_rows:  # Its rows come later.
            return
        if (now := written.steps[index].rows_out) != (before := measured.rows[index + 1]):
            warnings.warn(
                f"The job measured its output first. Then {step_title(index, step)} gave "
                f"{before:,} rows, but now {now:,}: it remembers rows in a place that cannot "
                "be copied, or draws at random without a `context`. Rows may be missing, or "
                "padded or numbered wrongly. Run that step in a job of its own first.",
                ArrowtokWarning,
                stacklevel=2,
            )
            return


def warn_of_short_rows(plan: Plan, whole: Record) -> None:
    """Readers of a file with no index cut it at fixed lengths, which short rows shift."""
    counts, rows = total_reported(whole.steps), whole.lengths.rows
    if plan.writer.marks_rows or counts["capacity"] <= counts["tokens"] + counts["padding"]:
        return
    is_nearly_even = rows.total() - rows[max(rows, default=0)] <= len(plan.splits)
    if not is_nearly_even:  # Else only each file's last row is short.
        warnings.warn(
            f"Some packed rows are short, and the format {plan.options.format} does not "
            "record where rows end, so a reader that cuts the file by their length gets other "
            "rows. Pack with remainder='pad' or strategy='concat'.",
            ArrowtokWarning,
            stacklevel=2,
        )
