"""The tokenizer that users hold."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from arrowtok.components.definition import Definition
from arrowtok.components.roles import Decoder, Model, Normalizer, PostProcessor, PreTokenizer
from arrowtok.encoder import Encoder
from arrowtok.errors import ArrowtokError
from arrowtok.layout.options import EncodeOptions
from arrowtok.loaders import tokenizer_json
from arrowtok.loaders.files import FilePath
from arrowtok.loaders.snapshot import Snapshot


class Tokenizer:
    def __init__(
        self,
        model: Model,
        *,
        normalizer: Normalizer | None = None,
        pre_tokenizer: PreTokenizer | None = None,
        post_processor: PostProcessor | None = None,
        decoder: Decoder | None = None,
    ) -> None:
        self._snapshot = Snapshot(
            Definition(
                model=model,
                normalizer=normalizer,
                pre_tokenizer=pre_tokenizer,
                post_processor=post_processor,
                decoder=decoder,
            )
        )

    @classmethod
    def _from_definition(cls, definition: Definition) -> Self:
        tokenizer = cls.__new__(cls)
        tokenizer._snapshot = Snapshot(definition)
        return tokenizer

    @property
    def _definition(self) -> Definition:
        return self._snapshot.definition

    @property
    def _encoder(self) -> Encoder:
        return self._snapshot.encoder

    def _change(self, **fields: Any) -> None:
        self._snapshot = Snapshot(replace(self._definition, **fields))

    @classmethod
    def from_file(cls, path: FilePath) -> Self:
        return cls._from_definition(tokenizer_json.load(path))

    @classmethod
    def from_pretrained(cls, name: FilePath) -> Self:
        return cls.from_file(Path(name, "tokenizer.json"))

    def encode_batch(self, text: Any, text_pair: Any = None, **options: Any) -> pa.RecordBatch:
        return pa.record_batch(self._encoder.encode(text, text_pair, EncodeOptions(**options)).columns)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tokenizer) and self._snapshot == other._snapshot


def as_tokenizer(tokenizer: object) -> Tokenizer:
    if isinstance(tokenizer, Tokenizer):
        return tokenizer
    raise ArrowtokError(f"Expected a tokenizer, not {type(tokenizer).__name__}.")
