"""Steps over an input of any size, a batch at a time, from any position."""

import itertools
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from arrowtok.core.caching import cached_property
from arrowtok.errors import ArrowtokError, ArrowtokWarning
from arrowtok.io.inputs import Inputs, ReadOptions, Source
from arrowtok.io.job_outputs import refuse_mixed_tokenizers, validation_files
from arrowtok.settings import check_at_least, check_value, refuse_unknown, strict_options
from arrowtok.steps.chain import Chain
from arrowtok.steps.chain.opening import column_names, open_for, steps_for, typed_if_seen
from arrowtok.steps.chain.passes import ChainPass
from arrowtok.steps.chain.skipping import SkippedRows
from arrowtok.steps.context import Place, StepCounts, total_counters
from arrowtok.steps.protocol import Steps
from arrowtok.streaming.queue import RowQueue
from arrowtok.streaming.state import Position, StateCodec

if TYPE_CHECKING:
    from arrowtok.integrations.torch import TorchStream


def stream(
    inputs: Inputs,
    steps: Steps,
    *,
    batch_size: int = 1000,
    remove_columns: str | Iterable[str] | None = None,
    seed: int = 0,
    **read_options: Any,
) -> "Stream":
    """Run `steps` over an input of any size in bounded memory, and iterate record batches.

    Args:
        inputs: A file, folder, glob or fsspec address, or a list of them; a Table or a Dataset;
            or what `load` or `mix` returned.
        steps: One step or several: built-in ones, or functions from record batch to record batch.
        batch_size: The output rows in each batch but the last.
        remove_columns: Columns to leave out of the output.
        seed: For `Context.rng`.
        **read_options: How files are read: `input_format`, `input_columns`, `encoding`,
            `delimiter`, `quoting`, `escape_char`, `header_line`, `sample_by`, `full_scan`,
            `max_row_bytes`, `on_bad_rows`, `max_bad_share`, `partitioning` and `file_column`.

    Example:
        >>> step = Tokenize(Tokenizer.from_pretrained("fixtures/bpe"))
        >>> [len(batch) for batch in stream("fixtures/reviews.parquet", step, batch_size=200)]
        [200, 200, 100]
    """
    known = ["batch_size", "remove_columns", "seed", *(each.name for each in fields(ReadOptions))]
    refuse_unknown("stream", read_options, known)
    for name, value, least in (("batch_size", batch_size, 1), ("seed", seed, 0)):
        check_value(name, value, int)
        check_at_least(name, value, least)
    options, steps = ReadOptions(**read_options), steps_for(inputs, steps)
    removed = column_names(remove_columns)
    source = open_for(steps, inputs, options, lambda name: name not in removed)
    source = typed_if_seen(source, steps, removed)
    chain = Chain(steps, source.schema, remove_columns=removed, seed=int(seed))
    refuse_mixed_tokenizers(source, chain.columns)
    if held_out := validation_files(source):
        warnings.warn(
            f"The input is a job's output with two splits, and the stream gives the rows of both, "
            f"those of {min(held_out)} too. Name its folder train or validation.",
            ArrowtokWarning,
            stacklevel=2,
        )
    return Stream(source, chain, int(batch_size), options)


