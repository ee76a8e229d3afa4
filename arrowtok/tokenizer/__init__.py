"""`Tokenizer`, the class that users hold: a thin front for the loaders and the encoder."""

from collections.abc import Mapping
from inspect import signature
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
from arrowtok.loaders.folder import FolderOptions, TokenizerFolder
from arrowtok.loaders.overrides import KEYWORDS, read_overrides
from arrowtok.loaders.prefix_space import with_prefix_space
from arrowtok.loaders.snapshot import Snapshot
from arrowtok.settings import check_value, refuse_unknown, strict_options
from arrowtok.tokenizer.transformers_api.attributes import Attributes
from arrowtok.tokenizer.transformers_api.chatting import Chatter
from arrowtok.tokenizer.transformers_api.decoding import Decoding
from arrowtok.tokenizer.transformers_api.keywords import EncodeKeywords, encode_options
from arrowtok.tokenizer.transformers_api.padding import Padder
from arrowtok.tokenizer.transformers_api.vocabulary import Vocabulary

if TYPE_CHECKING:
    from arrowtok.trainers.base import Trainer


class Tokenizer(Attributes, Vocabulary, Chatter, Decoding, Padder):
    """Turns text into token ids and back, over Arrow columns or, as in transformers, over lists.

    Most are loaded with `from_pretrained`. The constructor puts one together from components. A
    tokenizer is safe to share between threads and processes. Two are equal if all their components,
    tokens and settings are. `is_fast` is always true, for code written for transformers.

    Args:
        model: Turns each word into ids, such as `models.BPE`.
        normalizer: Rewrites the text first, such as `normalizers.Lowercase`.
        pre_tokenizer: Splits the text into words. Without one, a text is one word.
        post_processor: Puts special tokens around the ids.
        decoder: Joins tokens back into text. Without one, they are joined by spaces.

    Example:
        >>> model = models.WordLevel({"[UNK]": 0, "it": 1, "works": 2}, unk_token="[UNK]")
        >>> tok = Tokenizer(model, pre_tokenizer=pre_tokenizers.Whitespace())
        >>> tok.encode_batch(["it works", "it broke"])["input_ids"].to_pylist()
        [[1, 2], [1, 0]]
        >>> tok.decode([1, 2])
        'it works'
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
    def from_pretrained(
        cls,
        name: FilePath,
        *,
        revision: str | None = None,
        token: str | bool | None = None,
        subfolder: str = "",
        cache_dir: FilePath | None = None,
        local_files_only: bool = False,
        force_download: bool = False,
        use_fast: bool | None = True,
        trust_remote_code: bool | None = None,
        add_prefix_space: bool | None = None,
        **settings: Any,
    ) -> Self:
        """Load a tokenizer from a folder, or from a model on the Hugging Face Hub.

        Args:
            name: A folder, a file for `from_file`, or else a model's name on the Hub. When the Hub
                cannot be reached or refuses, its cache is used.
            revision: A branch, tag or commit on the Hub.
            token: An access token for the Hub. None uses the saved login, and False none.
            subfolder: Where the tokenizer's files are, inside the folder or repository.
            cache_dir: The folder of the Hub's cache, in place of huggingface_hub's own.
            local_files_only: Use the cache, and do not ask the Hub.
            force_download: Download the files even if they are in the cache.
            use_fast, trust_remote_code: Taken for code written for transformers. They change
                nothing, and no code from a repository is ever run.
            add_prefix_space: Whether a first word is encoded as if a space came before it, as
                pre-split words need with byte-level tokenizers. None leaves that to the files.
            **settings: Any of those below, in place of what the files say. An unknown one, or one
                that this tokenizer has no use for, is an error.

        Settings:
            padding_side, truncation_side, model_max_length, model_input_names, chat_template,
                clean_up_tokenization_spaces: As the attributes of these names.
            bos_token, eos_token, unk_token, sep_token, pad_token, cls_token, mask_token: The
                role's token, which is added if it is new. None leaves the role empty.
            additional_special_tokens, extra_special_tokens: A list of special tokens to add.
            add_bos_token, add_eos_token: Whether the template puts that token around each text.
            do_lower_case, strip_accents, tokenize_chinese_chars: BERT's. ERNIE-M has the first.
            normalize: SpeechT5's, to spell out numbers.
            legacy: Llama's and T5's, for a folder that has only a SentencePiece model.
            target_lang, word_delimiter_token: wav2vec2's.

        Example:
            >>> Tokenizer.from_pretrained("fixtures/wordpiece")
            <arrowtok.Tokenizer: WordPiece, 205 tokens>
            >>> tok = Tokenizer.from_pretrained("fixtures/bpe", add_eos_token=True)
            >>> tok.encode("It works.")[-1] == tok.eos_token_id
            True
        """
        known = {*signature(Tokenizer.from_pretrained).parameters, *KEYWORDS} - {"settings"}
        refuse_unknown("Tokenizer.from_pretrained", settings, known)
        check_value("use_fast", use_fast, bool | None)
        check_value("trust_remote_code", trust_remote_code, bool | None)
        overrides = read_overrides(settings)
        options = FolderOptions(
            revision=revision,
            token=token,
            subfolder=subfolder,
            cache_dir=cache_dir,
            local_files_only=local_files_only,
            force_download=force_download,
        )
        if (path := as_path(name)).is_file() and revision is None and not subfolder:
            definition = pretrained.load_file(path, None, overrides)
        else:
            folder = pretrained.open_folder(name, options)
            definition = pretrained.load_folder(folder, overrides)
            if trust_remote_code:
                pretrained.warn_of_own_code(folder)
        tokenizer = cls._loaded(name, definition, add_prefix_space)
        if not (path.is_file() or revision or subfolder or settings):
            tokenizer._snapshot.name = str(path.absolute() if path.is_dir() else name)
        return tokenizer

    @classmethod
    @strict_options
    def from_file(
        cls, path: FilePath, *, merges: FilePath | None = None, add_prefix_space: bool | None = None
    ) -> Self:
        """Load a tokenizer from one file, without the settings that its folder may hold.

        Args:
            path: A tokenizer.json, a SentencePiece .model, Mistral's tekken.json, BERT's vocab.txt
                or GPT-2's vocab.json.
            merges: The merges for a vocab.json. By default, the merges.txt beside it.
            add_prefix_space: As in `from_pretrained`.

        Example:
            >>> Tokenizer.from_file("fixtures/speecht5/spm_char.model").tokenize("Hi")
            ['▁', 'H', 'i']
        """
        paths = as_path(path), None if merges is None else as_path(merges)
        return cls._loaded(path, pretrained.load_file(*paths, {}), add_prefix_space)

    @classmethod
    @strict_options
    def from_tiktoken(
        cls,
        path: FilePath,
        *,
        pattern: str | Regex,
        special_tokens: Mapping[str, int] | None = None,
    ) -> Self:
        """Load a tokenizer from a tiktoken rank file.

        Args:
            path: The file, with a token in base64 and its rank on each line. It must rank all 256
                bytes.
            pattern: The regex that finds the words, as tiktoken's `pat_str`.
            special_tokens: Ids by spelling, as in tiktoken. `<|endoftext|>` becomes the EOS token.

        Example:
            >>> from base64 import b64encode
            >>> tokens = [bytes([byte]) for byte in range(256)] + [b"hi"]
            >>> with open("tiny.tiktoken", "w") as file:
            ...     for rank, token in enumerate(tokens):
            ...         print(b64encode(token).decode(), rank, file=file)
            >>> Tokenizer.from_tiktoken("tiny.tiktoken", pattern="[a-z]+|.").encode("hi!")
            [256, 33]
        """
        check_value("pattern", pattern, str | Regex)
        check_value("special_tokens", special_tokens, Mapping | None)
        regex = from_tiktoken_syntax(pattern) if isinstance(pattern, str) else pattern
        return cls._loaded(path, rank_file.load(as_path(path), regex, special_tokens or {}), None)

    @classmethod
    def _loaded(cls, name: FilePath, definition: Definition, add_prefix_space: bool | None) -> Self:
        """A tokenizer for a definition just loaded, with `add_prefix_space` applied."""
        check_value("add_prefix_space", add_prefix_space, bool | None)
        if add_prefix_space is not None:
            definition = with_prefix_space(definition, add_prefix_space)
        tokenizer = cls._from_definition(definition)
        tokenizer.name_or_path = name
        return tokenizer

    @strict_options
    def save_pretrained(self, folder: FilePath) -> None:
        """Save the tokenizer to a folder that `from_pretrained` loads back equal.

        tokenizers and transformers open it too, wherever their formats can express the tokenizer.

        Args:
            folder: Where to write. It is made if needed, and an earlier tokenizer's files are
                overwritten.

        Example:
            >>> tok = Tokenizer.from_pretrained("fixtures/bpe")
            >>> tok.save_pretrained("saved")
            >>> Tokenizer.from_pretrained("saved") == tok
            True
        """
        saved.save(self._definition, as_path(folder))

    def to_transformers(self) -> Any:
        """Copy the tokenizer into transformers' own class, for code such as Trainer that needs it.

        A component that transformers has no equivalent of is an error.

        Example:
            >>> tok = Tokenizer.from_pretrained("fixtures/wordpiece")
            >>> tok.to_transformers()("It works.") == tok("It works.")
            True
        """
        return live.to_transformers(self._definition)

    def encode_batch(
        self, text: Any, text_pair: Any = None, **options: Unpack[EncodeKeywords]
    ) -> pa.RecordBatch:
        """Encode a column of texts into a record batch of "input_ids" and other columns.

        Padding and truncation that are left unset follow what the tokenizer's file stores.

        Args:
            text: A list of strings, or an Arrow array of them.
            text_pair: The second text of each row, in the same form.
            **options: Any of those below. An unknown one is an error.

        Truncation:
            max_length: The most tokens in a row, special tokens included. Alone, it truncates.
            truncation: "longest_first" (or True), "only_first", "only_second" or "do_not_truncate"
                (or False). Without `max_length`, the limit is `model_max_length`.
            truncation_side: "right" or "left". By default, the tokenizer's.
            return_overflowing_tokens: Give a row for each window of a long text, and the input
                row's number in "overflow_to_sample_mapping".
            stride: How many tokens a window shares with the one before.

        Padding:
            padding: "longest" (or True), "max_length" or "do_not_pad" (or False).
            pad_to_multiple_of: Round the padded width up to a multiple of this.
            padding_side: "right" or "left". By default, the tokenizer's.
            pad_token: A token of the vocabulary to pad with, in place of the tokenizer's.

        Special tokens and input:
            add_special_tokens: Apply the template, such as `[CLS] A [SEP]`. On by default.
            append_eos: Put the EOS token after the template, unless that ends in one.
            split_special_tokens: Encode a special token's spelling in the text as plain text.
            is_split_into_words: Each row is a list of words.
            nulls: What a null row gives: "error" (the default), "keep" (null outputs), "empty" (as
                for "") or "drop" (no output row).

        More columns:
            return_attention_mask, return_token_type_ids: "attention_mask" and "token_type_ids". On
                by default if `model_input_names` has them.
            return_special_tokens_mask: "special_tokens_mask", 1 on the template's tokens and on
                padding.
            return_offsets_mapping: "offset_mapping", each token's start and end in characters.
            return_word_ids, return_sequence_ids: "word_ids" and "sequence_ids", each token's word
                and its text (0 or 1). Null on the template's tokens and on padding.
            return_position_ids: "position_ids", from 0.
            return_length: "length", the number of tokens in the row, padding included.

        Example:
            >>> tok = Tokenizer.from_pretrained("fixtures/wordpiece")
            >>> texts = ["It works.", "It broke on the first day."]
            >>> batch = tok.encode_batch(texts, padding="longest", max_length=7)
            >>> batch.schema.names
            ['input_ids', 'attention_mask']
            >>> batch["attention_mask"].to_pylist()
            [[1, 1, 1, 1, 1, 0, 0], [1, 1, 1, 1, 1, 1, 1]]
        """
        encoded = self._encoder.encode(text, text_pair, encode_options("encode_batch", options))
        return pa.RecordBatch.from_arrays(list(encoded.columns.values()), list(encoded.columns))

    def train(
        self, source: Any, trainer: "Trainer | None" = None, *, column: str = "text", **options: Any
    ) -> Self:
        """Learn a new model from text, and return a new tokenizer with it in this one's pipeline.

        Args:
            source: The text: whatever `arrowtok.stream` reads, an Arrow array, or an iterable of
                strings or of batches. A list of strings is text, not file names.
            trainer: One of `arrowtok.trainers`, of the model's kind. Without one, the new model is
                of the same kind and size. A `SentencePieceTrainer` replaces the whole pipeline.
            column: Where the text is, if `source` has columns.
            **options: `vocab_size` and `show_progress` override the trainer's. `extend=True` adds
                to a BPE model and keeps its ids. `max_word_bytes` caps the memory for distinct
                words, by default at 128 MiB. The rest are `stream`'s read options.

        Example:
            >>> tok = Tokenizer.from_pretrained("fixtures/wordpiece")
            >>> tok.train("fixtures/reviews.parquet", vocab_size=200, show_progress=False)
            <arrowtok.Tokenizer: WordPiece, 200 tokens>
        """
        from arrowtok.trainers.training import train_on  # Here, to save start-up time.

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
