"""A list of steps, checked against an input's schema: what `stream`, `run` and `map_dataset` run.

A job uses it like this:

    chain = Chain(steps, schema, remove_columns=["text"])
    for unit in units:                             # In any order, in any process.
        one = chain.start(first_row=...)
        for batch in chain.read(source, unit):
            write(one.feed_input(batch))
        write(one.settle())
        keep(one.states(), one.counts)
    last = chain.start()
    for states in kept_in_order:
        write(last.feed_states(states))
    write(last.flush())
"""

import copy
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

import pyarrow as pa

from arrowtok.core.columns.nested import field_paths, overlaps, without
from arrowtok.errors import ArrowtokError
from arrowtok.io.bad_rows import OnBadRow
from arrowtok.io.inputs import Source, Unit
from arrowtok.io.source import InputBatch
from arrowtok.settings import check_choice
from arrowtok.steps.chain.measure import Measure
from arrowtok.steps.chain.opening import column_names
from arrowtok.steps.chain.passes import ChainPass, Stage, require_removable
from arrowtok.steps.chain.states import States
from arrowtok.steps.output import empty_batch
from arrowtok.steps.protocol import Steps, as_steps, holds_rows


class Chain:
    """Steps in order, over input of one schema. Immutable, and as picklable as its steps.

    `columns` are the input columns to read, in the schema's order. `schema` is the output's, or
    None if a step declares no columns: then the first batch tells, or else `empty_output`.
    """

    def __init__(
        self,
        steps: Steps,
        input_schema: pa.Schema,
        *,
        remove_columns: str | Iterable[str] | None = None,
        seed: int = 0,
    ) -> None:
        self.steps, self.input_schema, self.seed = as_steps(steps), input_schema, seed
        for need in (need for step in self.steps for need in step.needs):
            check_choice("Each of a step's needs", need, ("place", "rows_before", "longest"))
        self.remove_columns = tuple(dict.fromkeys(column_names(remove_columns)))
        self.stages = [
            Stage(step, self._unwanted_from(index), self._unwanted_from(index + 1))
            for index, step in enumerate(self.steps)
        ]
        self.schema: pa.Schema | None = None
        self.columns, self.schema = self._trace()

    @property
    def columns_written(self) -> set[str]:
        """The columns that the steps declare as their own."""
        return {name for step in self.steps for name in step.columns_written}

    @property
    def holds_rows(self) -> bool:
        """Whether passes can have states, and so whether a job needs a last pass."""
        return any(map(holds_rows, self.steps))

    @property
    def last_measured(self) -> int:
        """The position of the last step that a measuring pass has to reach."""
        return max(self.needing("longest", "rows_before"), default=0)

    def needing(self, *needs: str) -> list[int]:
        """The positions of the steps that have any of these needs."""
        return [index for index, step in enumerate(self.steps) if {*step.needs} & {*needs}]

    def read(self, source: Source, unit: Unit, on_bad_row: OnBadRow = None) -> Iterator[InputBatch]:
        """A work unit's rows, as the steps take them."""
        by_file = bool(self.needing("place"))
        return source.batches(unit, self.columns, by_file=by_file, on_bad_row=on_bad_row)

    def measured(self, whole: Measure) -> "Chain":
        """This chain, padding to the longest row of the whole input. An extreme is refused."""
        chain = copy.copy(self)
        chain.stages = [
            replace(stage, longest=whole.longest(index)) for index, stage in enumerate(self.stages)
        ]
        return chain

    def start(
        self,
        *,
        first_row: int | Sequence[int] = 0,
        states: States = (),
        measuring: bool = False,
        first: int = 0,
        stop: int | None = None,
    ) -> ChainPass:
        """Begin a pass, or resume one from its `rows` and `states()`.

        `first_row` is how many rows came before: one number, or one for each step. A pass that is
        `measuring` gives no output, and runs no more of the steps than its `measure` takes. Any
        other runs those from the position `first` up to `stop`.
        """
        rows = list(first_row) if isinstance(first_row, Sequence) else [first_row] * len(self.steps)
        rows += [0] * (len(self.steps) - len(rows))
        return ChainPass(
            self.stages,
            self.input_schema,
            self.schema if stop is None else None,
            self.remove_columns,
            seed=self.seed,
            rows=rows,
            states=states,
            last_measured=self.last_measured if measuring else None,
            span=slice(first, stop),
        )

    def repad(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """Output rows that a stream gathered from several batches, padded to their own longest."""
        added = set(batch.schema.names) - {*self.input_schema.names} - self.columns_written
        for step in reversed(self.steps):
            if holds_rows(step):
                break
            if "longest" in step.needs:
                batch, added = step.repad(batch, added), set()
        return batch

    def empty_output(self) -> pa.RecordBatch:
        """The output of an input without rows. Only here do plain functions see an empty batch."""
        if self.schema is not None:
            return empty_batch(self.schema)
        batch, one = empty_batch(self.input_schema).select(self.columns), self.start()
        for index, stage in enumerate(self.stages):
            batch = one.try_empty(index, without(batch, stage.unwanted_before))
        return without(batch, self.remove_columns)

    def _unwanted_from(self, index: int) -> Collection[str]:
        """The columns to be removed that no step from `index` on can read."""
        later = [step.columns_read for step in self.steps[index:]]
        read = [name for names in later for name in names or ()]
        unread = (name for name in self.remove_columns if not overlaps(name, read))
        return frozenset(() if None in later else unread)

    def _trace(self) -> tuple[list[str], pa.Schema | None]:
        """Find `columns` and `schema`: run no rows through the steps that declare their columns."""
        names, one = self.input_schema.names, self.start()
        batch, schema = empty_batch(self.input_schema), None
        needed, untouched, seen = set[str](), set(names), set(field_paths(self.input_schema))
        for index, step in enumerate(self.steps):
            if step.columns_read is None:
                break
            if holds_rows(step):  # It would hold, and so read, a column that is to be removed.
                batch = without(batch, self.stages[index].unwanted_before)
            batch = one.try_empty(index, batch)
            read = [*step.columns_read, *(batch.schema.names if holds_rows(step) else ())]
            needed |= {name for name in untouched if overlaps(name, read)}
            untouched = (untouched & set(batch.schema.names)).difference(step.columns_written)
            seen.update(batch.schema.names)
        else:
            require_removable(self.remove_columns, seen)
            batch = without(batch, self.remove_columns)
            schema = batch.schema
            if not schema.names:
                raise ArrowtokError("remove_columns leaves no column in the output.")
        needed |= untouched & set(batch.schema.names)
        return [name for name in names if name in needed], schema
