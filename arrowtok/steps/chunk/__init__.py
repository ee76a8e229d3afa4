"""The step that splits documents into texts that fit a number of tokens."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from arrowtok.core.caching import cached_property
from arrowtok.core.columns.buffers import number_array, string_array
from arrowtok.core.columns.nested import without
from arrowtok.core.columns.text import require_text_column, text_buffers
from arrowtok.core.roles import is_random
from arrowtok.core.template import Special
from arrowtok.engine.layout.inputs import read_inputs
from arrowtok.engine.layout.options import EncodeOptions, Nulls
from arrowtok.errors import ArrowtokError, RowError
from arrowtok.kernels.runtime.types import Bytes, Positions
from arrowtok.settings import check_at_least, settings
from arrowtok.steps.builtin import Longest
from arrowtok.steps.builtin.tokenizing import TokenizingStep, naming
from arrowtok.steps.chunk.sections import joined, sections_of
from arrowtok.steps.chunk.splitter import Splitter
from arrowtok.steps.output import Output, bounded_runs, row_bytes

# In bytes for each token: of max_length in a section, and of overlap in the text before it.
_SECTION_BYTES, _LEAD_BYTES = 256, 16
_LEAST_SECTION_BYTES = 1 << 14
# How much text is tokenized at once. It takes some 30 times as much memory.
_GROUP_BYTES = 4 << 20


@settings
class Chunk(TokenizingStep):
    """A step that splits each document into rows whose texts fit `max_length` tokens.

    The text column then holds the chunk, which is `document[start:end]`, and the other columns are
    repeated. A chunk ends with the last paragraph that fits, or else the last sentence, line, word
    or character. No text is lost, and an empty document gives one empty chunk.

    Args:
        tokenizer: One of arrowtok, tokenizers or transformers. It is kept as it is now.
        max_length: The most tokens of a chunk that is tokenized alone, with its special tokens.
            So `Tokenize` with the same options truncates nothing.
        overlap: Up to about so many tokens from the end of a chunk also begin the next.
        column: The text column.
        output_prefix: Put before the names `start` and `end`.
        add_special_tokens, append_eos, split_special_tokens, nulls: As in `Tokenize`.

    Example:
        >>> step = Chunk(Tokenizer.from_pretrained("fixtures/wordpiece"), max_length=12)
        >>> step({"text": ["It is good. It is not bad."]})
        {'text': ['It is good. ', 'It is not bad.'], 'start': [0, 12], 'end': [12, 26]}
    """

    tokenizer: Any = field()  # With no default, though `Step` has one.
    _: KW_ONLY
    max_length: int = 256
    overlap: int = 0
    column: str = "text"
    output_prefix: str = ""
    add_special_tokens: bool = True
    append_eos: bool = False
    split_special_tokens: bool = False
    nulls: Nulls = "error"

    def __post_init__(self) -> None:
        check_at_least("overlap", self.overlap, 0)
        self._freeze_tokenizer()
        if is_random(self._snapshot.definition.model):
            raise ArrowtokError(
                "This tokenizer samples its tokens, so no chunk is sure to fit. Chunk with one "
                "that has no dropout or sampling."
            )
        if self._budget <= self.overlap:
            raise ArrowtokError(
                f"max_length={self.max_length} leaves no room for new text beside "
                f"{self.max_length - self._budget} special tokens and an overlap of {self.overlap}."
            )
        if len(set(self.columns_written)) < 3:
            raise ArrowtokError(f"The text column is called {self.column!r}: set output_prefix.")

    @cached_property
    def _options(self) -> EncodeOptions:
        masks = {"return_attention_mask": False, "return_token_type_ids": False}
        return self._given_options(max_length=None, truncation=False, padding=False, **masks)

    @cached_property
    def _budget(self) -> int:
        """The tokens that are left for text."""
        return int(self.max_length) - sum(isinstance(x, Special) for x in self._layout.template)

    @property
    def _columns_read(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def columns_written(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.column, self.output_prefix + "start", self.output_prefix + "end"

    def _check(self, schema: pa.Schema) -> None:
        require_text_column(schema, self.column)
        for name in self.columns_written[1:]:
            if name in schema.names:
                raise ArrowtokError(
                    f"Chunk would replace the column {name!r}. Set output_prefix, such as 'chunk_'."
                )

    def _output_bytes(self, batch: pa.RecordBatch | pa.Table, longest: Longest) -> Positions:
        self._check(batch.schema)
        growth = -(-self._budget // (self._budget - self.overlap))
        return row_bytes(batch.select([self.column])) * growth

    def _produce(self, batch: pa.RecordBatch, longest: Longest) -> Output:
        self._check(batch.schema)
        with naming(self.column):
            inputs = read_inputs(batch[self.column], None, self._options)
            data, *documents = text_buffers(inputs.texts[0].strings)
            with inputs.original_row_numbers():
                rows, starts, ends, *in_bytes = self._chunks(data, *documents)
        valid = None if inputs.valid is None else inputs.valid[rows]
        texts = string_array(*joined(data, *in_bytes), valid)
        columns = texts, number_array(starts, valid), number_array(ends, valid)
        # A null that is kept is counted by the step that tokenizes it.
        counts = {} if self.nulls == "keep" else {"null_rows": inputs.null_rows}
        rows = rows if inputs.kept is None else inputs.kept[rows]
        return _Chunks(dict(zip(self.columns_written, columns, strict=True)), rows, counts=counts)

    def _chunks(self, data: Bytes, starts: Positions, ends: Positions) -> Positions:
        """As `Splitter.chunks`, for whole documents."""
        size = max(_SECTION_BYTES * int(self.max_length), _LEAST_SECTION_BYTES)
        size, budget = min(size, len(data)), min(self._budget, 1 << 40)  # Both must fit an int64.
        sections = sections_of(data, starts, ends, size, _LEAD_BYTES * int(self.overlap))
        options = replace(self._options, add_special_tokens=False, append_eos=False)
        encoder, found = self._snapshot.encoder, [np.empty((5, 0), np.int64)]
        for run in bounded_runs(sections.ends - sections.starts, _GROUP_BYTES):
            group = sections.slice(*run)
            try:
                splitter = Splitter(data, group, encoder, options, budget, int(self.overlap))
                found.append(splitter.chunks())
            except RowError as error:
                raise error.relocated(row=group.rows.item(error.row)) from None
        return np.ascontiguousarray(np.hstack(found))


class _Chunks(Output):
    """An output whose documents are not repeated, and so do not count for the size of its parts."""

    def joined_in_parts(self, batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
        return super().joined_in_parts(without(batch, self.columns))
