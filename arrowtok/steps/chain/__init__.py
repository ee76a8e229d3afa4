"""A list of steps, checked against an input's schema: what `stream`, `run` and `map_dataset` run.

chain = Chain(steps, schema, remove_columns=["text"])  # Read only `chain.columns`.
if chain.needs_measuring:                              # A stream skips this.
    chain = chain.measured(sum((chain.measure(read(unit)) for unit in units), Measure()))
for unit in units:                                     # In any order, in any process.
    one = chain.start(first_row=...)
    for batch in read(unit):
        write(one.feed(batch))
    write(one.settle())
    keep(one.states(), one.counts)
last = chain.start()
for states in kept_in_order:
    write(last.feed_states(states))
write(last.flush())
"""

import copy
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pyarrow as pa

from arrowtok.core.columns.nested import exposed, field_paths, overlaps
from arrowtok.errors import ArrowtokError
from arrowtok.steps.builtin import BuiltinStep, Context
from arrowtok.steps.chain.identity import describe_step
from arrowtok.steps.chain.measure import Measure
from arrowtok.steps.chain.passes import ChainPass, States, require_removable, without
from arrowtok.steps.output import empty_batch
from arrowtok.steps.protocol import StatefulStep, Step

__all__ = ["Chain", "ChainPass", "Measure", "States", "states_from_bytes", "states_to_bytes"]


