"""`tok(text)`, with transformers' defaults and the shapes of its results."""

from collections import UserDict
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple, Unpack

import numpy as np
import pyarrow as pa

from arrowtok.core.columns.python_lists import to_lists
from arrowtok.core.template import Slot
from arrowtok.engine.encoder import Encoder
from arrowtok.engine.layout.options import EncodeOptions
from arrowtok.errors import ArrowtokError
from arrowtok.settings import check_value, strict_options
from arrowtok.tokenizer.lazy_columns import is_in_map
from arrowtok.tokenizer.transformers_api.encoding import BatchEncoding
from arrowtok.tokenizer.transformers_api.holder import Holder
from arrowtok.tokenizer.transformers_api.keywords import EncodeKeywords, encode_options
from arrowtok.tokenizer.transformers_api.padding import padded
from arrowtok.tokenizer.transformers_api.tensors import (
    TensorKind,
    plain_option,
    to_tensor,
)


class Caller(Holder):
    """The mixin for calling a tokenizer, `encode` and `tokenize`."""

    __slots__ = ()

    def __call__(
        self,
        text: Any = None,
        text_pair: Any = None,
        text_target: Any = None,
        text_pair_target: Any = None,
        *,
        return_tensors: TensorKind | None = None,
        verbose: bool = True,
        **options: Unpack[EncodeKeywords],
    ) -> BatchEncoding:
        """Encode a text or a list of texts, and return lists or tensors as transformers does.

        Args:
            text: A string or a batch of strings. With `is_split_into_words`, a list of words or a
                batch of such lists.
            text_pair: The second text of each row, in the same form.
            text_target, text_pair_target: Target texts. Beside `text`, their ids come back as
                "labels". Alone, they are encoded in its place.
            return_tensors: "np" for NumPy, "pt" for PyTorch, or None for lists.
            verbose: Ignored. In transformers it controls a warning that arrowtok never gives.
            **options: Those of `encode_batch`, such as `padding`, `truncation` and `max_length`.
                Here the padding and truncation stored in the tokenizer's file do not apply, and
                `max_length` truncates by itself only when there is no padding.

        Example:
            >>> tok = Tokenizer.from_pretrained("fixtures/wordpiece")
            >>> tok("It works.")
            {'input_ids': [2, 152, 200, 18, 3], 'attention_mask': [1, 1, 1, 1, 1]}
            >>> tok(["It works.", "It"], padding=True, return_tensors="np")["input_ids"].shape
            (2, 5)
        """
        kind = plain_option(return_tensors)
        if kind is not None:
            check_value("return_tensors", kind, _TENSOR_KINDS)
        request = _request(self._definition.model_max_length, options)
        encode = partial(_encoding, self._encoder, request, kind)
        if text is None and text_target is None:
            raise ArrowtokError("The tokenizer needs text or text_target, and both are None.")
        if text is None:
            return encode(text_target, text_pair_target)
        encoding = encode(text, text_pair)
        if text_target is not None:
            encoding["labels"] = encode(text_target, text_pair_target)["input_ids"]
        return encoding

    def encode(
        self,
        text: Any,
        text_pair: Any = None,
        *,
        return_tensors: TensorKind | None = None,
        verbose: bool = True,
        **options: Unpack[EncodeKeywords],
    ) -> Any:
        """Encode a text, and return only its ids: the "input_ids" of calling the tokenizer.

        Args:
            text, text_pair, return_tensors, verbose: As in calling the tokenizer.
            **options: Those of `encode_batch`, such as `add_special_tokens` and `max_length`.

        Example:
            >>> tok = Tokenizer.from_pretrained("fixtures/wordpiece")
            >>> tok.encode("It works.", add_special_tokens=False)
            [152, 200, 18]
        """
        options.setdefault("return_attention_mask", False)
        return self(text, text_pair, return_tensors=return_tensors, **options)["input_ids"]

    @strict_options
    def tokenize(
        self,
        text: str,
        pair: str | None = None,
        add_special_tokens: bool = False,
        *,
        split_special_tokens: bool = False,
    ) -> list[str]:
        """Split a text into tokens, and return them as strings. Nothing is cut or padded.

        Args:
            text: The text.
            pair: A second text, whose tokens follow.
            add_special_tokens: Include the template's tokens, such as `[CLS]`.
            split_special_tokens: Treat a special token's spelling in the text as plain text.

        Example:
            >>> tok = Tokenizer.from_pretrained("fixtures/wordpiece")
            >>> tok.tokenize("It works.", add_special_tokens=True)
            ['[CLS]', 'it', 'works', '.', '[SEP]']
        """
        check_value("text", text, str)
        check_value("pair", pair, str | None)
        bare = EncodeOptions(
            add_special_tokens=False, split_special_tokens=split_special_tokens, truncation=False
        )
        texts = [self._encoder.tokenize(each, bare) for each in ((text, pair) if pair else (text,))]
        options = replace(bare, add_special_tokens=add_special_tokens)
        tokens: list[str] = []
        for item in self._encoder.layout(options, pair=bool(pair)).template:
            tokens += texts[item.sequence] if isinstance(item, Slot) else [item.spelling]
        return tokens


_JUST_STRINGS = {str}
_TENSOR_KINDS = TensorKind | None
_OWN_OPTIONS = ("text_pair", "text_target", "text_pair_target", "return_tensors", "verbose")


class _Request(NamedTuple):
    """A call's options, after transformers' defaults are applied."""

    options: EncodeOptions
    # Whether a row longer than the fixed width is kept, as in transformers. The encoder refuses it.
    allows_long_rows: bool


