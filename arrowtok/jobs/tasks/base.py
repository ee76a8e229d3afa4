"""What every task is given, and how it commits what it has done."""

import base64
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from arrowtok.core.caching import cached_property
from arrowtok.engine.layout.options import EncodeOptions
from arrowtok.errors import ArrowtokError, LaterRowError
from arrowtok.io.store.drafts import Drafts, File
from arrowtok.io.store.folder import OutputFolder
from arrowtok.jobs.plan import Plan
from arrowtok.jobs.records import Record, commit
from arrowtok.steps.chain.measure import Measure
from arrowtok.steps.variables import ChangeWatch, StandIns

# The suffixes of scratch files: the rows that steps held back, and those dealt for a shuffle.
HELD, DEALT = ".held", ".dealt"


class Job:
    """What all tasks share. Each worker process has a copy."""

    def __init__(self, plan: Plan, folder: OutputFolder) -> None:
        self.plan, self.folder = plan, folder

    def __reduce__(self) -> tuple[Any, ...]:
        return Job, (self.plan, self.folder)

    @cached_property
    def stand_ins(self) -> StandIns:
        return StandIns(self.plan.chain.steps[: self.plan.chain.last_measured + 1])

    @cached_property
    def watch(self) -> ChangeWatch:
        return ChangeWatch(self.plan.chain.steps)

    def warm_up(self) -> None:
        """Load the tokenizers' kernels and build their tables, for workers to inherit.

        No step is run, since it might remember the rows.
        """
        pa.array([])  # Arrow's first conversion imports pandas, which workers then share.
        plain = EncodeOptions(padding=False, truncation=False)
        for snapshot in self.plan.step_tokenizers:
            with suppress(ArrowtokError):  # A vocabulary may lack these words.
                snapshot.encoder.encode(["A few words, to warm up."], None, plain)


@dataclass(frozen=True)
class Assignment:
    """What one task is to do."""

    name: str
    # A digest of all that the task's result depends on.
    basis: str
    # The number of its work unit or its bucket, and how many such tasks there are.
    index: int = 0
    count: int = 1
    # The row of its file at which the unit starts, where a step needs that.
    file_row: int | None = None
    whole: Measure = field(default_factory=Measure)
    # For each split and each step, how many rows come before this task's.
    first_rows: Sequence[Sequence[int]] = ((), ())
    # Whether other copies of the steps are given other rows.
    is_one_of_several: bool = False
    # Whether a unit had late fields, so that its rows may have wider types than the plan says.
    is_widened: bool = False
    # What earlier tasks left for this one: files, a schema as `schema_note`, a record to amend.
    files: Sequence[File] = ()
    schema: str | None = None
    record: Record | None = None

    def files_of(self, split: str) -> list[File]:
        return [file for file in self.files if file.split == split]


@contextmanager
def recording(job: Job, task: Assignment) -> Iterator[tuple[Drafts, Record]]:
    """A task's files and its record, which are committed unless it fails."""
    with Drafts(job.folder) as drafts:
        yield drafts, (record := Record(drafts.files))
        commit(drafts, task.name, task.basis, record)


@contextmanager
def naming_unit(task: Assignment) -> Iterator[None]:
    try:
        yield
    except LaterRowError as error:
        raise ArrowtokError(f"work unit {task.index}, {error}") from None


def schema_note(schema: pa.Schema) -> str:
    return base64.b64encode(schema.serialize()).decode()


def schema_from_note(note: str) -> pa.Schema:
    return pa.ipc.read_schema(pa.py_buffer(base64.b64decode(note)))
