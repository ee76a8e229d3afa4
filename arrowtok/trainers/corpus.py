"""Whatever users train on, as Arrow text arrays of a bounded size."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import pyarrow as pa

from arrowtok.core.columns.text import require_text_column, text_array
from arrowtok.errors import ArrowtokError, RowError
from arrowtok.io.batching import BATCH_BYTES
from arrowtok.io.inputs import Inputs, ReadOptions, Source, open_source
from arrowtok.io.memory import is_in_memory
from arrowtok.io.readers import EXTENSIONS
from arrowtok.io.texts import read_texts, require_texts

_ROW_OVERHEAD = 8
_FILE_NAME = re.compile(rf".+({'|'.join(map(re.escape, EXTENSIONS))})(\.\w{{2,4}})?", re.IGNORECASE)


class Corpus(NamedTuple):
    """The text to train on, in batches, and its number of rows if that is known."""

    texts: Iterable[pa.LargeStringArray]
    rows: int | None = None


def open_corpus(source: Any, column: str, options: ReadOptions) -> Corpus:
    """A corpus from any `source` that `Tokenizer.train` takes."""
    if isinstance(source, pa.Array | pa.ChunkedArray):
        source = pa.table({column: source})
    elif _is_frame(source):
        source = pa.table({column: _column_of(source, column)})
    if is_in_memory(source) or _names_files(source, options):
        return open_files(source, column, options)
    if isinstance(source, bytes | Mapping) or not isinstance(source, Iterable):
        raise ArrowtokError(
            "Train on a path, a Table, a Dataset, an Arrow array or an iterable of strings, "
            f"not on {type(source).__name__}."
        )
    options.refuse_all_but((), "an iterable of texts")
    return Corpus(_text_arrays(_batches(source, column)))


def open_files(inputs: Inputs, column: str, options: ReadOptions) -> Corpus:
    return corpus_of(open_source(inputs, options, text_columns=[column]), column)


def corpus_of(source: Source, column: str) -> Corpus:
    require_texts(source, column)
    batches = (texts for unit in source.units for _, texts in read_texts(source, unit, column))
    return Corpus(batches, source.rows)


def _names_files(source: Any, options: ReadOptions) -> bool:
    """Whether `source` is a path or a list of paths, and not text."""
    if not isinstance(source, list | tuple) or not source:
        return isinstance(source, str | os.PathLike)
    if options.input_format or any(isinstance(each, os.PathLike) for each in source):
        return True
    if all(isinstance(each, str) and _FILE_NAME.fullmatch(each) for each in source):
        raise ArrowtokError(
            f"A list of strings is text to train on, but these look like files: {source[0]!r:.80}. "
            "To read them, pass pathlib.Path objects or name the input_format. "
            "To train on the names themselves, pass iter(names)."
        )
    return False


def _batches(items: Iterable[Any], column: str) -> Iterator[Any]:
    """Batches, as lists or Arrow arrays, from items that are rows or batches of rows."""
    rows: list[Any] = []
    size = 0
    for item in items:
        texts = _column_of(item, column)
        if isinstance(texts, pa.Array | pa.ChunkedArray):
            yield from (rows, texts)
            rows, size = [], 0
            continue
        for text in texts if isinstance(texts, list | tuple) else [texts]:
            rows.append(text)
            size += _ROW_OVERHEAD + (len(text) if isinstance(text, str) else 0)
            if size >= BATCH_BYTES:
                yield rows
                rows, size = [], 0
    yield rows


def _column_of(item: Any, column: str) -> Any:
    """The text or texts in one item: its `column` if it has columns, or else itself."""
    if isinstance(item, str):
        return item
    if isinstance(item, pa.RecordBatch | pa.Table):
        require_text_column(item.schema, column)
        return item[column]
    if not (isinstance(item, Mapping) or _is_frame(item)):
        return item
    names = list(item if isinstance(item, Mapping) else item.columns)
    if column not in names:
        raise ArrowtokError(f"There is no column {column!r}. The columns are: {names}.")
    return item[column] if isinstance(item, Mapping) else pa.table(item[[column]])[column]


def _is_frame(value: Any) -> bool:
    """Whether it is a pandas or Polars frame, whose iteration gives columns and not rows."""
    return type(value).__name__ == "DataFrame" and hasattr(value, "__arrow_c_stream__")


def _text_arrays(batches: Iterable[Any]) -> Iterator[pa.LargeStringArray]:
    """Each batch that has rows, as checked text."""
    rows = 0
    for batch in filter(len, batches):
        try:
            yield text_array(batch)
        except RowError as error:
            raise error.relocated(row=rows + error.row) from None
        rows += len(batch)
