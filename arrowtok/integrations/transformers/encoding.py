"""A batch call of a transformers tokenizer, on our engine. None means that theirs must do it."""

import sys
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
from transformers import BatchEncoding

from arrowtok.core.columns.list_arrays import row_lengths
from arrowtok.core.columns.python_lists import to_lists
from arrowtok.core.template import Slot
from arrowtok.engine.layout.options import EncodeOptions
from arrowtok.errors import ArrowtokError
from arrowtok.integrations.transformers.mirror import Mirror, mirror_of
from arrowtok.integrations.transformers.results import AcceleratedEncoding, Call
from arrowtok.tokenizer.lazy_columns import is_in_map
from arrowtok.tokenizer.transformers_api.tensors import plain_option, to_tensor

# A batch gains from about this many characters, where a row costs transformers as much as 64.
_LEAST_CHARACTERS, _CHARACTERS_PER_ROW = 2048, 64

# The options that mean the same to transformers and to us.
_SAME = (
    *("add_special_tokens", "is_split_into_words", "return_overflowing_tokens"),
    *("return_special_tokens_mask", "return_offsets_mapping", "return_length"),
)
_LAYOUT = (
    *("padding_strategy", "truncation_strategy", "max_length", "stride"),
    *("pad_to_multiple_of", "padding_side"),
)
_KNOWN = {
    *(*_SAME, *_LAYOUT, "verbose", "split_special_tokens"),
    *("return_tensors", "return_token_type_ids", "return_attention_mask"),
}


def encode_batch(tokenizer: Any, rows: Any, pairs: Any, given: dict[str, Any]) -> Any:
    """What the tokenizer's backend gives for these rows, under options that transformers resolved.

    Whatever we refuse is left to transformers, so that the errors are its own.
    """
    if not _is_worth_it(rows) or any(given[name] for name in given.keys() - _KNOWN):
        return None
    if (mirror := mirror_of(tokenizer)) is None:
        return None
    try:
        options = _options(tokenizer, mirror, given)
        call = Call(mirror, options, *_texts(rows, pairs, options), tokenizer.pad_token_type_id)
        if _may_differ(call):
            return None
        # As transformers would: this checks the settings, and they are saved with the tokenizer.
        tokenizer.set_truncation_and_padding(**{name: given[name] for name in _LAYOUT})
        columns = call.columns()
    except (ArrowtokError, pa.ArrowException, KeyError, OverflowError, TypeError, ValueError):
        return None
    _warn_of_long_rows(tokenizer, columns["input_ids"], given)
    return _result(columns, call, plain_option(given.get("return_tensors")))


def _is_worth_it(rows: Any) -> bool:
    if not isinstance(rows, list | tuple) or len(rows) < 2:
        return False
    missing = _LEAST_CHARACTERS - _CHARACTERS_PER_ROW * len(rows)
    return (
        missing <= 0
        or sum(len(row if isinstance(row, str) else str(row)) for row in rows) > missing
    )


def _options(tokenizer: Any, mirror: Mirror, given: dict[str, Any]) -> EncodeOptions:
    own = {name: given[name] for name in _SAME if name in given}
    for name in ("token_type_ids", "attention_mask"):
        asked = given.get(f"return_{name}")
        own[f"return_{name}"] = name in tokenizer.model_input_names if asked is None else asked
    splits = given.get("split_special_tokens")
    own["split_special_tokens"] = tokenizer.split_special_tokens if splits is None else splits
    own["padding"] = plain_option(given.get("padding_strategy", "do_not_pad"))
    own["truncation"] = plain_option(given.get("truncation_strategy", "do_not_truncate"))
    if own["padding"] != "do_not_pad":
        own["padding_side"] = given.get("padding_side") or tokenizer.padding_side
        own["pad_to_multiple_of"] = given.get("pad_to_multiple_of")
        own["pad_token"] = mirror.definition.spellings.get(tokenizer.pad_token_id)
    if own["truncation"] != "do_not_truncate":
        own |= {"truncation_side": tokenizer.truncation_side, "stride": given.get("stride") or None}
    if own["truncation"] != "do_not_truncate" or own["padding"] == "max_length":
        own["max_length"] = given.get("max_length")
    return _checked_options(**own)


_checked_options = lru_cache(maxsize=256, typed=True)(EncodeOptions)


def _texts(rows: Sequence[Any], pairs: Any, options: EncodeOptions) -> tuple[Any, Any]:
    """The first and any second texts, copied into Arrow arrays."""
    words = options.is_split_into_words
    first = rows[0][0] if words and isinstance(rows[0], list | tuple) and rows[0] else rows[0]
    if pairs is None and isinstance(first, list | tuple) and rows[0]:
        _require(set(map(len, rows)) == {2} and set(map(type, rows)) <= {list, tuple})
        rows, pairs = zip(*rows, strict=True)
    _require(pairs is None or (isinstance(pairs, list | tuple) and len(pairs) == len(rows)))
    return _array(rows, words), None if pairs is None else _array(pairs, words)


def _array(rows: Sequence[Any], words: bool) -> pa.Array:
    _require(not words or set(map(type, rows)) <= {list, tuple})
    array = pa.array(rows)  # Given a type, Arrow would take bytes for text.
    _require(array.type == (pa.list_(pa.string()) if words else pa.string()))
    return array


def _require(condition: bool) -> None:
    if not condition:
        raise TypeError("This is not a batch that we can read as transformers would.")


def _may_differ(call: Call) -> bool:
    """Whether the call meets a case in which we depart from tokenizers on purpose."""
    options, layout = call.options, call.layout
    if options.return_token_type_ids:
        if layout.padding and call.pad_type_id:
            return True
        renumbered = (
            item.type_id != item.sequence for item in layout.template if isinstance(item, Slot)
        )
        if options.return_overflowing_tokens and any(renumbered):
            return True
    return options.return_offsets_mapping and not call.has_same_offsets()


def _warn_of_long_rows(tokenizer: Any, ids: pa.Array, given: dict[str, Any]) -> None:
    if given.get("max_length") is None:
        lengths = row_lengths(ids)
        first_long = int(lengths[np.argmax(lengths > min(tokenizer.model_max_length, 2**62))])
        verbose = given.get("verbose", True)
        tokenizer._eventual_warn_about_too_long_sequence(range(first_long), None, verbose)


def _result(columns: dict[str, Any], call: Call, kind: Any) -> BatchEncoding:
    lengths = row_lengths(columns["input_ids"]) if kind else None
    if lengths is not None and kind in ("np", "pt") and lengths.min() == lengths.max() > 0:
        tensors = {name: to_tensor(name, column, kind) for name, column in columns.items()}
        if kind == "pt":
            device = sys.modules["torch"].empty(0).device  # The default, which the user may set.
            tensors = {name: tensor.to(device) for name, tensor in tensors.items()}
        return AcceleratedEncoding(tensors, call)
    if kind is None and is_in_map():
        return AcceleratedEncoding(columns, call)
    lists = {name: to_lists(column) for name, column in columns.items()}
    return AcceleratedEncoding(lists, call).convert_to_tensors(kind)
