"""The step that turns a text column into token columns."""

from collections.abc import Collection
from dataclasses import KW_ONLY, field, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from arrowtok.core.caching import cached_property
from arrowtok.core.columns.text import require_text_column, text_array
from arrowtok.engine.layout.options import EncodeOptions
from arrowtok.engine.layout.resolving import Layout
from arrowtok.errors import ArrowtokError
from arrowtok.kernels.runtime.types import Positions
from arrowtok.settings import check_at_least, settings
from arrowtok.steps.builtin import Longest
from arrowtok.steps.builtin.labels import require_lists, unprefixed_offsets, word_labels
from arrowtok.steps.builtin.repadding import repadded
from arrowtok.steps.builtin.tokenizing import TokenizingStep, naming
from arrowtok.steps.output import Output, is_far_from_a_chunk
from arrowtok.steps.tokenize.label_names import checked_names, label_ids, require_labels
from arrowtok.steps.tokenize.targets import Targets


@settings
class Tokenize(EncodeOptions, TokenizingStep):
    """A step that appends the token columns of a text column to each batch.

    Call it on a record batch or a table, pass it to `dataset.map(..., batched=True)`, or give it to
    `stream`, `run` or `map_dataset`.

    Args:
        tokenizer: One of arrowtok, tokenizers or transformers. It is kept as it is now.
        column, pair_column: Where the text is read, and a second text for pairs.
        text_prefix: Text to put before each row of `column`.
        output_prefix: Put before the name of each new column.
        word_labels_column: Has an integer or a name for each pre-split word, which becomes the
            `labels` of the word's first token.
        label_names: Those names in the order of their ids: a list, or a `datasets.ClassLabel`.
        target_column, max_target_length: Text to encode as `labels`, and the most tokens of it.
        padding, pad_to_multiple_of, padding_side, pad_token: As in `Tokenizer.encode_batch`.
        truncation, max_length, truncation_side, return_overflowing_tokens, stride: Likewise.
        add_special_tokens, append_eos, split_special_tokens, is_split_into_words, nulls: Likewise.
        return_attention_mask, return_token_type_ids, return_special_tokens_mask: Likewise.
        return_offsets_mapping, return_word_ids, return_sequence_ids: Likewise.
        return_position_ids, return_length: Likewise.

    Example:
        >>> import pyarrow as pa
        >>> step = Tokenize(families.characters("ab"), padding="longest")
        >>> step(pa.record_batch({"text": ["a", "ab"]})).to_pydict()
        {'text': ['a', 'ab'], 'input_ids': [[5, 0], [5, 6]], 'attention_mask': [[1, 0], [1, 1]]}
    """

    tokenizer: Any = field()  # With no default, though `Step` has one.
    _: KW_ONLY
    column: str = "text"
    pair_column: str | None = None
    text_prefix: str = ""
    output_prefix: str = ""
    word_labels_column: str | None = None
    label_names: Any = None
    target_column: str | None = None
    max_target_length: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_at_least("max_target_length", self.max_target_length, 1)
        if self.max_target_length is not None and self.target_column is None:
            raise ArrowtokError("max_target_length needs target_column.")
        if self.text_prefix and self.is_split_into_words:
            raise ArrowtokError("text_prefix cannot be used with is_split_into_words.")
        if self.word_labels_column is not None:
            if not self.is_split_into_words:
                raise ArrowtokError("word_labels_column needs is_split_into_words=True.")
            if self.pair_column is not None or self.target_column is not None:
                raise ArrowtokError("word_labels_column excludes pair_column and target_column.")
        if self.label_names is not None:
            if self.word_labels_column is None:
                raise ArrowtokError("label_names needs word_labels_column.")
            object.__setattr__(self, "label_names", checked_names(self.label_names))
        self._freeze_tokenizer()
        self._pads_to_longest  # noqa: B018  # Options that do not suit the tokenizer raise now.

    @cached_property
    def _layout(self) -> Layout:
        return self._snapshot.encoder.layout(self._options, pair=self.pair_column is not None)

    @cached_property
    def _targets(self) -> Targets | None:
        if self.target_column is None:
            return None
        encoder, limit = self._snapshot.encoder, self.max_target_length
        return Targets(encoder, self.target_column, self._options, limit)

    @cached_property
    def _working_options(self) -> EncodeOptions:
        """`_options`, plus the columns that are needed for word labels and for a text prefix."""
        options = self._options
        if self.word_labels_column is not None:
            options = replace(options, return_word_ids=True)
        if self.text_prefix and self.return_offsets_mapping:
            options = replace(options, return_sequence_ids=True)
        return options

    @property
    def _columns_read(self) -> tuple[str, ...]:
        names = (self.column, self.pair_column, self.word_labels_column, self.target_column)
        return tuple(name for name in names if name is not None)

    @property
    def columns_written(self) -> tuple[str, ...]:  # type: ignore[override]
        labelled = self.word_labels_column is not None or self.target_column is not None
        return super().columns_written[: None if labelled else -1]

    @property
    def _row_number_column(self) -> str | None:
        return self._name("overflow_to_sample_mapping") if self.return_overflowing_tokens else None

    @property
    def _pads_to_longest(self) -> bool:
        targets = self._targets
        return self._layout.pads_to_longest or bool(targets and targets.layout.pads_to_longest)

    def _check(self, schema: pa.Schema) -> None:
        for name in (self.column, self.pair_column):
            if name is not None and self.is_split_into_words:
                require_lists(schema, name, "words")
            elif name is not None:
                require_text_column(schema, name)
        if self.word_labels_column is not None:
            require_labels(schema, self.word_labels_column, has_names=self.label_names is not None)
        if self.target_column is not None:
            require_text_column(schema, self.target_column)

    def _is_small(self, table: pa.Table) -> bool:
        if self._pads_to_longest or self.return_overflowing_tokens:
            return False
        padding = self._layout.padding
        return is_far_from_a_chunk(table, padding.width_for(0) if padding else 0)

    def _produce(self, batch: pa.RecordBatch, longest: Longest) -> Output:
        encoder = self._snapshot.encoder
        texts, pairs = self._texts(batch)
        with naming(self.column, self.pair_column):
            made, rows, count = encoder.encode(
                texts, pairs, self._working_options, longest=longest.get(self._name("input_ids"))
            )
        columns, counts = {name: made[name] for name in self._layout.columns}, count()
        if self.text_prefix and self.return_offsets_mapping:
            columns["offset_mapping"] = unprefixed_offsets(made, len(self.text_prefix))
        if self.word_labels_column is not None:
            with naming(self.word_labels_column):
                labels = label_ids(batch[self.word_labels_column], self.label_names)
                columns["labels"] = word_labels(made["word_ids"], rows, texts, labels)
        if self._targets is not None:
            columns["labels"] = self._targets.labels(
                batch, texts, pairs, rows, longest.get(self._name("labels")), counts
            )
        return Output(self._prefixed(columns), self._with_rows(rows, len(batch)), counts=counts)

    def _lengths(self, batch: pa.RecordBatch) -> dict[str, Positions]:
        lengths = {}
        texts, pairs = self._texts(batch)
        if self._layout.pads_to_longest:
            with naming(self.column, self.pair_column):
                own = self._snapshot.encoder.lengths(texts, pairs, self._options)
            lengths[self._name("input_ids")] = own
        if self._targets is not None and self._targets.layout.pads_to_longest:
            lengths[self._name("labels")] = self._targets.lengths(batch, texts, pairs)
        return lengths

    def repad(self, batch: pa.RecordBatch, added: Collection[str]) -> pa.RecordBatch:
        if self._targets is not None:
            batch = repadded(batch, {self._name("labels"): "target"}, self._targets.layout)
        return super().repad(batch, added)

    @property
    def _padded_columns(self) -> tuple[str, ...]:
        return self._layout.columns if self.word_labels_column is None else super()._padded_columns

    def _texts(self, batch: pa.RecordBatch) -> tuple[pa.Array, pa.Array | None]:
        """A batch's texts, with the prefix, and the second texts if there are pairs."""
        self._check(batch.schema)
        texts = batch[self.column]
        if self.text_prefix:
            with naming(self.column):
                texts = text_array(texts)
            prefix, nothing = (pa.scalar(each, texts.type) for each in (self.text_prefix, ""))
            texts = pc.binary_join_element_wise(prefix, texts, nothing)
        if self._targets is not None:
            texts = self._targets.sharing_nulls(batch, texts)
        return texts, None if self.pair_column is None else batch[self.pair_column]

    def _name(self, column: str) -> str:
        return self.output_prefix + column
