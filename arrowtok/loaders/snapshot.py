"""A tokenizer frozen at one moment, as steps hold it and as pickles carry it."""

import json
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from hashlib import sha256
from typing import Any

import numpy as np

from arrowtok.core.columns.buffers import number_array
from arrowtok.core.component import Json
from arrowtok.core.definition import Definition
from arrowtok.decoders.ids import IdDecoder
from arrowtok.engine.encoder import Encoder
from arrowtok.errors import ArrowtokError
from arrowtok.kernels.runtime.prepared import prepared
from arrowtok.kernels.runtime.types import Bytes
from arrowtok.loaders import tokenizer_json
from arrowtok.models.bpe import BPE, tables_of
from arrowtok.models.merge_list import BpeTables
from arrowtok.models.token_table import sorted_rows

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
    model = definition.model
    # `to_json` would make BPE's dict and list, which its tables can do without.
    bare = replace(model, vocab={}, merges=()) if isinstance(model, BPE) else model
    pipeline = tokenizer_json.to_json(replace(definition, model=bare))
    tables = _canonical(_take_columns(pipeline["model"]))
    if isinstance(model, BPE):
        tables = _bpe_columns(tables_of(model)).tobytes()
    parts = _canonical(pipeline), _canonical(settings), tables, _VERSION
    return b'{"pipeline":%b,"settings":%b,"tables":%b,"version":%d}' % parts


def from_bytes(data: bytes) -> Definition:
    pipeline, settings, tables = _parsed_snapshot(data)
    settings["model_input_names"] = tuple(settings["model_input_names"])
    return replace(tokenizer_json.from_json(pipeline, tables, keep_ids=True), **settings)


@prepared
def _parsed_snapshot(data: bytes) -> tuple[Json, Json, BpeTables | None]:
    content = json.loads(data)
    if content["version"] != _VERSION:
        raise ArrowtokError("This tokenizer was pickled by a later arrowtok. Upgrade to load it.")
    pipeline = content["pipeline"]
    for name, (is_mapping, lefts, rights) in content["tables"].items():
        pipeline["model"][name] = (dict if is_mapping else list)(zip(lefts, rights, strict=True))
    return pipeline, content["settings"], tokenizer_json.take_tables(pipeline)


def _canonical(value: object) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":")).encode()


def _take_columns(model: Json) -> dict[str, tuple[bool, list[Any], list[Any]]]:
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


@prepared
def _bpe_columns(tables: BpeTables) -> Bytes:
    """The canonical JSON of what `_take_columns` gives for a BPE model."""
    rows = sorted_rows(tables.vocab)
    tokens = tables.vocab.tokens.take(number_array(rows)).to_pylist()
    vocab = True, tokens, tables.vocab.ids[rows].tolist()
    columns = {"vocab": vocab, "merges": (False, *tables.merge_columns())}
    return np.frombuffer(_canonical(columns), np.uint8)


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
