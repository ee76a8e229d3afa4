"""Inputs as a fixed schema, work units, and record batches of a bounded size."""

from collections.abc import Callable, Collection

from arrowtok.io.files import FileSource
from arrowtok.io.memory import MemorySource, is_in_memory
from arrowtok.io.readers.options import ReadOptions
from arrowtok.io.source import Inputs, Source
from arrowtok.io.units import Unit

__all__ = ["Inputs", "ReadOptions", "Source", "Unit", "is_loaded", "open_source"]


def is_loaded(inputs: Inputs) -> bool:
    """Whether `inputs` is what `load` or `mix` returned, which makes its own source."""
    return hasattr(type(inputs), "__arrowtok_source__")


def open_source(
    inputs: Inputs,
    options: ReadOptions | None = None,
    *,
    text_columns: Collection[str] = (),
    as_written: Collection[str] = (),
    written: Callable[[str], bool] | None = None,
) -> Source:
    """Find the input, fix its schema and plan its units.

    `text_columns` are the columns that the steps read. A format without types, such as CSV, gives
    them as text even where they look like numbers. `as_written` are those whose nested JSON values
    must stay exactly as they are in the file. `written` says whether a column that no step
    reads can reach the output; by default all can.
    """
    options = options or ReadOptions()
    if is_loaded(inputs):
        options.refuse_all_but((), "a loaded dataset")
        return inputs.__arrowtok_source__()  # type: ignore[no-any-return]
    if is_in_memory(inputs):
        options.refuse_all_but((), "input that is already in memory")
        return MemorySource(inputs)
    return FileSource(inputs, options, text_columns, as_written, written)