class Chain:
    """Immutable, and as picklable as its steps.

    `columns` are the input columns to read, in the schema's order. `schema` is the output's, or
    None if a user's step decides it: then the first batch tells, or failing that `empty_output`.
    """

    def __init__(
        self,
        steps: Step | Iterable[Step],
        input_schema: pa.Schema,
        *,
        remove_columns: str | Iterable[str] | None = None,
    ) -> None:
        self.steps = _checked_steps(steps)
        names = [remove_columns] if isinstance(remove_columns, str) else remove_columns or ()
        self.remove_columns = tuple(dict.fromkeys(names))
        self.input_schema = input_schema
        self.longest: tuple[Mapping[str, int], ...] = tuple({} for _ in self.steps)
        self.unwanted = [self._unwanted_before(index) for index in range(len(self.steps) + 1)]
        self.columns, self.schema = self._trace()

    @property
    def columns_written(self) -> set[str]:
        """By arrowtok's own steps."""
        return {name for step in _builtin(self.steps) for name in step._columns_written}

    @property
    def holds_rows(self) -> bool:
        """Whether passes can have states, and so whether a job needs a last pass."""
        return any(isinstance(step, StatefulStep) for step in self.steps)

    @property
    def numbers_rows(self) -> bool:
        """Whether `first_row` shows in the output, and not only in error messages."""
        return any(step._numbers_rows for step in _builtin(self.steps))

    @property
    def pads_to_longest(self) -> bool:
        """Whether a step pads to the longest row: of each batch it yields, unless `measured`."""
        return any(step._pads_to_longest for step in _builtin(self.steps))

    @property
    def needs_measuring(self) -> bool:
        """Whether a job must `measure`: for the longest row, or for a later step's `first_row`."""
        return self.pads_to_longest or any(step._numbers_rows for step in _builtin(self.steps[1:]))

    def measure(self, batches: Iterable[pa.RecordBatch], *, first_row: int = 0) -> Measure:
        """Read one stretch of the input, running no more of the steps than it takes."""
        needy = [
            index
            for index, step in enumerate(self.steps)
            if isinstance(step, BuiltinStep) and (step._pads_to_longest or step._numbers_rows)
        ]
        return self.start(first_row=first_row).measure(batches, max(needy, default=0))

    def measured(self, whole: Measure) -> "Chain":
        """This chain, padding to the longest row of the whole input. An extreme is refused."""
        longest: list[dict[str, int]] = [{} for _ in self.steps]
        for (index, column), lengths in whole.lengths.items():
            lengths.refuse_extreme(column)
            longest[index][column] = lengths.longest
        chain = copy.copy(self)
        chain.longest = tuple(longest)
        return chain

    def start(self, *, first_row: int | Sequence[int] = 0, states: States = ()) -> ChainPass:
        """Begin a pass, or resume one from its `rows` and `states()`.

        `first_row` is how many rows came before: one number, or one for each step.
        """
        rows = list(first_row) if isinstance(first_row, Sequence) else [first_row] * len(self.steps)
        rows += [0] * (len(self.steps) - len(rows))
        return ChainPass(self, rows, states)

    def repad(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """Output rows that a stream gathered from several batches, padded to their own longest."""
        strangers = set(batch.schema.names) - {*self.input_schema.names} - self.columns_written
        for step in reversed(self.steps):
            if isinstance(step, StatefulStep):
                break
            if isinstance(step, BuiltinStep) and step._pads_to_longest:
                batch = step._repad(batch, strangers)
                strangers = set()
        return batch

    def empty_output(self) -> pa.RecordBatch:
        """The output of an input without rows. Only here do users' steps see an empty batch."""
        if self.schema is not None:
            return empty_batch(self.schema)
        return self.start().feed_nothing(empty_batch(self.input_schema).select(self.columns))

    def describe(self) -> dict[str, Any]:
        """All that decides the output besides the input, as JSON."""
        steps = [describe_step(step) for step in self.steps]
        return {"steps": steps, "remove_columns": sorted(self.remove_columns)}

    @staticmethod
    def total(counts: Iterable[Mapping[str, int]]) -> Counter[str]:
        """One set of counts from each step's, in the steps' order.

        "tokens" (without padding) and "padding" are of the output. The others are "truncated_rows",
        "null_rows", "unknown_tokens", "untrained_rows", "truncated_targets", and from packing
        "dropped_tokens" and "capacity": the fill rate is tokens / capacity.
        """
        total: Counter[str] = Counter()
        for own in counts:
            if "capacity" in own:
                del total["tokens"], total["padding"], total["capacity"]
            total.update(own)
        return total

    def _unwanted_before(self, index: int) -> frozenset[str]:
        """The columns to be removed that no step from `index` on can read."""
        later = self.steps[index:]
        if len(_builtin(later)) < len(later):
            return frozenset()
        read = [name for step in _builtin(later) for name in step._columns_read]
        return frozenset(name for name in self.remove_columns if not overlaps(name, read))

    def _trace(self) -> tuple[list[str], pa.Schema | None]:
        """Run a batch without rows as far as the first of the user's own steps."""
        names = self.input_schema.names
        batch, schema = empty_batch(self.input_schema), None
        needed, untouched, seen = set[str](), set(names), set(field_paths(self.input_schema))
        for index, step in enumerate(self.steps):
            if not isinstance(step, BuiltinStep):
                break
            if isinstance(step, StatefulStep):  # It would pack a column that is to be removed.
                batch = without(batch, self.unwanted[index])
            output = step._produce(exposed(batch, step._columns_read), Context())
            packed = output.columns if output.merges_rows else ()
            needed |= {name for name in untouched if overlaps(name, [*step._columns_read, *packed])}
            batch = output.joined(batch)
            untouched = (untouched & set(batch.schema.names)).difference(output.columns)
            seen.update(output.columns)
        else:
            require_removable(self.remove_columns, seen)
            batch = without(batch, self.unwanted[-1])
            schema = batch.schema
            if not schema.names:
                raise ArrowtokError("remove_columns leaves no column in the output.")
        needed |= untouched & set(batch.schema.names)
        return [name for name in names if name in needed], schema


def states_to_bytes(states: States) -> bytes:
    """A pass's states as Arrow IPC, which, unlike a pickle, is safe to load."""
    each = [None if state is None else _to_ipc(state) for state in states]
    return _to_ipc(pa.record_batch({"state": pa.array(each, pa.large_binary())}))


def states_from_bytes(data: bytes) -> States:
    each = _from_ipc(data)["state"].to_pylist()
    return [None if state is None else _from_ipc(state) for state in each]


def _to_ipc(batch: pa.RecordBatch) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write_batch(batch)
    return bytes(sink.getvalue())


def _from_ipc(data: bytes) -> pa.RecordBatch:
    return pa.ipc.open_stream(data).read_next_batch()


def _checked_steps(steps: Any) -> tuple[Step, ...]:
    listed = tuple(steps) if isinstance(steps, Iterable) and not callable(steps) else (steps,)
    for step in listed:
        mistaken = isinstance(step, type) or hasattr(step, "convert_tokens_to_ids")
        if mistaken or not (callable(step) or isinstance(step, StatefulStep)):
            raise ArrowtokError(
                f"{step!r:.80} is not a step. Pass one such as arrowtok.Tokenize(tokenizer), a "
                "function from record batch to record batch, or a StatefulStep."
            )
    return tuple(
        step._after(_builtin(listed[:index])) if isinstance(step, BuiltinStep) else step
        for index, step in enumerate(listed)
    )


def _builtin(steps: Iterable[Step]) -> list[BuiltinStep]:
    return [step for step in steps if isinstance(step, BuiltinStep)]
