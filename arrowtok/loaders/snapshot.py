"""A tokenizer frozen at one moment, as steps hold it and as pickles carry it."""

import json
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from hashlib import sha256
from typing import Any

from arrowtok.core.component import Json
from arrowtok.core.definition import Definition
from arrowtok.decoders.ids import IdDecoder
from arrowtok.engine.encoder import Encoder
from arrowtok.errors import ArrowtokError
from arrowtok.loaders import tokenizer_json

_VERSION = 1
_MAPPINGS = ("special_tokens", "chat_templates")
_VALUES = (
    *("model_max_length", "padding_side", "truncation_side"),
    *("clean_up_tokenization_spaces", "odd_token_to_first"),
)


def to_bytes(definition: Definition) -> bytes:
    """A definition as canonical JSON: equal definitions give equal bytes, whatever their source."""
    settings = {name: getattr(definition, name) for name in (*_VALUES, "model_input_names")}
    settings |= {name: dict(getattr(definition, name)) for name in _MAPPINGS}
    pipeline = tokenizer_json.to_json(definition)
    tables = _take_tables(pipeline["model"])
    content = {"version": _VERSION, "pipeline": pipeline, "tables": tables, "settings": settings}
    return json.dumps(content, sort_keys=True, separators=(",", ":")).encode()


def from_bytes(data: bytes) -> Definition:
    content = json.loads(data)
    if content["version"] != _VERSION:
        raise ArrowtokError("This tokenizer was pickled by a later arrowtok. Upgrade to load it.")
    settings, model = content["settings"], content["pipeline"]["model"]
    for name, (is_mapping, lefts, rights) in content["tables"].items():
        model[name] = (dict if is_mapping else list)(zip(lefts, rights, strict=True))
    settings["model_input_names"] = tuple(settings["model_input_names"])
    return replace(tokenizer_json.from_json(content["pipeline"], keep_ids=True), **settings)


def _take_tables(model: Json) -> dict[str, tuple[bool, list[Any], list[Any]]]:
    """Remove the vocabulary and merges from `model`, and return each as two columns.

    JSON writes columns far faster, and every `map` and job waits for that.
    """
    tables = {}
    for name in model.keys() & {"vocab", "merges"}:
        table = model.pop(name)
        if isinstance(table, Mapping):
            tokens = sorted(table)
            tables[name] = True, tokens, list(map(table.__getitem__, tokens))
        else:
            tables[name] = False, [row[0] for row in table], [row[1] for row in table]
    return tables


class Snapshot:
    """An immutable `definition`, with its `encoder`, `data` and `digest` made on first use.

    It pickles as `data` alone. No lock guards first use, so a fork cannot inherit a held one;
    threads that race make equal values.
    """

    def __init__(self, definition: Definition, data: bytes | None = None, name: str = "") -> None:
        self.definition = definition
        # A model on the Hub or a folder that holds this same vocabulary, if one is known.
        self.name = name
        self.id_decoder = IdDecoder(definition)
        self._data = data
        self._digest: str | None = None
        self._encoder: Encoder | None = None

    @property
    def encoder(self) -> Encoder:
        if self._encoder is None:
            self._encoder = Encoder(self.definition)
        return self._encoder

    @property
    def data(self) -> bytes:
        if self._data is None:
            self._data = to_bytes(self.definition)
        return self._data

    @property
    def digest(self) -> str:
        if self._digest is None:
            self._digest = sha256(self.data).hexdigest()
        return self._digest

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Snapshot) and (self is other or self.data == other.data)

    def __hash__(self) -> int:
        return hash(self.data)

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, (self.data,)

    def __repr__(self) -> str:
        return f"Snapshot({self.digest[:12]})"


def restore(data: bytes) -> Snapshot:
    """Unpickle a snapshot. Pickles name this function, so it keeps its name.

    Recent ones are shared, so a worker that is sent one tokenizer with every task builds its tables
    once, and keeps its span cache.
    """
    return _shared(data)


@lru_cache(maxsize=4)
def _shared(data: bytes) -> Snapshot:
    return Snapshot(from_bytes(data), data)
