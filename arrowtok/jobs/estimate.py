"""What a job would write and how long it would take, from a sample of its input."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from arrowtok.errors import ArrowtokError, RowError
from arrowtok.io.inputs import Source, Unit
from arrowtok.jobs.plan import FirstRows, Plan, first_batches
from arrowtok.jobs.running import Execution, survey

_PLACES = 4
_BYTES_EACH = 16 << 20
_WARM_UP_ROWS = 64


@dataclass(frozen=True, kw_only=True)
class Estimate:
    sampled_share: float
    rows: int
    tokens: int
    output_bytes: int
    seconds: float


def estimate(plan: Plan, workers: int) -> Estimate:
    """The sample runs in this process, and the time supposes that `workers` scale evenly."""
    survey(replace(plan, source=FirstRows(plan.source, _WARM_UP_ROWS)), Execution())
    sample, started = sample_of(plan.source), time.perf_counter()
    report = survey(replace(plan, source=sample), Execution())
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
    return _Sample(source, _PLACES, _BYTES_EACH)


class _Sample(Source):
    """The starts of evenly spaced units. One whose rows are not counted is taken whole."""

    def __init__(self, whole: Source, places: int, size: int) -> None:
        self._whole, self.schema = whole, whole.schema
        if whole.rows is None:  # Whole units may be large, so take fewer.
            largest = max(unit.size for unit in whole.units)
            places = max(places * size // max(largest, size), 1)
        self._chosen = whole.units[:: -(-len(whole.units) // places)]
        self.units = tuple(_start_of(unit, index, size) for index, unit in enumerate(self._chosen))

    def read(self, unit: Unit, columns: Sequence[str] | None = None) -> Iterator[pa.RecordBatch]:
        batches = self._whole.read(self._chosen[unit.index], columns)
        return batches if unit.rows is None else first_batches(batches, unit.rows)

    def locate(self, unit: Unit, error: RowError) -> ArrowtokError:
        return self._whole.locate(self._chosen[unit.index], error)

    def fingerprint(self, *, portable: bool = False) -> dict[str, str]:
        return self._whole.fingerprint(portable=portable)


def _start_of(unit: Unit, index: int, size: int) -> Unit:
    if not unit.rows or unit.size <= size:
        return replace(unit, index=index)
    rows = max(unit.rows * size // unit.size, 1)
    return replace(unit, index=index, rows=rows, size=unit.size * rows // unit.rows)