class Stream:
    """What `arrowtok.stream` returns. Each iteration is a new pass over the input.

    Example:
        >>> batches = stream("fixtures/reviews.parquet", [], batch_size=300)
        >>> len(next(iter(batches)))
        300
        >>> batches.load_state_dict(batches.state_dict())
        >>> len(batches.to_reader().read_all())
        200
    """

    # Whether `to_torch` was called. Its dataset is read elsewhere, often in other processes.
    _is_in_torch = False

    def __init__(self, source: Source, chain: Chain, batch_size: int, options: ReadOptions) -> None:
        self._source, self._chain, self._batch_size = source, chain, batch_size
        self._options, self._codec = options, StateCodec(source, options, chain)
        # Where the next pass starts, and where the latest one stands.
        self._start = self._position = Position()
        self._counts: list[StepCounts] = []
        # A pass that `schema` has begun: where it starts, and its output.
        self._begun: tuple[Position, Iterator[tuple[pa.RecordBatch, Position]]] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_begun": None}

    @cached_property
    def schema(self) -> pa.Schema:
        """The schema of the batches. Where only the first batch tells, the next pass begins now."""
        if self._chain.schema is not None:
            return self._chain.schema
        for start in (self._start, Position()) if self._start != Position() else (self._start,):
            outputs = self._outputs(start)
            if (first := next(outputs, None)) is not None:
                self._begun = (
                    start,
                    itertools.chain([first], outputs),
                )  # A step must not see rows twice.
                return first[0].schema
        return self._chain.empty_output().schema

    @property
    def counters(self) -> dict[str, int]:
        """What the steps have counted in the latest pass. It runs ahead of what is handed out."""
        return total_counters(self._counts)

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
        if self._is_in_torch:
            raise ArrowtokError(
                "A stream does not know how far its to_torch() dataset was read. Save the state of "
                "torchdata's StatefulDataLoader instead, or write the rows with arrowtok.run and "
                "resume arrowtok.load(...).batches(..., start=step)."
            )
        return self._codec.state_of(self._position)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Make the next pass go on from a saved position. Later passes start from the top.

        Args:
            state_dict: What `state_dict()` returned, for the same input and steps.
        """
        self._start = self._position = self._codec.position_in(state_dict)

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

        Each row goes to one DataLoader worker of one rank.

        Args:
            seed: Shuffles the rows, anew after each call of the dataset's `set_epoch`.
            rank, world_size: By default those of torch.distributed.
            equal_steps: Give every rank the same number of batches.

        Example:
            >>> step = Tokenize(Tokenizer.from_pretrained("fixtures/bpe"), max_length=4)
            >>> batches = stream("fixtures/reviews.parquet", step, batch_size=8)
            >>> next(iter(batches.to_torch()))["input_ids"].shape
            torch.Size([8, 4])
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
        dataset = TorchStream(self._source, self._options, self._chain, self._batch_size, options)
        self._is_in_torch = True
        return dataset

    def _batches(self, start: Position) -> Iterator[pa.RecordBatch]:
        # Not before now: DuckDB opens a reader just for its schema.
        self._start = Position()
        queue, position = RowQueue(self._chain), start
        begun, self._begun = self._begun, None
        for output, position in begun[1] if begun and begun[0] is start else self._outputs(start):
            vars(self).setdefault("schema", output.schema)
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
        one = self._chain.start(first_row=start.step_rows, states=start.held_rows)
        self._counts, known = one.counts, start.output_rows
        for first in one.counts[:1]:
            first.counters.update(start.counters)
        for before, outputs in self._rounds(one, start):
            made = 0
            for output in outputs:
                made += len(output)
                if made > known:
                    fresh = output.slice(max(len(output) - (made - known), 0))
                    yield fresh, replace(before, output_rows=made)
            known = max(known - made, 0)  # Another release may read smaller batches.

    def _rounds(
        self, one: ChainPass, start: Position
    ) -> Iterator[tuple[Position, Iterator[pa.RecordBatch]]]:
        """For each input batch and then the flush: the position before it, and its output."""

        def position(unit: int, row: int) -> Position:
            return Position(unit, row, tuple(one.rows), one.states(), 0, total_counters(one.counts))

        skipped = SkippedRows(self._options)
        for unit in self._source.units[start.unit :]:
            skip = start.input_rows if unit.index == start.unit else 0
            for given in self._chain.read(self._source, unit, skipped.add):
                skipped.count_good(len(given.rows))
                if len((given := given.slice(max(skip - int(given.rows[0]), 0))).rows):
                    yield position(unit.index, int(given.rows[0])), one.feed_input(given)
        skipped.count_good(0, is_last=start == Position())
        one.move_to(Place(None))
        yield position(len(self._source.units), 0), one.flush()
