"""A tokenizer as plain, immutable data: what loaders and trainers make and the engine runs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from arrowtok.core.added_token import AddedToken
from arrowtok.core.caching import cached_property
from arrowtok.core.roles import Decoder, Model, Normalizer, PostProcessor, PreTokenizer
from arrowtok.core.template import OffsetTrim

Side = Literal["left", "right"]
Strategy = Literal["longest_first", "only_first", "only_second"]


@dataclass(frozen=True, kw_only=True)
class StoredTruncation:
    """The truncation in tokenizer.json, which applies when a call sets none."""

    max_length: int
    strategy: Strategy = "longest_first"
    stride: int = 0
    side: Side = "right"


@dataclass(frozen=True, kw_only=True)
class StoredPadding:
    """The padding in tokenizer.json, which applies when a call sets none."""

    length: int | None  # None pads to the longest row.
    id: int
    token: str
    type_id: int = 0
    multiple_of: int | None = None
    side: Side = "right"


@dataclass(frozen=True, kw_only=True)
class Definition:
    """Everything that makes a tokenizer: its components, added tokens and stored settings."""

    model: Model
    normalizer: Normalizer | None = None
    pre_tokenizer: PreTokenizer | None = None
    post_processor: PostProcessor | None = None
    decoder: Decoder | None = None
    added_tokens: Mapping[int, AddedToken] = field(default_factory=dict)
    truncation: StoredTruncation | None = None
    padding: StoredPadding | None = None
    # When both texts of a pair are cut to an odd total, tokenizers gives the odd token to the
    # longer. PaddleNLP and transformers' Python classes give it to the first.
    odd_token_to_first: bool = False

    # The rest is what transformers keeps in tokenizer_config.json.
    # Spellings by role: "pad_token", "eos_token" and so on.
    special_tokens: Mapping[str, str] = field(default_factory=dict)
    model_max_length: int | None = None
    padding_side: Side = "right"
    truncation_side: Side = "right"
    model_input_names: tuple[str, ...] = ("input_ids", "attention_mask")
    clean_up_tokenization_spaces: bool = False
    # Jinja source by name. A lone template is called "default".
    chat_templates: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def vocabulary(self) -> Mapping[str, int]:
        """Every spelling's id, added tokens included."""
        return dict(self.model._vocabulary.items()) | self._added_ids

    @cached_property
    def _added_ids(self) -> dict[str, int]:
        return {token.content: id for id, token in self.added_tokens.items()}

    @cached_property
    def spellings(self) -> Mapping[int, str]:
        """Every id's spelling, added tokens included."""
        known = {id: spelling for spelling, id in self.model._vocabulary.items()}
        return known | {id: token.content for id, token in self.added_tokens.items()}

    @property
    def unknown_id(self) -> int | None:
        """The id that the model gives what its vocabulary lacks."""
        return self.model._unknown_id

    @property
    def offset_trims(self) -> tuple[OffsetTrim, ...]:
        """How the post-processor takes spaces off the tokens' offsets."""
        return self.post_processor._offset_trims if self.post_processor else ()

    def special_id(self, role: str) -> int | None:
        """The id of the token with a role such as "pad_token" or "eos_token", if there is one."""
        spelling = self.special_tokens.get(role)
        return None if spelling is None else self.id_of(spelling)

    def id_of(self, spelling: str) -> int | None:
        """One spelling's id, if it has one. Unlike `vocabulary`, this builds no dict."""
        id = self._added_ids.get(spelling)
        return self.model._vocabulary.get(spelling) if id is None else id
