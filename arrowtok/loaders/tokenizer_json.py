"""tokenizer.json: the pipeline, its added tokens, and its stored padding and truncation."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict
from typing import Any, TypeVar

from arrowtok import decoders, models, normalizers, pre_tokenizers, processors
from arrowtok.core import component
from arrowtok.core.component import Json
from arrowtok.core.definition import Definition, Side, StoredPadding, StoredTruncation, Strategy
from arrowtok.core.roles import size_of, vocabulary_of
from arrowtok.errors import ArrowtokError, did_you_mean
from arrowtok.loaders.added_tokens import number_tokens, token_from_json
from arrowtok.models.bpe import tables_of, with_tables
from arrowtok.models.merge_list import BpeTables
from arrowtok.settings import check_value, refuse_unknown

T = TypeVar("T")

_VERSION = "1.0"
READERS: dict[str, Any] = {
    "normalizer": normalizers.from_json,
    "pre_tokenizer": pre_tokenizers.from_json,
    "post_processor": processors.from_json,
    "decoder": decoders.from_json,
    "model": models.from_json,
}
_KEYS = ("version", "truncation", "padding", "added_tokens", *READERS)
_SIDES: dict[str, Side] = {"Left": "left", "Right": "right"}
_STRATEGIES: dict[str, Strategy] = {
    "LongestFirst": "longest_first",
    "OnlyFirst": "only_first",
    "OnlySecond": "only_second",
}


def from_json(
    description: Json, tables: BpeTables | None = None, *, keep_ids: bool = False
) -> Definition:
    """The definition in a parsed tokenizer.json, and in the `tables` taken out of it, if any.

    Like tokenizers, it ignores the ids written beside added tokens and numbers them afresh in file
    order, unless `keep_ids`.
    """
    if description.get("model") is None:
        raise ArrowtokError("It has no 'model', so it is not a tokenizer.json.")
    refuse_unknown("tokenizer.json", description, _KEYS)
    if (version := description.get("version", _VERSION)) != _VERSION:
        raise ArrowtokError(f"Version {version!r:.20} of tokenizer.json is not supported.")
    present = {key: value for key, value in description.items() if value is not None}
    components = {role: read(present[role]) for role, read in READERS.items() if role in present}
    if tables is not None:
        components["model"] = with_tables(components["model"], tables)
    entries = [entry for entry in present.get("added_tokens", ()) if entry["content"] != ""]
    tokens = [token_from_json(entry) for entry in entries]
    if keep_ids:
        ids = [checked_int("id", entry["id"]) for entry in entries]
        added = dict(zip(ids, tokens, strict=True))
    else:
        model = components["model"]
        added = number_tokens(tokens, vocabulary_of(model), size_of(model))
    return Definition(
        **components,
        added_tokens=added,
        truncation=_read_truncation(present["truncation"]) if "truncation" in present else None,
        padding=_read_padding(present["padding"]) if "padding" in present else None,
    )


def take_tables(description: Json) -> BpeTables | None:
    """Empty the vocabulary and merges of a parsed tokenizer.json's BPE model, and return them.

    Any other model is left as it is, and so is a faulty one, for `from_json` to refuse.
    """
    model = description.get("model")
    if isinstance(model, dict) and "merges" in model:
        with suppress(ArrowtokError):
            if isinstance(built := models.from_json(model), models.BPE):
                model.update(vocab={}, merges=[])
                return tables_of(built)
    return None


def to_json(definition: Definition) -> Json:
    """`definition` in tokenizer.json's form, even with components that tokenizers lacks."""
    added = sorted(definition.added_tokens.items())
    return {
        "version": _VERSION,
        "truncation": definition.truncation and _write_truncation(definition.truncation),
        "padding": definition.padding and _write_padding(definition.padding),
        "added_tokens": [{"id": id, **asdict(token)} for id, token in added],
        **dict.fromkeys(READERS),
        **components_to_json(definition, READERS),
    }


def components_to_json(definition: Definition, roles: Iterable[str]) -> dict[str, Json]:
    """The JSON form of each component that `definition` has in one of `roles`."""
    components = {role: getattr(definition, role) for role in roles}
    return {role: component.to_json(each) for role, each in components.items() if each is not None}


def members(description: Json | None) -> list[Json]:
    """The components in one component's JSON form, with every Sequence flattened."""
    if description is None:
        return []
    if description["type"] != "Sequence":
        return [description]
    (nested,) = (value for value in description.values() if isinstance(value, list))
    return [member for each in nested for member in members(each)]


def _read_truncation(stored: Json) -> StoredTruncation:
    refuse_unknown("truncation", stored, ("direction", "max_length", "strategy", "stride"))
    return StoredTruncation(
        max_length=checked_int("max_length", stored["max_length"]),
        strategy=_choice(stored["strategy"], _STRATEGIES),
        stride=checked_int("stride", stored["stride"]),
        side=_choice(stored.get("direction", "Right"), _SIDES),
    )


def _write_truncation(stored: StoredTruncation) -> Json:
    return {
        "direction": stored.side.title(),
        "max_length": stored.max_length,
        "strategy": stored.strategy.title().replace("_", ""),
        "stride": stored.stride,
    }


def _read_padding(stored: Json) -> StoredPadding:
    known = ("strategy", "direction", "pad_to_multiple_of", "pad_id", "pad_type_id", "pad_token")
    refuse_unknown("padding", stored, known)
    check_value("pad_token", stored["pad_token"], str)
    strategy, multiple = stored["strategy"], stored.get("pad_to_multiple_of")
    if strategy != "BatchLongest" and not isinstance(strategy, dict):
        raise ArrowtokError(f"The padding strategy {strategy!r:.40} is not supported.")
    return StoredPadding(
        length=None if strategy == "BatchLongest" else checked_int("Fixed", strategy["Fixed"]),
        id=checked_int("pad_id", stored["pad_id"]),
        token=stored["pad_token"],
        type_id=checked_int("pad_type_id", stored["pad_type_id"], most=127),
        multiple_of=checked_int("pad_to_multiple_of", multiple) if multiple else None,
        side=_choice(stored["direction"], _SIDES),
    )


def _write_padding(stored: StoredPadding) -> Json:
    return {
        "strategy": "BatchLongest" if stored.length is None else {"Fixed": stored.length},
        "direction": stored.side.title(),
        "pad_to_multiple_of": stored.multiple_of,
        "pad_id": stored.id,
        "pad_type_id": stored.type_id,
        "pad_token": stored.token,
    }


def checked_int(name: str, value: int, most: int = 2**31 - 1) -> int:
    """`value`, which must be an integer from 0 to `most`."""
    check_value(name, value, int)
    if not 0 <= value <= most:
        raise ArrowtokError(f"{name} must be from 0 to {most:,}, not {value}.")
    return value


def _choice(name: str, choices: Mapping[str, T]) -> T:
    if name not in choices:
        raise ArrowtokError(f"{name!r:.40} is not supported. {did_you_mean(str(name), choices)}")
    return choices[name]
