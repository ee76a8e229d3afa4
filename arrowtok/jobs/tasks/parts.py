"""Where a task's rows go: into parts of the output, or into the buckets of a shuffle."""

import posixpath
from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa

from arrowtok.core.columns.buffers import bounds_from
from arrowtok.core.columns.list_arrays import row_lengths
from arrowtok.io.store.drafts import Drafts
from arrowtok.io.store.folder import SCRATCH
from arrowtok.io.writers.base import FilePart, Part, in_plain_types
from arrowtok.io.writers.flat import IDS
from arrowtok.jobs.plan import Plan
from arrowtok.jobs.records import Record
from arrowtok.jobs.shuffling import RandomUse, bucket_count, dealer
from arrowtok.jobs.tasks.base import DEALT, HELD, schema_note
from arrowtok.jobs.token_counter import TokenCounter
from arrowtok.steps.chain.passes import ChainPass
from arrowtok.steps.chain.states import states_to_bytes


class Parts:
    """Writes rows and counts their tokens. No rows leave no file.

    `open_part` is given a schema and a suffix for the name. Past `most_ids`, another part begins.
    """

    def __init__(
        self, open_part: Callable[[pa.Schema, str], Part], most_ids: int | None = None
    ) -> None:
        self._open_part, self._most_ids = open_part, most_ids
        self._part: Part | None = None
        self.counter = TokenCounter()
        # The parts that are closed, with their rows and tokens; and the ids in the open one.
        self._closed = self._rows = self._tokens = self._ids = 0

    def write(self, batch: pa.RecordBatch) -> None:
        if self._most_ids is None:
            self._append(batch)
            return
        bounds, start = bounds_from(row_lengths(batch[IDS])), 0
        while start < len(batch):
            room = bounds[start] + self._most_ids - self._ids
            stop = int(np.searchsorted(bounds, room, "right")) - 1
            if stop <= start and self._part:
                self.close()
                continue
            stop = max(stop, start + 1)  # A longer row stands alone.
            self._append(batch[start:stop])
            self._ids, start = self._ids + int(bounds[stop] - bounds[start]), stop

    def close(self) -> None:
        if self._part:
            rows, tokens = self.counter.rows, self.counter.tokens
            self._part.close(rows - self._rows, tokens - self._tokens)
            self._part, self._rows, self._tokens, self._ids = None, rows, tokens, 0
            self._closed += 1

    def _append(self, batch: pa.RecordBatch) -> None:
        suffix = f"-{self._closed}" if self._closed else ""
        self._part = self._part or self._open_part(batch.schema, suffix)
        self._part.write(batch)
        self.counter.add(batch)


class SplitOutput:
    """What one task writes for the split at `position`. `index` numbers its files."""

    def __init__(
        self, plan: Plan, index: int, position: int, drafts: Drafts, record: Record
    ) -> None:
        self.split, self._stem = plan.splits[position], plan.stem(index)
        self._plan, self._drafts, self._record = plan, drafts, record
        number = plan.earlier.parts + index
        self._random = RandomUse.DEAL.generator(plan.options.seed, position, number)
        self._parts = Parts(self._open_part, plan.options.max_tokens_per_file)
        self._dealt, self._documents = Parts(self._open_buckets), Parts(self._open_buckets)

    def write(self, batches: Iterable[pa.RecordBatch], *, deal: bool = False) -> None:
        """Output rows: into a part, or to be shuffled."""
        for batch in batches:
            (self._dealt if deal else self._parts).write(self._plan.stored(batch))

    def deal_documents(self, batches: Iterable[pa.RecordBatch]) -> None:
        """Rows that are shuffled before they go through the remaining steps."""
        for batch in batches:
            self._documents.write(in_plain_types(batch))

    def hold(self, steps: ChainPass) -> None:
        """Store what the steps hold back, for the job's last pass."""
        states = steps.states()
        if any(state is not None for state in states):
            self._drafts.write(self._scratch_name(HELD), [states_to_bytes(states)], self.split)

    def close(self, steps: ChainPass | None = None) -> None:
        """End the files, and record what the `steps` and the output counted."""
        for parts in (self._parts, self._dealt, self._documents):
            parts.close()
        if steps is None:
            return
        self._record.add(Record(steps=steps.counts))
        for counter in (self._parts.counter, self._dealt.counter):
            self._record.add(Record(lengths=counter.lengths, padding=counter.padding))
        last = self._plan.chain.steps[-1:]
        self._record.last_step_declares = bool(last) and last[0].columns_read is not None

    def _scratch_name(self, suffix: str) -> str:
        return posixpath.join(SCRATCH, self.split, self._stem + suffix)

    def _open_part(self, schema: pa.Schema, suffix: str) -> Part:
        self._note(schema)
        return self._plan.writer.part(self._drafts, self.split, self._stem + suffix, schema)

    def _open_buckets(self, schema: pa.Schema, suffix: str) -> Part:
        self._note(schema)
        draft = self._drafts.open(self._scratch_name(DEALT))
        buckets = dealer(draft, schema, bucket_count(self._plan.source), self._random)
        return FilePart(self._drafts, draft, self.split, buckets)

    def _note(self, schema: pa.Schema) -> None:
        self._record.notes.setdefault("schemas", []).append(schema_note(schema))
