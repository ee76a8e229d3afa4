"""One run of a chain's steps over part of the input."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from arrowtok.core.columns.nested import field_paths, without
from arrowtok.errors import ArrowtokError, LaterRowError, RowError, did_you_mean
from arrowtok.io.source import InputBatch
from arrowtok.steps.chain.measure import Lengths, Measure
from arrowtok.steps.chain.states import States
from arrowtok.steps.context import Context, Place, StepCounts, context_at, running
from arrowtok.steps.identity import step_title
from arrowtok.steps.output import empty_batch
from arrowtok.steps.protocol import Step, call_with_context, holds_rows

Batches: TypeAlias = Iterator[pa.RecordBatch]

_END = object()


@dataclass(frozen=True)
class Stage:
    """A step in its chain."""

    step: Step
    # The columns that can be removed before the step, and after it.
    unwanted_before: Collection[str]
    unwanted_after: Collection[str]
    longest: Mapping[str, int] = field(default_factory=dict)

    @property
    def may_reuse_arrays(self) -> bool:
        """Whether a user's code makes the output, and may overwrite it while it waits its turn.

        Arrow wraps a NumPy array without a copy, and such code may fill the same one again.
        """
        is_ours = type(self.step).__module__.startswith("arrowtok.")
        return self.step.columns_read is None or not is_ours


class ChainPass:
    """Takes batches through the steps, and keeps their counts and the rows that they hold back.

    Its methods yield batches that have rows, all of one `schema`. They work as they are iterated,
    so `rows`, `counts` and `states()` are up to date only once the iterator is used up.
    """

    def __init__(
        self,
        stages: Sequence[Stage],
        input_schema: pa.Schema,
        schema: pa.Schema | None,
        remove_columns: Collection[str],
        *,
        seed: int,
        rows: list[int],
        states: States,
        last_measured: int | None,
        span: slice = slice(0, None),
    ) -> None:
        self._stages, self._remove_columns, self._seed = stages, remove_columns, seed
        self._first, self._stop, _ = span.indices(len(stages))
        self.schema = schema
        # For each step, how many rows it has been given, with those before this pass.
        self.rows = rows
        self.counts = [StepCounts() for _ in stages]
        self._passes: dict[int, Any] = {
            index: stage.step.start(states[index] if states else None)  # type: ignore[attr-defined]
            for index, stage in enumerate(stages)
            if holds_rows(stage.step) and index < self._stop
        }
        self._seen_names = set(field_paths(input_schema))
        if (self._first, self._stop) != (0, len(stages)):  # The other steps may make these.
            self._seen_names.update(remove_columns)
        self._last_measured, self._measure = last_measured, Measure()
        self.move_to(Place(None))

    def move_to(self, place: Place) -> None:
        """Give the steps new contexts, for the rows that come from `place`."""
        self._contexts = [context_at(place, self._seed, *each) for each in enumerate(self.counts)]

    def feed_input(self, given: InputBatch) -> Batches:
        """The output for rows of a source. A faulty row is named by its place in its file."""
        if not len(given.batch):
            return
        self.move_to(Place(given.file, given.file_row))
        before = sum(self.rows[:1])
        try:
            yield from self.feed(given.batch)
        except RowError as error:
            raise given.locate(error.relocated(row=error.row - before)) from None

    def feed(self, batch: pa.RecordBatch) -> Batches:
        return self._run(self._first, batch)

    def settle(self) -> Batches:
        """End a work unit that others follow. Optional: it only makes `states()` smaller."""
        return self._release("settle")

    def flush(self) -> Batches:
        """End the whole input."""
        return self._release("flush")

    def states(self) -> States:
        """What each step holds back."""
        held = {index: each.state() for index, each in self._passes.items()}
        return [held.get(index) for index in range(len(self._stages))]

    def feed_states(self, states: States) -> Batches:
        """Take over what another pass held back."""
        for index in reversed(self._passes):  # Later steps hold earlier rows.
            if (state := states[index]) is not None:
                # That pass has checked the names and counted the rows.
                self._seen_names.update(self._remove_columns)
                self.counts[index].rows_in -= len(state)
                yield from self._run(index, state)

    def measure(self) -> Measure:
        """End a pass that is measuring, and say what it found."""
        list(self.flush())
        return Measure(tuple(each.rows_in for each in self.counts), self._measure.lengths)

    def try_empty(self, index: int, batch: pa.RecordBatch) -> pa.RecordBatch:
        """The columns and types that one step makes of a batch without rows."""
        results = [*self._results(index, self._call(index, batch))]
        if index in self._passes and not results:
            results += self._results(index, self._method(index, "flush"))
        return empty_batch(results[0].schema) if results else batch

    def _run(self, index: int, batch: pa.RecordBatch) -> Batches:
        """What the steps from `index` on make of `batch`."""
        if not len(batch):
            return
        self._seen_names.update(batch.schema.names)
        if index == self._stop:
            later = self._stages[index:]
            unwanted = later[0].unwanted_before if later else self._remove_columns
            yield self._conformed(without(batch, unwanted))
            return
        stage, context = self._stages[index], self._contexts[index]
        batch = without(batch, stage.unwanted_before)
        context.rows_before, context.removed_columns = self.rows[index], stage.unwanted_after
        context.longest = stage.longest
        if self._last_measured is not None and "longest" in stage.step.needs:
            context.longest = self._note_lengths(index, batch)
        yield from self._hand_on(index, self._call(index, batch))
        self.rows[index] += len(batch)
        self.counts[index].rows_in += len(batch)

    def _release(self, method: str) -> Batches:
        for index, each in self._passes.items():
            if hasattr(each, method):
                yield from self._hand_on(index, self._method(index, method))

    def _hand_on(self, index: int, results: Iterator[Any]) -> Batches:
        """Take one step's results through the steps after it."""
        if self._last_measured is None or index < self._last_measured:
            copies = self._stages[index].may_reuse_arrays
            for result in self._results(index, results):
                self.counts[index].rows_out += len(result)
                yield from self._run(index + 1, pa.concat_batches([result]) if copies else result)

    def _call(self, index: int, batch: pa.RecordBatch) -> Iterator[Any]:
        if index in self._passes:
            yield from self._method(index, "feed", batch)
            return
        results = self._stages[index].step.apply(batch, self._contexts[index])
        yield from [results] if isinstance(results, pa.RecordBatch | pa.Table) else results

    def _method(self, index: int, name: str, *arguments: Any) -> Iterator[Any]:
        """The result, if there is one, of a method of a step's pass."""
        method: Callable[..., Any] = getattr(self._passes[index], name)
        if (result := call_with_context(method, self._contexts[index], *arguments)) is not None:
            yield result

    def _results(self, index: int, results: Iterator[Any]) -> Batches:
        """Run a step, which works as `results` is iterated, and check what it gives."""
        while True:
            with self._running(index):
                result = next(results, _END)
            if result is _END:
                return
            if not isinstance(result, pa.RecordBatch | pa.Table):
                kind = type(result).__name__
                raise ArrowtokError(
                    f"Expected a RecordBatch from {self._title(index)}, not {kind}."
                )
            is_table = isinstance(result, pa.Table)
            yield from result.to_batches() or [empty_batch(result.schema)] if is_table else [result]

    def _note_lengths(self, index: int, batch: pa.RecordBatch) -> dict[str, int]:
        """Add a batch to the measure, and return its own longest rows."""
        with self._running(index):
            lengths = self._stages[index].step.measure(batch)
        noted = {(index, name): Lengths.of(np.asarray(each)) for name, each in lengths.items()}
        self._measure += Measure((), noted)
        return {name: each.longest for (_, name), each in noted.items()}

    def _conformed(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """`batch` under the schema, from which a step may differ in order and in untyped nulls."""
        if self.schema is None:
            require_removable(self._remove_columns, self._seen_names)
            self.schema = batch.schema
        if batch.schema.equals(self.schema):
            return batch
        if sorted(batch.schema.names) == sorted(self.schema.names):
            batch = batch.select(self.schema.names)
            try:
                if pa.unify_schemas([self.schema, batch.schema]).types == self.schema.types:
                    return batch.cast(self.schema)
            except (pa.ArrowException, ValueError):
                pass
        raise differing_schemas(self.schema, batch.schema, "batch")

    @contextmanager
    def _running(self, index: int) -> Iterator[Context]:
        """Make a step's context the current one, and name the step in what it raises."""
        token = running.set(self._contexts[index])
        try:
            yield self._contexts[index]
        except RowError as error:
            fault = error.relocated(row=self.rows[index] + error.row)
            if index:
                within = f"the input of {self._title(index)}"
                raise LaterRowError(str(fault.relocated(within=within))) from None
            raise fault from None
        except Exception as error:
            if not isinstance(error, ArrowtokError):
                error.add_note(f"Raised in {self._title(index)}.")
            raise
        finally:
            running.reset(token)

    def _title(self, index: int) -> str:
        return step_title(index, self._stages[index].step)


def differing_schemas(one: pa.Schema, other: pa.Schema, of: str) -> ArrowtokError:
    """The error for steps that gave one batch or part other columns than the next."""
    first, later = (", ".join(f"{f.name}: {f.type}" for f in each) for each in (one, other))
    return ArrowtokError(
        f"The steps gave the columns ({first}) for one {of} and ({later}) for another. "
        "Give the arrays that your step makes an explicit type."
    )


def require_removable(names: Iterable[str], seen: Collection[str]) -> None:
    for name in names:
        if name not in seen:
            hint = did_you_mean(str(name), seen)
            raise ArrowtokError(f"remove_columns names {name!r}, which is not a column. {hint}")
