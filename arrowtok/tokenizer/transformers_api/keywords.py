"""`EncodeOptions` as keyword arguments, for type checkers and editors."""

from collections.abc import Hashable, Mapping
from functools import lru_cache
from typing import Any, Literal, TypedDict

from arrowtok.core.definition import Side, Strategy
from arrowtok.engine.layout.options import EncodeOptions, Nulls, PaddingStrategy
from arrowtok.settings import refuse_unknown


class EncodeKeywords(TypedDict, total=False):
    padding: bool | PaddingStrategy | None
    pad_to_multiple_of: int | None
    padding_side: Side | None
    pad_token: str | None
    truncation: bool | Strategy | Literal["do_not_truncate"] | None
    max_length: int | None
    truncation_side: Side | None
    return_overflowing_tokens: bool
    stride: int | None
    add_special_tokens: bool
    append_eos: bool
    split_special_tokens: bool
    is_split_into_words: bool
    return_attention_mask: bool | None
    return_token_type_ids: bool | None
    return_special_tokens_mask: bool
    return_offsets_mapping: bool
    return_word_ids: bool
    return_sequence_ids: bool
    return_position_ids: bool
    return_length: bool
    nulls: Nulls


def encode_options(
    owner: str, given: Mapping[str, Any], *, also: tuple[str, ...] = ()
) -> EncodeOptions:
    """Check keyword arguments, and make `EncodeOptions` of them.

    Errors name `owner`. `also` lists its other options, to suggest for a misspelled one.
    """
    if not given.keys() <= EncodeKeywords.__optional_keys__:
        refuse_unknown(owner, given, (*EncodeKeywords.__annotations__, *also))
    if all(isinstance(value, Hashable) for value in given.values()):
        return _cached_options(**given)
    return EncodeOptions(**given)


# Cached, because checking every option would slow a call on a few short rows.
_cached_options = lru_cache(maxsize=256, typed=True)(EncodeOptions)
