"""Running a job without writing its output: for its report, or for an estimate from a sample."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from tempfile import TemporaryDirectory

from arrowtok.errors import ArrowtokError
from arrowtok.io.inputs import Source, Unit
from arrowtok.io.store.folder import OutputFolder
from arrowtok.jobs.execution import Execution
from arrowtok.jobs.locks import Shard
from arrowtok.jobs.losses import loss_message, warn_of_loss
from arrowtok.jobs.phases import Phases
from arrowtok.jobs.plan import Plan
from arrowtok.jobs.records import HASHES
from arrowtok.jobs.report import Report, totals
from arrowtok.jobs.tasks.base import HELD, Job
from arrowtok.jobs.tasks.duplicates import FIRSTS
from arrowtok.steps.variables import StandIns

# An estimate samples this much from each of so many places.
_PLACES = 4
_BYTES_EACH = 16 << 20
_WARM_UP_ROWS = 64


class DryRunFolder(OutputFolder):
    """A folder that keeps only the files which a later task reads."""

    def keeps(self, name: str) -> bool:
        return name.endswith((HELD, FIRSTS)) or name.startswith(HASHES)


def dry_run(
    plan: Plan,
    execution: Execution,
    *,
    warn: Callable[[str], object] = warn_of_loss,
    subject: str = "The job",
) -> Report:
    """What the job would report and `warn` of, from a pass that throws its rows away.

    `output_bytes` leaves out a flat format's index. A `shard` or a `limit` makes it a sample.
    """
    if execution.engine != "local":
        raise ArrowtokError("A pass that writes nothing runs on this machine, not on Ray.")
    with TemporaryDirectory(prefix="arrowtok-") as scratch:
        job = Job(
            replace(plan, options=replace(plan.options, shuffle=False)), DryRunFolder(scratch)
        )
        with closing(execution.executor(job)) as executor:
            records = Phases(job, "", executor, execution.tell).write(Shard.of(execution.shard))
    if loss := loss_message(plan.chain.steps, records, subject):
        warn(loss)
    files = [file for record in records for file in record.files if file.rows]
    return totals(records, files, plan.step_names, finished=False)


@dataclass(frozen=True, kw_only=True)
class Estimate:
    sampled_share: float
    rows: int
    tokens: int
    output_bytes: int
    seconds: float


def estimate(plan: Plan, workers: int, *, warn: Callable[[str], object] = warn_of_loss) -> Estimate:
    """Scale up a dry run over a sample. The time supposes that `workers` scale evenly."""
    with StandIns(plan.chain.steps).in_place():  # Loading kernels must stay off the clock.
        dry_run(
            replace(plan, source=plan.source.head(_WARM_UP_ROWS)), Execution(), warn=lambda _: None
        )
    sample, started = sample_of(plan.source), time.perf_counter()
    report = dry_run(replace(plan, source=sample), Execution(), warn=warn, subject="The sample")
    seconds = time.perf_counter() - started
    share = sample.size / plan.source.size if sample.size else 1.0
    return Estimate(
        sampled_share=share,
        rows=round(report.rows / share),
        tokens=round(report.tokens / share),
        output_bytes=round(report.output_bytes / share),
        seconds=seconds / share / min(workers, len(plan.source.units)),
    )


def sample_of(source: Source) -> Source:
    """The starts of evenly spaced units. One whose rows are not counted is taken whole."""
    places = _PLACES
    if source.rows is None:  # Whole units may be large, so take fewer.
        largest = max(unit.size for unit in source.units)
        places = max(places * _BYTES_EACH // max(largest, _BYTES_EACH), 1)
    return source.excerpt(map(_start_of, source.units[:: -(-len(source.units) // places)]))


def _start_of(unit: Unit) -> Unit:
    if not unit.rows or unit.size <= _BYTES_EACH:
        return unit
    return unit.start(max(unit.rows * _BYTES_EACH // unit.size, 1))
