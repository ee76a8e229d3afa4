"""Ids back to text."""

import warnings
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import pyarrow as pa

from arrowtok.decoders.ids import clean_up_spaces
from arrowtok.errors import ArrowtokError, ArrowtokWarning
from arrowtok.models import BPE
from arrowtok.settings import check_value, strict_options
from arrowtok.tokenizer.transformers_api.holder import Holder
from arrowtok.tokenizer.transformers_api.tensors import to_python


class Decoding(Holder):
    __slots__ = ()

    @strict_options
    def decode_batch(self, ids: Any, *, skip_special_tokens: bool = False) -> pa.StringArray:
        """Decode an Arrow column of lists of ids, a list of lists, or a matrix."""
        check_value("skip_special_tokens", skip_special_tokens, bool)
        return self._snapshot.id_decoder.decode(ids, skip_special_tokens=skip_special_tokens)

    @strict_options
    def decode(
        self,
        token_ids: Any,
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
    ) -> Any:
        """The text of one id or one row of ids; for a batch of rows, a list of texts.

        `clean_up_tokenization_spaces` removes the spaces before English punctuation and
        contractions. None leaves it to the tokenizer's attribute of that name.
        """
        rows, single = _as_rows(token_ids)
        texts = self.decode_batch(rows, skip_special_tokens=skip_special_tokens)
        if self._cleans_up(clean_up_tokenization_spaces):
            texts = clean_up_spaces(texts)
        return texts[0].as_py() if single else texts.to_pylist()

    @strict_options
    def batch_decode(
        self,
        sequences: Any,
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
    ) -> list[str]:
        """`decode`, but always giving a list."""
        if hasattr(sequences, "__len__") and not len(sequences):
            return []
        texts = self.decode(sequences, skip_special_tokens, clean_up_tokenization_spaces)
        return texts if isinstance(texts, list) else [texts]

    def convert_tokens_to_string(self, tokens: Iterable[str]) -> str:
        decoder = self._definition.decoder
        return " ".join(tokens) if decoder is None else str(decoder([list(tokens)])[0].as_py())

    def _cleans_up(self, asked: bool | None) -> bool:
        check_value("clean_up_tokenization_spaces", asked, bool | None)
        if not isinstance(self._definition.model, BPE):
            return self._definition.clean_up_tokenization_spaces if asked is None else asked
        if asked:
            message = (
                "As in transformers, clean_up_tokenization_spaces does nothing for a BPE model, "
                "whose spaces are the text's own."
            )
            warnings.warn(message, ArrowtokWarning, stacklevel=4)
        return False


def _as_rows(ids: Any) -> tuple[Any, bool]:
    """A batch, and whether the caller gave a single row."""
    if isinstance(ids, Mapping) and "input_ids" in ids:
        ids = ids["input_ids"]
    if isinstance(ids, pa.Array | pa.ChunkedArray) and pa.types.is_nested(ids.type):
        return ids, False
    ids = ids.as_py() if isinstance(ids, pa.Scalar) else to_python(ids)
    if isinstance(ids, Integral):
        return [[ids]], True
    if isinstance(ids, str | bytes | Mapping) or not isinstance(ids, Iterable):
        raise ArrowtokError(f"Expected ids, not {ids!r:.80}.")
    rows = [to_python(each) for each in ids]
    return ([rows], True) if not rows or isinstance(rows[0], int) else (rows, False)
