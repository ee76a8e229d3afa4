"""The options of an encoding call, as users write them."""

from dataclasses import KW_ONLY
from typing import Literal

from arrowtok.core.definition import Side, Strategy
from arrowtok.settings import check_at_least, settings

PaddingStrategy = Literal["longest", "max_length", "do_not_pad"]
Nulls = Literal["error", "keep", "empty", "drop"]


@settings
class EncodeOptions:
    """The options of an encoding call, spelled as in transformers.

    None leaves an option to the tokenizer: to what it stores, or to its `model_input_names`.
    """

    _: KW_ONLY
    padding: bool | PaddingStrategy | None = None
    pad_to_multiple_of: int | None = None
    padding_side: Side | None = None
    pad_token: str | None = None
    truncation: bool | Strategy | Literal["do_not_truncate"] | None = None
    max_length: int | None = None
    truncation_side: Side | None = None
    return_overflowing_tokens: bool = False
    stride: int | None = None
    add_special_tokens: bool = True
    append_eos: bool = False
    split_special_tokens: bool = False
    is_split_into_words: bool = False
    return_attention_mask: bool | None = None
    return_token_type_ids: bool | None = None
    return_special_tokens_mask: bool = False
    return_offsets_mapping: bool = False
    return_word_ids: bool = False
    return_sequence_ids: bool = False
    return_position_ids: bool = False
    return_length: bool = False
    nulls: Nulls = "error"

    def __post_init__(self) -> None:
        check_at_least("pad_to_multiple_of", self.pad_to_multiple_of, 1)
        check_at_least("max_length", self.max_length, 1)
        check_at_least("stride", self.stride, 0)
