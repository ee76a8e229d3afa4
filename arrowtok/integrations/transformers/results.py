"""transformers' `BatchEncoding`, for a batch that our engine encoded."""

import sys
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
from transformers import BatchEncoding

from arrowtok.core.caching import cached_property
from arrowtok.core.columns.python_lists import to_lists
from arrowtok.engine.layout.options import EncodeOptions
from arrowtok.engine.layout.resolving import Layout
from arrowtok.integrations.transformers.mirror import Mirror
from arrowtok.tokenizer.lazy_columns import column_for, read_all, values_for
from arrowtok.tokenizer.transformers_api.encoding import TokenizerColumns

# The modules in which a `BatchEncoding`'s own methods live.
_OWN_READERS = ("collections", "transformers.tokenization_utils_base")


@dataclass(frozen=True)
class Call:
    """All that it takes to encode a batch again, for what its result did not ask for."""

    mirror: Mirror
    options: EncodeOptions
    texts: pa.Array
    pairs: pa.Array | None
    pad_type_id: int

    @property
    def layout(self) -> Layout:
        return self.mirror.snapshot.encoder.layout(self.options, pair=self.pairs is not None)

    def columns(self, **changes: Any) -> dict[str, pa.Array]:
        options = replace(self.options, **changes) if changes else self.options
        return self.mirror.snapshot.encoder.encode(self.texts, self.pairs, options).columns

    def has_same_offsets(self) -> bool:
        sides = (each for each in (self.texts, self.pairs) if each is not None)
        words = self.options.is_split_into_words
        return all(self.mirror.has_same_offsets(s.flatten() if words else s) for s in sides)

    @cached_property
    def word_ids(self) -> list[Any]:
        return to_lists(self.columns(return_word_ids=True)["word_ids"])

    @cached_property
    def sequence_ids(self) -> list[Any]:
        columns = self.columns(return_sequence_ids=True, return_offsets_mapping=False)
        return to_lists(columns["sequence_ids"])

    def encodings(self) -> list[Any]:
        """tokenizers' own `Encoding` of each row, which only it can make."""
        backend, options, layout = self.mirror.backend(), self.options, self.layout
        backend.encode_special_tokens = options.split_special_tokens
        if cut := layout.truncation:
            how = {"stride": cut.stride or 0, "strategy": cut.strategy, "direction": cut.side}
            backend.enable_truncation(cut.max_length, **how)
        if pad := layout.padding:
            backend.enable_padding(
                direction=pad.side,
                pad_id=pad.id,
                pad_type_id=self.pad_type_id,
                pad_token=options.pad_token,
                length=pad.width,
                pad_to_multiple_of=options.pad_to_multiple_of,
            )
        rows = self.texts.to_pylist()
        rows = rows if self.pairs is None else list(zip(rows, self.pairs.to_pylist(), strict=True))
        encodings = backend.encode_batch(
            rows,
            is_pretokenized=options.is_split_into_words,
            add_special_tokens=options.add_special_tokens,
        )
        if not options.return_overflowing_tokens:
            return list(encodings)
        return [window for each in encodings for window in (each, *each.overflowing)]


class AcceleratedEncoding(BatchEncoding):  # type: ignore[misc]
    """Its columns turn into lists when read, and its `encodings` are made when asked for."""

    def __init__(self, data: Any = None, call: Any = None, *args: Any, **kwargs: Any) -> None:
        # Code that rebuilds a mapping by its type passes no call, or transformers' own arguments.
        self._call = call if isinstance(call, Call) else None
        if self._call is None:
            super().__init__(data, *([] if call is None and not args else [call]), *args, **kwargs)
        else:
            self.data = TokenizerColumns(data)
            self._n_sequences = 1 if call.pairs is None else 2

    @property
    def data(self) -> Any:
        """The columns. A user's code may hand them to C, which would find the arrays."""
        data, reader = vars(self)["data"], sys._getframe(1).f_globals.get("__name__", "")
        is_own = reader == __name__ or reader.startswith(_OWN_READERS)
        return data if is_own or not isinstance(data, TokenizerColumns) else read_all(data)

    @data.setter
    def data(self, columns: Any) -> None:
        self.__dict__["data"] = columns

    def __getitem__(self, item: Any) -> Any:
        if isinstance(item, str) and isinstance(data := vars(self)["data"], TokenizerColumns):
            return column_for(data, item)
        return super().__getitem__(item)

    def __reduce__(self) -> tuple[Any, ...]:
        return BatchEncoding, (dict(self.data), self._encodings)

    def values(self) -> Any:
        if isinstance(self.data, TokenizerColumns):
            return values_for(self.data, sys._getframe(1))
        return super().values()

    @cached_property
    def _encodings(self) -> list[Any] | None:
        return None if self._call is None else self._call.encodings()

    @property
    def is_fast(self) -> bool:
        return self._call is not None or bool(super().is_fast)

    def word_ids(self, batch_index: int = 0) -> Any:
        if self._call is None:
            return super().word_ids(batch_index)
        return list(self._call.word_ids[batch_index])

    def sequence_ids(self, batch_index: int = 0) -> Any:
        if self._call is None or not self._call.mirror.has_same_sequence_ids:
            return super().sequence_ids(batch_index)
        return list(self._call.sequence_ids[batch_index])
