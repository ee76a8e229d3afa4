"""Options resolved against one tokenizer, so that nothing is left to decide for each batch."""

from dataclasses import dataclass

from arrowtok.core.definition import Definition, Side, Strategy
from arrowtok.core.roles import wrap
from arrowtok.core.template import OffsetTrim, Slot, Special, Template, plain_template
from arrowtok.engine.layout.options import EncodeOptions
from arrowtok.errors import ArrowtokError


@dataclass(frozen=True, kw_only=True)
class Truncation:
    """How rows that are too long are cut, or divided into windows."""

    max_length: int
    text_budget: int  # The tokens left for the texts, once the template has its special tokens.
    strategy: Strategy
    side: Side
    odd_token_to_first: bool
    stride: int | None  # None keeps only the first window.
    from_file: bool  # Whether it comes from the tokenizer's file alone.


@dataclass(frozen=True, kw_only=True)
class Padding:
    """How rows are padded."""

    width: int | None  # None pads to the longest row.
    multiple_of: int
    side: Side
    id: int
    type_id: int
    refuses_longer: bool  # Whether a row longer than `width` is an error.

    def width_for(self, longest: int) -> int:
        """The width to pad to, if the longest row has `longest` tokens."""
        width = longest if self.width is None else self.width
        return -(-width // self.multiple_of) * self.multiple_of


@dataclass(frozen=True, kw_only=True)
class Layout:
    """How tokens become output rows: the template, truncation, padding and column names."""

    template: Template
    trims: tuple[OffsetTrim, ...]
    truncation: Truncation | None
    padding: Padding | None
    columns: tuple[str, ...]

    @property
    def pads_to_longest(self) -> bool:
        return self.padding is not None and self.padding.width is None


def resolve_layout(definition: Definition, options: EncodeOptions, *, pair: bool) -> Layout:
    """Combine a call's options with the tokenizer's settings, and refuse what conflicts."""
    template = _template(definition, options, pair)
    return Layout(
        template=template,
        trims=definition.offset_trims if options.return_offsets_mapping else (),
        truncation=_truncation(definition, options, template, pair),
        padding=_padding(definition, options),
        columns=_columns(definition, options),
    )


def _template(definition: Definition, options: EncodeOptions, pair: bool) -> Template:
    template = plain_template(pair=pair)
    if definition.post_processor is not None:
        template = wrap(definition.post_processor, template)
    if not options.add_special_tokens:
        template = tuple(item for item in template if isinstance(item, Slot))
    if not options.append_eos:
        return template
    eos, last = definition.special_id("eos_token"), template[-1]
    if eos is None:
        raise ArrowtokError(
            "append_eos needs an EOS token, and this tokenizer has none. Choose one of its tokens: "
            "set tok.eos_token, or use --eos-token on the command line."
        )
    if isinstance(last, Special) and last.id == eos:
        return template
    return (*template, Special(eos, last.type_id, definition.special_tokens["eos_token"]))


def _truncation(
    definition: Definition, options: EncodeOptions, template: Template, pair: bool
) -> Truncation | None:
    asked, stored = options.truncation, definition.truncation
    windows = options.return_overflowing_tokens
    if options.stride and not windows:
        raise ArrowtokError("stride is the overlap of windows: it needs return_overflowing_tokens.")
    if asked is False or asked == "do_not_truncate":
        return None
    if asked is None and options.max_length is None and stored is None:
        return None
    inherited = stored if asked is None else None
    max_length = options.max_length or (
        inherited.max_length if inherited else _room(definition, options)
    )
    strategy: Strategy = inherited.strategy if inherited else "longest_first"
    if isinstance(asked, str):
        strategy = asked
    if strategy == "only_second" and not pair:
        raise ArrowtokError("truncation='only_second' needs a second text, and none was given.")
    inserted = sum(isinstance(item, Special) for item in template)
    if max_length < inserted:
        raise ArrowtokError(f"max_length={max_length} cannot hold the {inserted} special tokens.")
    stride = inherited.stride if inherited and options.stride is None else options.stride or 0
    return Truncation(
        max_length=max_length,
        text_budget=max_length - inserted,
        strategy=strategy,
        side=options.truncation_side
        or (inherited.side if inherited else definition.truncation_side),
        odd_token_to_first=definition.odd_token_to_first,
        stride=stride if windows else None,
        from_file=asked is None and options.max_length is None,
    )


def _room(definition: Definition, options: EncodeOptions) -> int:
    """The length that `truncation=True` cuts to: the limit, or stored padding's width if less."""
    limit, stored = _limit(definition), definition.padding
    if options.padding is None and stored is not None and stored.length:
        multiple = options.pad_to_multiple_of or stored.multiple_of or 1
        return min(limit, -(-stored.length // multiple) * multiple)
    return limit


def _limit(definition: Definition) -> int:
    """The length to cut or pad to when a call gives no `max_length`."""
    if definition.model_max_length is not None:
        return definition.model_max_length
    if definition.truncation is not None:
        return definition.truncation.max_length
    if definition.padding is not None and definition.padding.length is not None:
        return definition.padding.length
    raise ArrowtokError("This tokenizer has no model_max_length to cut or pad to. Pass max_length.")


def _padding(definition: Definition, options: EncodeOptions) -> Padding | None:
    asked, stored = options.padding, definition.padding
    if asked is None and stored is not None:
        return Padding(
            width=None if stored.length is None else options.max_length or stored.length,
            multiple_of=options.pad_to_multiple_of or stored.multiple_of or 1,
            side=options.padding_side or stored.side,
            id=stored.id if options.pad_token is None else _pad_id(definition, options),
            type_id=stored.type_id,
            refuses_longer=options.truncation is not None,
        )
    if not asked or asked == "do_not_pad":
        if options.pad_to_multiple_of is not None:
            raise ArrowtokError("pad_to_multiple_of needs padding='longest' or 'max_length'.")
        return None
    return Padding(
        width=options.max_length or _limit(definition) if asked == "max_length" else None,
        multiple_of=options.pad_to_multiple_of or 1,
        side=options.padding_side or definition.padding_side,
        id=_pad_id(definition, options),
        type_id=0,
        refuses_longer=True,
    )


def _pad_id(definition: Definition, options: EncodeOptions) -> int:
    if options.pad_token is not None:
        if options.pad_token not in definition.vocabulary:
            raise ArrowtokError(f"pad_token {options.pad_token!r} is not in the vocabulary.")
        return definition.vocabulary[options.pad_token]
    if (named := definition.special_id("pad_token")) is not None:
        return named
    if definition.padding is not None:
        return definition.padding.id
    example = repr(definition.special_tokens.get("eos_token", "TOKEN"))
    raise ArrowtokError(
        f"Padding needs a pad token, and this tokenizer has none. Choose one of its tokens: pass "
        f"pad_token={example}, set tok.pad_token, or use --pad-token on the command line."
    )


def _columns(definition: Definition, options: EncodeOptions) -> tuple[str, ...]:
    wanted = {
        "input_ids": True,
        "token_type_ids": options.return_token_type_ids,
        "attention_mask": options.return_attention_mask,
        "special_tokens_mask": options.return_special_tokens_mask,
        "offset_mapping": options.return_offsets_mapping,
        "word_ids": options.return_word_ids,
        "sequence_ids": options.return_sequence_ids,
        "position_ids": options.return_position_ids,
        "length": options.return_length,
        "overflow_to_sample_mapping": options.return_overflowing_tokens,
    }
    usual = definition.model_input_names
    return tuple(
        name for name, asked in wanted.items() if (name in usual if asked is None else asked)
    )
