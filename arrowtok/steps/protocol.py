"""The step protocol: all that a job knows of a step, whether it is built in or the user's."""

import inspect
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias, runtime_checkable

import pyarrow as pa

from arrowtok.errors import ArrowtokError
from arrowtok.steps.context import Context


class Step:
    """A base class for steps that tell a job more than a plain function can.

    Any function from record batch to record batch is a step. Subclass this one to declare what
    the step reads, so that a job checks its input first and leaves other columns unread. Define
    `__call__(self, batch)` or `__call__(self, batch, context)`; all else is optional. To hold rows
    back between batches, define `start` as in `StatefulStep`.

    Attributes:
        columns_read: The columns whose values the step uses. It must hand the others on as they
            are or drop them, and take a batch of no rows, from which a job learns its output's
            types. None, the default, promises nothing.
        columns_as_written: Those of the columns read whose nested values it wants exactly as a
            JSON file has them, with each row's own keys, order and types. Such a column, or any
            part of it, may then come as JSON text, of type `pyarrow.json_()`.
        columns_written: The columns whose values it makes.
        tokenizer: The tokenizer behind its ids. A job stores it, and sizes flat files by it.
        pad_token_id: The id that it pads `input_ids` with, or None if it does not pad.
        needs: Which costly parts of its `Context` the step uses. "place" is `source`, `first_row`
            and `rng`. For "rows_before" and "longest" a job may first make a pass to measure.

    Example:
        >>> import pyarrow.compute as pc
        >>> class CountCharacters(Step):
        ...     columns_read, columns_written = ["text"], ["characters"]
        ...     def __call__(self, batch):
        ...         return batch.append_column("characters", pc.utf8_length(batch["text"]))
        >>> stream("fixtures/reviews.parquet", CountCharacters()).schema.names
        ['id', 'text', 'label', 'characters']
    """

    columns_read: Sequence[str] | None = None
    columns_as_written: Sequence[str] = ()
    columns_written: Sequence[str] = ()
    tokenizer: Any = None
    pad_token_id: int | None = None
    needs: Collection[str] = ("place",)

    def apply(self, batch: pa.RecordBatch, context: Context) -> Iterable[pa.RecordBatch]:
        """The output for one batch of a job. By default, what calling the step returns.

        Override it to yield a large output in parts.

        Args:
            batch: The input rows.
            context: Their place, and the job's counters.

        Example:
            >>> class Twice(Step):
            ...     def apply(self, batch, context):
            ...         yield from (batch, batch)
            >>> run("fixtures/reviews.parquet", "out", Twice()).rows
            1000
        """
        return [call_with_context(self, context, batch)]

    def after(self, earlier: Sequence["Step"]) -> "Step":
        """The step as it runs behind others. Override it to check them, or take settings from them.

        Args:
            earlier: The steps before it, in order.

        Example:
            >>> tokenize = Tokenize(Tokenizer.from_pretrained("fixtures/wordpiece"))
            >>> Pack(8, remainder="pad").after([tokenize]).pad_token_id
            0
        """
        return self

    def measure(self, batch: pa.RecordBatch) -> Mapping[str, Any]:
        """Each output row's length before padding, by column, for a step that needs "longest".

        Args:
            batch: The input rows.

        Example:
            >>> import pyarrow as pa
            >>> step = Tokenize(families.characters("ab"), padding="longest")
            >>> step.measure(pa.record_batch({"text": ["a", "abba"]}))
            {'input_ids': array([1, 4])}
        """
        return {}

    def repad(self, batch: pa.RecordBatch, added: Collection[str]) -> pa.RecordBatch:
        """Pad rows that a stream gathered from several outputs to their own longest.

        Only a step that needs "longest" is asked to.

        Args:
            batch: The gathered rows.
            added: Columns that no step declared, which may have a value for each token too.

        Example:
            >>> import pyarrow as pa
            >>> step = Tokenize(families.characters("ab"), padding="longest")
            >>> rows = step(pa.record_batch({"text": ["a", "abba"]}))
            >>> step.repad(rows[:1], ())["attention_mask"].to_pylist()
            [[1]]
        """
        return batch

    def describe(self) -> dict[str, Any] | None:
        """All that decides the step's output, as JSON. Caches and resumed jobs compare it.

        By default None: the step is then known by its source and by the values that it uses.

        Example:
            >>> Pack(8, remainder="drop").describe()
            {'length': 8, 'remainder': 'drop', 'behaviour': 1}
        """
        return None


