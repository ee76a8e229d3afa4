"""Steps over an input of any size, a batch at a time, from any position."""

from collections.abc import Iterable, Iterator
from dataclasses import fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from arrowtok.errors import ArrowtokError
from arrowtok.io.inputs import Inputs, ReadOptions, Source, open_source
from arrowtok.settings import check_at_least, check_value, refuse_unknown, strict_options
from arrowtok.steps.builtin import BuiltinStep
from arrowtok.steps.chain import Chain
from arrowtok.steps.protocol import Step
from arrowtok.streaming.queue import RowQueue, fed
from arrowtok.streaming.state import Identity, Position

if TYPE_CHECKING:
    from arrowtok.integrations.torch import TorchStream


def stream(
    inputs: Inputs,
    steps: Step | Iterable[Step],
    *,
    batch_size: int = 1000,
    remove_columns: str | Iterable[str] | None = None,
    **read_options: Any,
) -> "Stream":
    """Run `steps` over files, a Table or a Dataset, in bounded memory.

    The result iterates record batches of `batch_size` output rows, and fewer in the last. The
    read options are `input_format`, `input_columns`, `encoding`, `delimiter`, `quoting`,
    `header_line`, `sample_by`, `full_scan` and `max_row_bytes`.
    """
    known = ["batch_size", "remove_columns", *(each.name for each in fields(ReadOptions))]
    refuse_unknown("stream", read_options, known)
    check_value("batch_size", batch_size, int)
    check_at_least("batch_size", batch_size, 1)
    options = ReadOptions(**read_options)
    steps = list(steps) if isinstance(steps, Iterable) and not callable(steps) else [steps]
    read = {name for step in steps if isinstance(step, BuiltinStep) for name in step._columns_read}
    source = open_source(inputs, options, text_columns=read)
    chain = Chain(steps, source.schema, remove_columns=remove_columns)
    return Stream(source, chain, int(batch_size), Identity(source, options, chain))


class Stream:
    """What `arrowtok.stream` returns. Each iteration is a new pass over the input."""

    def __init__(self, source: Source, chain: Chain, batch_size: int, identity: Identity) -> None:
        self._source, self._chain, self._batch_size = source, chain, batch_size
        self._identity = identity
        # Where the next pass starts, and where the latest one stands.
        self._start = self._position = Position()

    @cached_property
    def schema(self) -> pa.Schema:
        """The schema of the batches. To learn it, a step of your own is run on the first rows."""
        if self._chain.schema is not None:
            return self._chain.schema
        for batch, _ in self._outputs(Position()):
            return batch.schema
        return self._chain.empty_output().schema

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        self._position = self._start
        return self._batches(self._start)

    def to_reader(self) -> pa.RecordBatchReader:
        """One pass, for whatever takes Arrow's own readers."""
        return pa.RecordBatchReader.from_batches(self.schema, iter(self))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_reader().__arrow_c_stream__(requested_schema)

    def state_dict(self) -> dict[str, Any]:
        """The position after the last batch handed out, as JSON values."""
        return self._identity.state_of(self._position)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Make the next pass go on from a saved position. Later passes start from the top."""
        self._start = self._position = self._identity.position_in(state_dict)

    @strict_options
    def to_torch(
        self,
        *,
        seed: int | None = None,
        rank: int | None = None,
        world_size: int | None = None,
        equal_steps: bool = True,
    ) -> "TorchStream":
        """An IterableDataset of batches of tensors, for `DataLoader(..., batch_size=None)`.

        Each row goes to one DataLoader worker of one rank. `rank` and `world_size` are those of
        torch.distributed unless given. A `seed` shuffles the rows, anew after each `set_epoch`.
        With `equal_steps`, every rank gets the same number of batches.
        """
        if self._start != Position():
            raise ArrowtokError(
                "to_torch() reads whole epochs, and cannot start at a loaded state."
            )
        try:
            from arrowtok.integrations.torch import TorchOptions, TorchStream
        except ModuleNotFoundError as missing:
            raise ArrowtokError(f"to_torch() needs PyTorch: {missing}.") from None
        options = TorchOptions(seed, rank, world_size, equal_steps)
        return TorchStream(self._source, self._chain, self._batch_size, options)

    def _batches(self, start: Position) -> Iterator[pa.RecordBatch]:
        # Not before now: DuckDB opens a reader just for its schema.
        self._start = Position()
        queue, position = RowQueue(self._chain), start
        for output, position in self._outputs(start):
            queue.push(output)
            while len(queue) >= self._batch_size:
                batch = queue.pop(self._batch_size)
                # Whatever is left in the queue came from `output`, and so can be made again.
                self._position = replace(position, output_rows=position.output_rows - len(queue))
                yield batch
        if len(queue):
            batch, self._position = queue.pop(len(queue)), position
            yield batch

    def _outputs(self, start: Position) -> Iterator[tuple[pa.RecordBatch, Position]]:
        """The rows after `start`, as the steps give them, each batch with the position after it."""
        known = start.output_rows
        for before, outputs in self._rounds(start):
            made = 0
            for output in outputs:
                made += len(output)
                if made > known:
                    fresh = output.slice(max(len(output) - (made - known), 0))
                    yield fresh, replace(before, output_rows=made)
            known = 0

    def _rounds(self, start: Position) -> Iterator[tuple[Position, Iterator[pa.RecordBatch]]]:
        """For each input batch and then the flush: the position before it, and its output."""
        one = self._chain.start(first_row=start.step_rows, states=start.states)
        skip = start.input_rows
        for unit in self._source.units[start.unit :]:
            row = 0
            for batch in self._source.read(unit, self._chain.columns):
                if row + len(batch) > skip:
                    first = max(row, skip)
                    before = Position(unit.index, first, tuple(one.rows), one.states())
                    yield before, fed(one, batch.slice(first - row), self._source, unit, first)
                row += len(batch)
            skip = 0
        yield Position(len(self._source.units), 0, tuple(one.rows), one.states()), one.flush()
