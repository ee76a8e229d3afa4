"""Ids back to text."""

import warnings
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import pyarrow as pa

from arrowtok.decoders.cleanup import clean_up_spaces
from arrowtok.errors import ArrowtokError, ArrowtokWarning
from arrowtok.models import BPE
from arrowtok.settings import check_value, strict_options
from arrowtok.tokenizer.transformers_api.holder import Holder
from arrowtok.tokenizer.transformers_api.tensors import to_python


class Decoding(Holder):
    """The mixin for decoding."""

    __slots__ = ()

    @strict_options
    def decode_batch(self, ids: Any, *, skip_special_tokens: bool = False) -> pa.StringArray:
        """Decode rows of ids into an Arrow array of strings.

        Null rows stay null. An id that no token has, such as a label of -100, is an error.

        Args:
            ids: An Arrow column of lists of ids, a list of lists, or a matrix.
            skip_special_tokens: Leave special tokens out of the text.

        Example:
            >>> tok = Tokenizer.from_pretrained("fixtures/bpe")
            >>> ids = tok.encode_batch(["It works.", "Quiet!"], padding=True)["input_ids"]
            >>> tok.decode_batch(ids, skip_special_tokens=True).to_pylist()
            ['It works.', 'Quiet!']
        """
        check_value("skip_special_tokens", skip_special_tokens, bool)
        return self._snapshot.id_decoder.decode(ids, skip_special_tokens=skip_special_tokens)

    @strict_options
    def decode(
        self,
        token_ids: Any,
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
    ) -> Any:
        """Decode one id or one row of ids into a string, or a batch of rows into a list of them.

        As in transformers, an id that no token has is skipped, since a model's vocabulary is often
        padded. A negative one, such as a label of -100, is an error.

        Args:
            token_ids: The ids, as numbers, lists, a tensor or an Arrow array.
            skip_special_tokens: Leave special tokens out of the text.
            clean_up_tokenization_spaces: Remove the spaces before English punctuation and
                contractions. None leaves it to the tokenizer's attribute of that name. As in
                transformers, it does nothing for a BPE model.

        Example:
            >>> tok = Tokenizer.from_pretrained("fixtures/wordpiece")
            >>> tok.decode(tok.encode("It works."), skip_special_tokens=True)
            'it works.'
        """
        rows, single = _as_rows(token_ids)
        check_value("skip_special_tokens", skip_special_tokens, bool)
        texts = self._snapshot.id_decoder.decode(
            rows, skip_special_tokens=skip_special_tokens, skip_unused=True
        )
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
        """Decode rows of ids into a list of strings. Unlike `decode`, it always gives a list.

        Args:
            sequences: The rows of ids.
            skip_special_tokens, clean_up_tokenization_spaces: As in `decode`.

        Example:
            >>> tok = Tokenizer.from_pretrained("fixtures/bpe")
            >>> tok.batch_decode(tok(["It works.", "Quiet!"])["input_ids"])
            ['It works.', 'Quiet!']
        """
        if hasattr(sequences, "__len__") and not len(sequences):
            return []
        texts = self.decode(sequences, skip_special_tokens, clean_up_tokenization_spaces)
        return texts if isinstance(texts, list) else [texts]

    def convert_tokens_to_string(self, tokens: Iterable[str]) -> str:
        """Join tokens into text with the decoder, or by spaces if there is none.

        Args:
            tokens: The tokens, as strings.

        Example:
            >>> tok = Tokenizer.from_pretrained("fixtures/wordpiece")
            >>> tok.convert_tokens_to_string(["it", "work", "##s"])
            'it works'
        """
        decoder = self._definition.decoder
        return " ".join(tokens) if decoder is None else str(decoder([list(tokens)])[0].as_py())

    def _cleans_up(self, asked: bool | None) -> bool:
        """Whether to remove spaces before punctuation. Never for BPE, which warns if asked."""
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
    """`ids` as a batch of rows, and whether the caller gave a single row."""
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