@runtime_checkable
class StatefulStep(Protocol):
    """A step that holds rows back between batches, as `Pack` does.

    The step itself never changes: `start` gives a new object for each pass over some input.

    Example:
        >>> import pyarrow as pa
        >>> packing = Pack(3).start()
        >>> packing.feed(pa.record_batch({"input_ids": [[1, 2], [3, 4]]}))["input_ids"].to_pylist()
        [[1, 2, 3]]
        >>> packing.flush()["input_ids"].to_pylist()
        [[4]]
    """

    def start(self, state: pa.RecordBatch | None = None) -> "StepPass":
        """Begin a pass: an object with the methods `feed(batch)`, `flush()` and `state()`.

        Args:
            state: What an earlier pass's `state()` returned, to go on from there.
        """


class StepPass(Protocol):
    """One pass of a `StatefulStep`. `feed` and `flush` may have a parameter `context`.

    A pass may also have `settle()`, which a job calls at the end of each work unit. It returns
    the output that can go now, so that little is kept back.
    """

    def feed(self, batch: pa.RecordBatch) -> pa.RecordBatch | None:
        """Take more rows, and return the output that is ready, if any."""

    def flush(self) -> pa.RecordBatch | None:
        """The input has ended: return whatever is still held back."""

    def state(self) -> pa.RecordBatch | None:
        """The rows held back, in a form that `start` resumes from and `feed` also accepts.

        A job works on its units apart. It feeds their leftover states, in order, to one last pass,
        and flushes only that one.
        """


# What users may pass as one step, and as a job's steps.
AnyStep: TypeAlias = Step | StatefulStep | Callable[..., pa.RecordBatch]
Steps: TypeAlias = AnyStep | Iterable[AnyStep]


class PlainStep(Step):
    """A user's function, callable object or `StatefulStep`, as a `Step` that declares nothing."""

    def __init__(self, given: Any) -> None:
        self.given = given
        asks = takes_context(given, 1)
        if holds_rows(given):
            self.start, one = given.start, given.start(None)
            asks = takes_context(one.feed, 1) or takes_context(one.flush, 0)
        self.needs = ("place",) if asks else ()

    def apply(self, batch: pa.RecordBatch, context: Context) -> Iterable[pa.RecordBatch]:
        return [call_with_context(self.given, context, batch)]


class _Fitted(tuple[Step, ...]):
    """Steps whose `after` has been called, which must not happen twice."""


def as_steps(steps: Steps, behind: Sequence[Step] = ()) -> tuple[Step, ...]:
    """What a user passed as a job's steps, each a `Step` that is fitted to those before it.

    `behind` stands for the steps that made the input.
    """
    if isinstance(steps, _Fitted):
        return steps
    listed: list[Step] = []
    for step in steps if isinstance(steps, Iterable) and not callable(steps) else [steps]:
        mistaken = isinstance(step, type) or hasattr(step, "convert_tokens_to_ids")
        applies = isinstance(step, Step) and type(step).apply is not Step.apply
        if mistaken or not (callable(step) or holds_rows(step) or applies):
            raise ArrowtokError(
                f"{step!r:.80} is not a step. Pass one such as arrowtok.Tokenize(tokenizer), a "
                "function from record batch to record batch, or a StatefulStep."
            )
        listed.append(step.after((*behind, *listed)) if isinstance(step, Step) else PlainStep(step))
    return _Fitted(listed)


def as_given(step: Step) -> Any:
    """The object that the user passed for `step`."""
    return step.given if isinstance(step, PlainStep) else step


def holds_rows(step: Any) -> bool:
    """Whether a step is a `StatefulStep`."""
    return callable(getattr(step, "start", None))


def call_with_context(function: Any, context: Context, *arguments: Any) -> Any:
    """Call a user's function, with the context if it asks for one."""
    if takes_context(function, len(arguments)):
        return function(*arguments, context=context)
    return function(*arguments)


def takes_context(function: Any, arguments: int) -> bool:
    """Whether a parameter after the first `arguments` is named "context" and has no value yet."""
    try:
        parameters = list(inspect.signature(function).parameters.values())[arguments:]
    except (TypeError, ValueError):  # Some compiled functions do not say what they take.
        return False
    unset = (each for each in parameters if each.default is None or each.default is each.empty)
    return any(each.name == "context" and each.kind is not each.VAR_KEYWORD for each in unset)