def _request(model_max_length: int | None, options: Mapping[str, Any]) -> _Request:
    try:
        return _as_transformers(model_max_length, **options)
    except TypeError:  # An option that cannot be hashed, and so is wrong. This says how.
        return _as_transformers.__wrapped__(model_max_length, **options)


@lru_cache(maxsize=256, typed=True)
def _as_transformers(model_max_length: int | None, /, **keywords: Any) -> _Request:
    """Check a call's options, and apply transformers' rules for when to pad and truncate."""
    given = {name: plain_option(value) for name, value in keywords.items()}
    asked = encode_options("The tokenizer", given, also=_OWN_OPTIONS)
    padding, truncation = asked.padding or False, asked.truncation
    if truncation is None:
        truncation = asked.max_length is not None and padding is False
    unlimited = asked.max_length is None and model_max_length is None
    if padding == "do_not_pad" or (unlimited and padding == "max_length"):
        padding = False
    options = replace(
        asked,
        padding=padding,
        truncation=False if unlimited else truncation,
        pad_to_multiple_of=asked.pad_to_multiple_of if padding else None,
        stride=asked.stride if asked.return_overflowing_tokens else None,
    )
    return _Request(options, padding == "max_length" and asked.truncation is None)


def _encoding(
    encoder: Encoder, request: _Request, kind: TensorKind | None, text: Any, pair: Any
) -> BatchEncoding:
    """Encode a call's texts or its targets, as lists or as tensors of `kind`."""
    options = request.options
    texts, pairs, single = _as_batch(text, pair, options.is_split_into_words)
    # Whatever the user's function does not read goes to disk as it is.
    stays_in_arrow = kind is None and not single and is_in_map()
    is_plain = pairs is None and type(texts) is list and set(map(type, texts)) == _JUST_STRINGS
    short = encoder.short_call(options)(texts) if is_plain and not stays_in_arrow else None
    result: dict[str, Any] = short or _columns(encoder, request, texts, pairs)
    if kind is not None:
        result = {name: to_tensor(name, column, kind) for name, column in result.items()}
    elif not stays_in_arrow:
        if not short:
            result = {name: to_lists(column) for name, column in result.items()}
        if single and not options.return_overflowing_tokens:
            result = {name: rows if name == "length" else rows[0] for name, rows in result.items()}
    return BatchEncoding(result, _Details(encoder, request, texts, pairs))


def _columns(encoder: Encoder, request: _Request, texts: Any, pairs: Any) -> dict[str, Any]:
    """The encoded columns: Arrow arrays, or lists if long rows must survive fixed padding."""
    options = request.options
    padding = encoder.layout(options, pair=pairs is not None).padding
    if padding is None or not request.allows_long_rows or options.nulls == "keep":
        return encoder.encode(texts, pairs, options).columns
    unpadded = replace(options, padding=False, pad_to_multiple_of=None)
    encoded = encoder.encode(texts, pairs, unpadded).columns
    columns = padded({name: to_lists(column) for name, column in encoded.items()}, padding)
    if "length" in columns:
        columns["length"] = [len(row) for row in columns["input_ids"]]
    return columns


class _Details(UserDict[str, Any]):
    """The columns that `BatchEncoding`'s methods need. Each is encoded when it is first used."""

    def __init__(self, encoder: Encoder, request: _Request, texts: Any, pairs: Any) -> None:
        super().__init__()
        self._encoder, self._request, self._texts = encoder, request, (texts, pairs)

    def __bool__(self) -> bool:
        return True

    def __missing__(self, name: str) -> Any:
        asked = {"return_offsets_mapping": name == "offset_mapping"}
        asked |= {"return_word_ids": name == "word_ids", "return_sequence_ids": True}
        request = self._request._replace(options=replace(self._request.options, **asked))  # type: ignore[arg-type]
        columns = _columns(self._encoder, request, *self._texts)
        rows = self[name] = to_lists(columns["input_ids" if name == "tokens" else name])
        if name == "tokens":
            spell = self._encoder.definition.spellings.get
            self[name] = [list(map(spell, row or ())) for row in rows]
        return self[name]


def _as_batch(text: Any, pair: Any, words: bool) -> tuple[Any, Any, bool]:
    """The texts and the pairs as batches, and whether the caller gave a single row.

    They are copies, because `_Details` reads them later, when the caller may have changed them.
    """
    if type(text) is str and pair is None:
        return [text], None, True
    text = _copied(text, "text")
    pair = None if pair is None else _copied(pair, "text_pair")
    if _is_row(text, words):
        return [text], [pair] if pair else None, True
    if pair is not None and _is_row(pair, words) and len(text):
        raise ArrowtokError("text is a batch, so text_pair must be a batch of the same length.")
    if pair is None and isinstance(text, list) and text and all(_is_pair(r, words) for r in text):
        return [row[0] for row in text], [row[1] for row in text], False
    return text, pair, False


def _copied(value: Any, name: str) -> Any:
    if isinstance(value, str | pa.Array | pa.ChunkedArray):
        return value
    if isinstance(value, bytes | dict) or not hasattr(value, "__len__"):
        raise ArrowtokError(f"{name} must be a string or a list, not {type(value).__name__}.")
    if isinstance(value, list) and set(map(type, value)) == {str}:
        return list(value)
    nested = (list, tuple, np.ndarray)
    return [_copied(row, name) if isinstance(row, nested) else row for row in value]


def _is_row(value: Any, words: bool) -> bool:
    """Whether `value` is one text and not a batch. With `words`, a text is a list of words."""
    if words and isinstance(value, list):
        return not value or isinstance(value[0], str)
    return isinstance(value, str)


def _is_pair(row: Any, words: bool) -> bool:
    return isinstance(row, list) and len(row) == 2 and isinstance(row[0], list if words else str)
