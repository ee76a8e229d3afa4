"""Encoding a batch: the engine turns texts into tokens, and layout turns those into columns."""

import warnings
from collections import Counter
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from arrowtok.core.columns.buffers import number_array
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.columns.text import text_array
from arrowtok.core.columns.tokens import TokenColumns
from arrowtok.core.definition import Definition
from arrowtok.core.template import Slot
from arrowtok.engine.engine import Detail, Engine, TokenLimit
from arrowtok.engine.layout.columns import COLUMN_MAKERS
from arrowtok.engine.layout.inputs import SECOND_TEXT, CheckedTexts, FlatTexts, read_inputs
from arrowtok.engine.layout.options import EncodeOptions
from arrowtok.engine.layout.resolving import Layout, Truncation, resolve_layout
from arrowtok.engine.layout.rows import OutputRows, unpadded_lengths
from arrowtok.engine.layout.windows import Windows, choose_windows
from arrowtok.engine.short_calls import ShortCall
from arrowtok.errors import ArrowtokWarning, RowError
from arrowtok.kernels.batch.rows import count_in_ranges
from arrowtok.kernels.runtime.types import Flags, Positions


class Encoded(NamedTuple):
    """The output columns of one batch."""

    columns: dict[str, pa.Array]
    # The input row of each output row. None when they are one to one.
    rows: Positions | None
    # Counts tokens, padding, truncated rows and so on. A function, so it costs nothing if unused.
    counts: Callable[[], Counter[str]]


class Encoder:
    """Encodes batches with one definition. Safe to share between threads and across fork."""

    def __init__(self, definition: Definition) -> None:
        self.definition = definition
        self.layout = lru_cache(maxsize=64)(partial(resolve_layout, definition))
        self._engine = Engine(definition)
        self.short_call = lru_cache(maxsize=64)(partial(ShortCall, definition, self._engine))
        self._has_warned = False

    def encode(
        self, texts: Any, pairs: Any, options: EncodeOptions, *, longest: int | None = None
    ) -> Encoded:
        """Encode `texts`, each with its second text in `pairs` unless that is None.

        If they are part of a larger input, `longest` is the length of its longest row, for padding.
        """
        layout = self.layout(options, pair=pairs is not None)
        inputs = read_inputs(texts, pairs, options)
        with inputs.original_row_numbers():
            tokens, windows = self._tokens_and_windows(inputs, layout, options, _detail(options))
            rows = OutputRows(layout, windows, _valid_windows(inputs, windows), longest)
        sources = _source_rows(inputs, windows)
        columns = {
            name: COLUMN_MAKERS[name](rows, tokens)
            if name in COLUMN_MAKERS
            else number_array(np.arange(len(rows.lengths)) if sources is None else sources)
            for name in layout.columns
        }
        if windows.truncated_rows and layout.truncation and layout.truncation.from_file:
            self._warn_of(layout.truncation)
        return Encoded(columns, sources, lambda: self._count(inputs, tokens, rows))

    def lengths(self, texts: Any, pairs: Any, options: EncodeOptions) -> Positions:
        """The length of each output row before padding."""
        layout = self.layout(options, pair=pairs is not None)
        inputs = read_inputs(texts, pairs, options)
        with inputs.original_row_numbers():
            _, windows = self._tokens_and_windows(inputs, layout, options, Detail.IDS)
        return unpadded_lengths(layout, windows, _valid_windows(inputs, windows))

    def tokenize(self, text: str, options: EncodeOptions) -> list[str]:
        """The spellings of one text's own tokens."""
        row = Pieces.of(text_array([text]))
        return self._engine.spell(row, split_special=options.split_special_tokens)

    def _tokens_and_windows(
        self, inputs: CheckedTexts, layout: Layout, options: EncodeOptions, detail: Detail
    ) -> tuple[TokenColumns, Windows]:
        """The tokens of all first texts and then all second ones, and which go into which row."""

        def encode(number: int, limit: TokenLimit | None) -> TokenColumns:
            try:
                return self._tokens(inputs.texts[number], options, detail, limit)
            except RowError as error:
                row = inputs.texts[number].row_of(error.row)
                raise error.relocated(row=row, within=SECOND_TEXT if number else "") from None

        limits = [_token_limit(layout.truncation, number) for number in range(len(inputs.texts))]
        parts = [encode(number, limit) for number, limit in enumerate(limits)]
        if len(parts) == 2 and _needs_true_lengths(parts, layout.truncation):
            parts, limits = [encode(number, None) for number in range(2)], []
        tokens = TokenColumns.concatenate(parts)
        starts = tokens.bounds[:-1].reshape(len(parts), -1)
        lengths = tokens.bounds[1:].reshape(len(parts), -1) - starts
        leading = next(item.sequence for item in layout.template if isinstance(item, Slot))
        windows = choose_windows(starts, lengths, layout.truncation, leading)
        if skipped := sum(sum(limit.skipped) for limit in limits if limit):
            windows = windows._replace(truncated_tokens=windows.truncated_tokens + skipped)
        return tokens, windows

    def _tokens(
        self, text: FlatTexts, options: EncodeOptions, detail: Detail, limit: TokenLimit | None
    ) -> TokenColumns:
        """The tokens of each row. Rows given as words are encoded word by word, and regrouped."""
        strings, split_special = Pieces.of(text.strings), options.split_special_tokens
        tokens = self._engine.encode(strings, detail, split_special=split_special, limit=limit)
        if text.words is None:
            return tokens
        if tokens.word_ids is not None:
            numbers = np.arange(len(strings)) - text.words[:-1].repeat(np.diff(text.words))
            word_ids = numbers.astype(np.int32).repeat(np.diff(tokens.bounds))
            tokens = tokens._replace(word_ids=word_ids)
        return tokens._replace(bounds=tokens.bounds[text.words])

    def _count(self, inputs: CheckedTexts, tokens: TokenColumns, rows: OutputRows) -> Counter[str]:
        padding, unknown = int(rows.pads.sum()), self.definition.unknown_id
        starts, lengths, _, truncated_rows, truncated_tokens = rows.windows
        return Counter(
            tokens=rows.size - padding,
            padding=padding,
            truncated_rows=truncated_rows,
            truncated_tokens=truncated_tokens,
            null_rows=inputs.null_rows,
            unknown_tokens=0
            if unknown is None
            else count_in_ranges(tokens.ids, starts.ravel(), lengths.ravel(), unknown),
        )

    def _warn_of(self, truncation: Truncation) -> None:
        if not self._has_warned:
            self._has_warned = True
            message = (
                f"Rows were cut to {truncation.max_length} tokens, as the tokenizer's file asks. "
                f"Pass truncation=False to keep them whole, or max_length to choose the limit."
            )
            warnings.warn(message, ArrowtokWarning, stacklevel=4)


