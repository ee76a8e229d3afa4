"""One run of a chain over a stretch of its input."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeAlias

import pyarrow as pa

from arrowtok.core.columns.nested import exposed, field_paths, pruned
from arrowtok.errors import ArrowtokError, LaterRowError, RowError, did_you_mean
from arrowtok.steps.builtin import BuiltinPass, BuiltinStep, Context
from arrowtok.steps.chain.identity import step_name
from arrowtok.steps.chain.measure import Lengths, Measure
from arrowtok.steps.output import bounded_runs, padded_runs
from arrowtok.steps.protocol import StatefulStep

if TYPE_CHECKING:
    from arrowtok.steps.chain import Chain

States: TypeAlias = Sequence[pa.RecordBatch | None]
Batches: TypeAlias = Iterator[pa.RecordBatch]


class ChainPass:
    """Its methods yield batches that have rows, and all one `schema`. They work as they are
    iterated, so `rows`, `counts` and `states()` hold only once the iterator is used up."""

    def __init__(self, chain: "Chain", rows: list[int], states: States) -> None:
        self._chain = chain
        self.schema: pa.Schema | None = chain.schema
        # For each step: the rows it has been given, `first_row` included, and what it counted.
        self.rows = rows
        self.counts: list[Counter[str]] = [Counter() for _ in chain.steps]
        self._passes = {
            index: step.start(states[index] if states else None)
            for index, step in enumerate(chain.steps)
            if isinstance(step, StatefulStep)
        }
        for index, each in self._passes.items():
            if isinstance(each, BuiltinPass):
                self.counts[index] = each.counts
        self._seen_names = set(field_paths(chain.input_schema))
        self._measure = Measure()
        self._last_measured: int | None = None

    def feed(self, batch: pa.RecordBatch) -> Batches:
        return self._run(0, batch)

    def settle(self) -> Batches:
        """End a stretch that others follow. Optional: it only makes `states()` smaller."""
        for index, each in self._passes.items():
            if isinstance(each, BuiltinPass):
                yield from self._run_after(index, each.settle)

    def states(self) -> States:
        """What each step holds back."""
        held = {index: each.state() for index, each in self._passes.items()}
        return [held.get(index) for index in range(len(self._chain.steps))]

    def feed_states(self, states: States) -> Batches:
        """Take over what another pass held back."""
        for index in reversed(self._passes):  # Later steps hold earlier rows.
            if (state := states[index]) is not None:
                self._seen_names.update(self._chain.remove_columns)  # That pass checks them.
                yield from self._run(index, state)

    def flush(self) -> Batches:
        """End the whole input."""
        for index, each in self._passes.items():
            yield from self._run_after(index, each.flush)

    def measure(self, batches: Iterable[pa.RecordBatch], last_step: int) -> Measure:
        """See `Chain.measure`."""
        self._last_measured, before = last_step, list(self.rows)
        for batch in batches:
            list(self.feed(batch))
        list(self.flush())
        rows = tuple(now - then for now, then in zip(self.rows, before, strict=True))
        return Measure(rows, self._measure.lengths)

    def feed_nothing(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """See `Chain.empty_output`."""
        for index, step in enumerate(self._chain.steps):
            batch = without(batch, self._chain.unwanted[index])
            with self._blaming(index):
                if isinstance(step, BuiltinStep):
                    shown = exposed(batch, step._columns_read)
                    batch = step._produce(shown, Context()).joined(batch)
                elif (result := self._call(index, batch)) is not None:
                    batch = pa.RecordBatch.from_pylist([], result.schema)
        return without(batch, self._chain.unwanted[-1])

    def _run(self, index: int, batch: pa.RecordBatch) -> Batches:
        """What the steps from `index` on make of `batch`."""
        if not len(batch):
            return
        self._seen_names.update(batch.schema.names)
        batch = without(batch, self._chain.unwanted[index])
        if index == len(self._chain.steps):
            yield self._conformed(batch)
            return
        for result in self._apply(index, batch):
            yield from self._run(index + 1, result)
        self.rows[index] += len(batch)

    def _run_after(self, index: int, release: Callable[[], Any]) -> Batches:
        if self._last_measured is None or index < self._last_measured:
            with self._blaming(index):
                results = self._as_batches(index, release())
            for result in results:
                yield from self._run(index + 1, result)

    def _apply(self, index: int, batch: pa.RecordBatch) -> Batches:
        step = self._chain.steps[index]
        longest = self._chain.longest[index]
        if self._last_measured is not None:
            longest = self._note_lengths(index, batch)
            if index == self._last_measured:
                return
        if isinstance(step, BuiltinStep) and index not in self._passes:
            context = Context(self.rows[index], longest, self.counts[index])
            yield from self._apply_builtin(index, step, batch, context)
        else:
            with self._blaming(index):
                results = self._as_batches(index, self._call(index, batch))
            yield from results

    def _apply_builtin(
        self, index: int, step: BuiltinStep, batch: pa.RecordBatch, context: Context
    ) -> Batches:
        with self._blaming(index):
            sizes = step._output_bytes(exposed(batch, step._columns_read), context)
        runs = padded_runs if step._pads_to_longest and not context.longest else bounded_runs
        for start, end in [(0, len(batch))] if sizes is None else runs(sizes):
            part, context.first_row = batch.slice(start, end - start), self.rows[index] + start
            with self._blaming(index, start):
                output = step._produce(exposed(part, step._columns_read), context)
            yield from output.joined_in_parts(without(part, self._chain.unwanted[index + 1]))

    def _call(self, index: int, batch: pa.RecordBatch) -> Any:
        if index in self._passes:
            return self._passes[index].feed(batch)
        return self._chain.steps[index](batch)  # type: ignore[operator]

    def _note_lengths(self, index: int, batch: pa.RecordBatch) -> dict[str, int]:
        step = self._chain.steps[index]
        if not isinstance(step, BuiltinStep):
            return {}
        with self._blaming(index):
            lengths = step._lengths(exposed(batch, step._columns_read))
        noted = {(index, column): Lengths.of(each) for column, each in lengths.items()}
        self._measure += Measure((), noted)
        return {column: each.longest for (_, column), each in noted.items()}

    def _as_batches(self, index: int, result: Any) -> list[pa.RecordBatch]:
        if isinstance(result, pa.RecordBatch):
            return [result]
        if isinstance(result, pa.Table):
            return list(result.to_batches())
        if result is None and index in self._passes:
            return []
        kind = type(result).__name__
        raise ArrowtokError(f"Expected a RecordBatch from {self._title(index)}, not {kind}.")

    def _conformed(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        if self.schema is None:
            require_removable(self._chain.remove_columns, self._seen_names)
            self.schema = batch.schema
        return conformed(batch, self.schema)

    @contextmanager
    def _blaming(self, index: int, start: int = 0) -> Iterator[None]:
        try:
            yield
        except RowError as error:
            fault = error.relocated(row=self.rows[index] + start + error.row)
            if index:
                within = f"the input of {self._title(index)}"
                raise LaterRowError(str(fault.relocated(within=within))) from None
            raise fault from None
        except Exception as error:
            if not isinstance(error, ArrowtokError):
                error.add_note(f"Raised in {self._title(index)}.")
            raise

    def _title(self, index: int) -> str:
        return f"step {index + 1} ({step_name(self._chain.steps[index])})"


def conformed(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """`batch` under `schema`, from which a user's step may differ in order and untyped nulls."""
    if batch.schema.equals(schema):
        return batch
    if sorted(batch.schema.names) == sorted(schema.names):
        batch = batch.select(schema.names)
        try:
            if pa.unify_schemas([schema, batch.schema]).types == schema.types:
                return batch.cast(schema)
        except (pa.ArrowException, ValueError):
            pass
    first, later = (", ".join(f"{f.name}: {f.type}" for f in s) for s in (schema, batch.schema))
    raise ArrowtokError(
        f"The steps gave the columns ({first}) for one batch and ({later}) for another. "
        "Give the arrays that your step makes an explicit type."
    )


def without(batch: pa.RecordBatch, names: Collection[str]) -> pa.RecordBatch:
    batch = pruned(batch, names)
    kept = [index for index, name in enumerate(batch.schema.names) if name not in names]
    return batch if len(kept) == batch.num_columns else batch.select(kept)


def require_removable(names: Iterable[str], seen: Collection[str]) -> None:
    for name in names:
        if name not in seen:
            hint = did_you_mean(str(name), seen)
            raise ArrowtokError(f"remove_columns names {name!r}, which is not a column. {hint}")
