"""Opening an input in the types that its steps want."""

import warnings
from collections.abc import Collection, Iterable, Sequence

import pyarrow as pa

from arrowtok.core.columns.nested import field_paths, overlaps, without
from arrowtok.errors import ArrowtokWarning
from arrowtok.io.inputs import Inputs, ReadOptions, Source, is_loaded, open_source
from arrowtok.io.readers.base import Written, may_be_read
from arrowtok.io.widening import has_text
from arrowtok.steps.chain.passes import ChainPass, Stage
from arrowtok.steps.output import empty_batch
from arrowtok.steps.protocol import Step, Steps, as_steps


class _Tokenized(Step):
    """Stands for the step that tokenized a loaded dataset."""

    columns_read = ()

    def __init__(self, tokenizer: object) -> None:
        self.tokenizer = tokenizer


def steps_for(inputs: Inputs, steps: Steps) -> tuple[Step, ...]:
    """`as_steps`, for steps that may take settings from the tokenizer of a loaded dataset."""
    tokenizers = open_source(inputs).tokenizers if is_loaded(inputs) else ()
    return as_steps(steps, [_Tokenized(each) for each in tokenizers[:1]])


def open_for(
    steps: Sequence[Step], inputs: Inputs, options: ReadOptions, written: Written | None = None
) -> Source:
    """Open the input of some steps. Where files have no types, what the steps read is text.

    `written` tells whether a column that no step reads can reach the output. None means all.
    """
    if any(step.columns_read is None for step in steps):
        written = may_be_read
    read = {name for step in steps for name in step.columns_read or ()}
    as_written = _as_written(steps)
    source = open_source(inputs, options, text_columns=read, as_written=as_written, written=written)
    _warn_of_json_text(steps, source.schema)
    return source


def _warn_of_json_text(steps: Sequence[Step], schema: pa.Schema) -> None:
    """Warn if a step that may read any column is given one as JSON text, quotes and all."""
    names = [field.name for field in schema if has_text(field)]
    if names and any(step.columns_read is None for step in steps):
        warnings.warn(
            f"No Arrow type holds all of {', '.join(map(repr, names[:5]))}, so steps get "
            "JSON text there, in which a string has quotes. To leave such a column out, list the "
            "others in input_columns.",
            ArrowtokWarning,
            stacklevel=2,
        )


def typed_if_seen(source: Source, steps: Sequence[Step], removed: Collection[str]) -> Source:
    """`source`, with Arrow's own types for the columns that steps want as written, if need be.

    That takes a look at every row, so it is done only for another step or the output.
    """
    if source.untyped and _is_seen(source.untyped, source.schema, steps, removed):
        return source.typed()
    return source


def column_names(given: str | Iterable[str] | None) -> list[str]:
    """An option that takes one name, several or none, as a list."""
    return [given] if isinstance(given, str) else list(given or ())


def _as_written(steps: Sequence[Step]) -> set[str]:
    """The columns that steps want as written, but for those that earlier steps make."""
    wanted, made = set[str](), set[str]()
    for step in steps:
        wanted |= set(column_names(step.columns_as_written)) - made
        made.update(step.columns_written)
    return wanted


def _is_seen(
    names: Collection[str], schema: pa.Schema, steps: Sequence[Step], removed: Collection[str]
) -> bool:
    """Whether one of these columns reaches the output, or a step that wants it in another way."""
    stages, rows = [Stage(step, (), ()) for step in steps], [0] * len(steps)
    trial = ChainPass(stages, schema, None, (), seed=0, rows=rows, states=(), last_measured=None)
    batch = empty_batch(schema)
    for index, step in enumerate(steps):
        if not (names := set(field_paths(batch.schema)).intersection(names)):
            return False
        if step.columns_read is None:
            return True
        others = set(step.columns_read).difference(column_names(step.columns_as_written))
        if any(overlaps(name, others) for name in names):
            return True
        batch = trial.try_empty(index, batch)
    return not set(field_paths(without(batch, removed).schema)).isdisjoint(names)