def _detail(options: EncodeOptions) -> Detail:
    if options.return_word_ids:
        return Detail.WORDS
    return Detail.OFFSETS if options.return_offsets_mapping else Detail.IDS


def _token_limit(truncation: Truncation | None, text: int) -> TokenLimit | None:
    """How many tokens of the first (0) or second (1) text are needed, or None for all.

    It is one more than fit, which shows that the text was truncated.
    """
    if truncation is None or truncation.stride is not None:
        return None
    if truncation.strategy == ("only_second", "only_first")[text]:
        return None
    return TokenLimit(truncation.text_budget + 1, from_end=truncation.side == "left")


def _needs_true_lengths(pair: list[TokenColumns], truncation: Truncation | None) -> bool:
    """Whether a pair must be encoded again without a token limit.

    An odd token budget gives its extra token to the longer text, and a limit hides which that is.
    """
    if truncation is None or truncation.stride is not None or truncation.text_budget % 2 == 0:
        return False
    first, second = (np.diff(text.bounds) > truncation.text_budget for text in pair)
    return bool((first & second).any())


def _valid_windows(inputs: CheckedTexts, windows: Windows) -> Flags | None:
    """Which output rows are not null, or None when all are."""
    if inputs.valid is None or windows.rows is None:
        return inputs.valid
    return inputs.valid[windows.rows]


def _source_rows(inputs: CheckedTexts, windows: Windows) -> Positions | None:
    """The caller's row for each output row, or None when they are one to one."""
    if inputs.kept is None:
        return windows.rows
    return inputs.kept if windows.rows is None else inputs.kept[windows.rows]
