"""The tokenizer that users hold: a thin front for the loaders and the encoder."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Self, Unpack

import pyarrow as pa

from arrowtok.core.definition import Definition
from arrowtok.core.regex import Regex, from_tiktoken_syntax
from arrowtok.core.roles import Decoder, Model, Normalizer, PostProcessor, PreTokenizer
from arrowtok.errors import ArrowtokError
from arrowtok.loaders import live, pretrained, rank_file, saved
from arrowtok.loaders.files import FilePath, as_path
from arrowtok.loaders.folder import TokenizerFolder
from arrowtok.loaders.prefix_space import with_prefix_space
from arrowtok.loaders.snapshot import Snapshot
from arrowtok.settings import check_value, strict_options
from arrowtok.tokenizer.transformers_api.attributes import Attributes
from arrowtok.tokenizer.transformers_api.chatting import Chatter
from arrowtok.tokenizer.transformers_api.decoding import Decoding
from arrowtok.tokenizer.transformers_api.keywords import EncodeKeywords, encode_options
from arrowtok.tokenizer.transformers_api.padding import Padder
from arrowtok.tokenizer.transformers_api.vocabulary import Vocabulary

if TYPE_CHECKING:
    from arrowtok.trainers.base import Trainer


class Tokenizer(Attributes, Vocabulary, Chatter, Decoding, Padder):
    """Text to ids and back: over Arrow columns, and over lists as in transformers.

    It is safe to share between threads and processes. Two are equal if all their components,
    tokens and settings are.
    """

    __slots__ = ()

    @strict_options
    def __init__(
        self,
        model: Model,
        *,
        normalizer: Normalizer | None = None,
        pre_tokenizer: PreTokenizer | None = None,
        post_processor: PostProcessor | None = None,
        decoder: Decoder | None = None,
    ) -> None:
        check_value("model", model, Model)
        self._snapshot = Snapshot(Definition(model=model))
        self.normalizer, self.pre_tokenizer = normalizer, pre_tokenizer
        self.post_processor, self.decoder = post_processor, decoder

    @classmethod
    @strict_options
    def from_pretrained(
        cls,
        name: FilePath,
        *,
        revision: str | None = None,
        token: str | bool | None = None,
        subfolder: str = "",
        add_prefix_space: bool | None = None,
    ) -> Self:
        """Load a folder, or a model's tokenizer files from the Hugging Face Hub or its cache.

        `add_prefix_space` says whether a first word is encoded as if a space came before it, as
        pre-split words need with byte-level tokenizers. None leaves that to the files.
        """
        check_value("revision", revision, str | None)
        check_value("subfolder", subfolder, str)
        if as_path(name).is_file() and revision is None and not subfolder:
            return cls.from_file(name, add_prefix_space=add_prefix_space)
        folder = pretrained.open_folder(name, revision=revision, token=token, subfolder=subfolder)
        return cls._loaded(pretrained.load_folder(folder), add_prefix_space)

    @classmethod
    @strict_options
    def from_file(
        cls, path: FilePath, *, merges: FilePath | None = None, add_prefix_space: bool | None = None
    ) -> Self:
        """Load a tokenizer.json, a SentencePiece .model, BERT's vocab.txt, or GPT-2's vocab.json
        with `merges`, which is by default the merges.txt beside it."""
        paths = as_path(path), None if merges is None else as_path(merges)
        return cls._loaded(pretrained.load_file(*paths), add_prefix_space)

    @classmethod
    @strict_options
    def from_tiktoken(
        cls,
        path: FilePath,
        *,
        pattern: str | Regex,
        special_tokens: Mapping[str, int] | None = None,
    ) -> Self:
        """Load a rank file. `pattern` and `special_tokens` are what tiktoken's `Encoding` takes."""
        check_value("pattern", pattern, str | Regex)
        check_value("special_tokens", special_tokens, Mapping | None)
        regex = from_tiktoken_syntax(pattern) if isinstance(pattern, str) else pattern
        return cls._from_definition(rank_file.load(as_path(path), regex, special_tokens or {}))

    @classmethod
    def _loaded(cls, definition: Definition, add_prefix_space: bool | None) -> Self:
        check_value("add_prefix_space", add_prefix_space, bool | None)
        if add_prefix_space is not None:
            definition = with_prefix_space(definition, add_prefix_space)
        return cls._from_definition(definition)

    @strict_options
    def save_pretrained(self, folder: FilePath) -> None:
        """Write a folder that loads back equal, and that transformers opens if it can."""
        saved.save(self._definition, as_path(folder))

    def to_transformers(self) -> Any:
        """A copy in transformers' own class, for code that insists on one, such as its Trainer."""
        return live.to_transformers(self._definition)

    def encode_batch(
        self, text: Any, text_pair: Any = None, **options: Unpack[EncodeKeywords]
    ) -> pa.RecordBatch:
        """Encode an Arrow array or a list of strings, into "input_ids" and the other columns that
        the options ask for. Padding and truncation left unset follow the tokenizer's file."""
        encoded = self._encoder.encode(text, text_pair, encode_options("encode_batch", options))
        return pa.RecordBatch.from_arrays(list(encoded.columns.values()), list(encoded.columns))

    def train(
        self, source: Any, trainer: "Trainer | None" = None, *, column: str = "text", **options: Any
    ) -> Self:
        """A new tokenizer with this one's pipeline, and a model learned from `source`: whatever
        `arrowtok.stream` reads, an Arrow array, or an iterable of strings or of batches.

        Without a trainer the model is of the same kind and size. The options are `vocab_size` and
        `show_progress`, which override the trainer's; `extend`, which adds to a BPE model and keeps
        its ids; `max_word_bytes`, the cap on the distinct words; and `stream`'s read options.
        """
        from arrowtok.trainers.training import train_on  # Loading a tokenizer need not wait for it.

        return self._from_definition(train_on(self._definition, source, trainer, column, options))

    def __repr__(self) -> str:
        return f"<arrowtok.Tokenizer: {type(self.model).__name__}, {len(self):,} tokens>"


def as_tokenizer(tokenizer: Any) -> Tokenizer:
    """`tokenizer` itself, or a copy of one from tokenizers or transformers as it stands now."""
    if isinstance(tokenizer, Tokenizer):
        return tokenizer
    library = live.library_of(tokenizer)
    if library == "tokenizers" and hasattr(tokenizer, "to_str"):
        return tokenizer_from(live.from_tokenizers(tokenizer))
    if library == "transformers" and hasattr(tokenizer, "backend_tokenizer"):
        return tokenizer_from(live.from_transformers(tokenizer))
    if library == "transformers" and hasattr(tokenizer, "get_vocab"):
        with TemporaryDirectory() as scratch:
            tokenizer.save_pretrained(scratch)
            folder = TokenizerFolder.on_disk(Path(scratch), type(tokenizer).__name__)
            return tokenizer_from(pretrained.load_folder(folder))
    raise ArrowtokError(
        f"Expected a tokenizer of arrowtok, tokenizers or transformers, not {tokenizer!r:.80}. "
        "To load one by name, use arrowtok.Tokenizer.from_pretrained."
    )


def tokenizer_from(definition: Definition) -> Tokenizer:
    """A new tokenizer that runs `definition`."""
    return Tokenizer._from_definition(definition)


def snapshot_of(tokenizer: Any) -> Snapshot:
    """Any library's tokenizer, frozen as it is now."""
    return tokenizer if isinstance(tokenizer, Snapshot) else as_tokenizer(tokenizer)._snapshot


def definition_of(tokenizer: Tokenizer) -> Definition:
    """A tokenizer's components and settings, as they are now."""
    return tokenizer._definition
