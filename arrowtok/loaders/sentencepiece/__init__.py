"""Loading SentencePiece's `.model` files, alone or in a folder that transformers saved."""

from dataclasses import replace

from arrowtok import decoders, models, normalizers, processors
from arrowtok.core.added_token import AddedToken
from arrowtok.core.component import Json
from arrowtok.core.definition import Definition
from arrowtok.core.sentencepiece.model_file import ModelFile, PieceType
from arrowtok.errors import ArrowtokError
from arrowtok.loaders.added_tokens import added_spellings, with_tokens
from arrowtok.loaders.config import configured, defaults_of
from arrowtok.loaders.files import FilePath, read_bytes, reading, refuse_rank_file
from arrowtok.loaders.folder import TokenizerFolder
from arrowtok.loaders.templates import with_bos_and_eos
from arrowtok.models.sentencepiece import file_of
from arrowtok.normalizers.sentencepiece import normalizer_of
from arrowtok.pre_tokenizers.sentencepiece import SentencePieceStretches
from arrowtok.settings import check_value, refuse_unknown

# What each class of transformers assumes, by `TokenizerFolder.tokenizer_class`.
_DEFAULT_CONFIGS: dict[str, Json] = {
    **{name: {} for name in ("", "pretrained", "sentencepiecebackend", "xlmroberta")},
    **{name: {"add_bos_token": True} for name in ("llama", "mistral", "mixtral", "gemma")},
    **{name: {"add_eos_token": True, "extra_ids": 100} for name in ("t5", "mt5")},
}


def load(path: FilePath) -> Definition:
    with reading(path):
        return of_model(read_model(path))


def read_model(path: FilePath) -> models.SentencePiece:
    with reading(path):
        refuse_rank_file(path)
        return models.SentencePiece(read_bytes(path))


def of_model(model: models.SentencePiece) -> Definition:
    """A definition that encodes and decodes as the sentencepiece library does.

    It has no template and no added tokens.
    """
    file = file_of(model)
    return Definition(
        model=model,
        pre_tokenizer=SentencePieceStretches(normalizer_of(file)),
        decoder=_decoder(file),
        special_tokens=dict(file.special_tokens),
    )


def covering_pre_tokenizer(model: models.SentencePiece) -> SentencePieceStretches:
    """The model's normalization, with offsets that give each token all its source characters."""
    return SentencePieceStretches(normalizer_of(file_of(model)), offsets="covering")


def showing_added_tokens(definition: Definition) -> Definition:
    """`definition` with a decoder that shows added tokens, even those that the library hides."""
    decoder = definition.decoder
    assert isinstance(decoder, decoders.SentencePiece)
    added = added_spellings(definition)
    decoder = replace(
        decoder,
        control_symbols=[symbol for symbol in decoder.control_symbols if symbol not in added],
        unk_surface=decoder.unk_piece if decoder.unk_piece in added else decoder.unk_surface,
    )
    return replace(definition, decoder=decoder)


def model_names(folder: TokenizerFolder) -> list[str]:
    return sorted(name for name in folder.names if name.endswith(".model"))


def model_in(folder: TokenizerFolder) -> models.SentencePiece:
    """The folder's one `.model`, sampling if its configuration says so."""
    names = model_names(folder)
    if len(names) != 1:
        raise ArrowtokError(f"It must have one SentencePiece .model, not {names or 'none'}.")
    model = read_model(folder.path(names[0]))
    options = folder.config.get("sp_model_kwargs") or {}
    refuse_unknown("sp_model_kwargs", options, ("enable_sampling", "alpha", "nbest_size"))
    if not options.get("enable_sampling"):
        return model
    if options.get("nbest_size", -1) >= 0:
        raise ArrowtokError("In sp_model_kwargs, only nbest_size -1 is supported.")
    return replace(model, alpha=options.get("alpha", 0.1))


def of_folder(folder: TokenizerFolder, config: Json) -> Definition | None:
    """Load a folder with a `.model`, or return None if its class is not a supported one."""
    kind = folder.tokenizer_class
    if kind not in _DEFAULT_CONFIGS:
        return None
    config = _DEFAULT_CONFIGS[kind] | config
    model = model_in(folder)
    plain = of_model(_numbered_as_fairseq(model) if kind == "xlmroberta" else model)
    plain = with_tokens(plain, _sentinels(config.get("extra_ids") or 0))
    defaults = defaults_of(folder)
    config = {**plain.special_tokens, **defaults.special_tokens, **config}
    definition = showing_added_tokens(configured(plain, config, defaults))
    definition = _with_prefix_options(config, definition)
    if kind != "xlmroberta":
        return with_bos_and_eos(definition, config)
    template = processors.TemplateProcessing(
        single="<s> $A </s>",
        pair="<s> $A </s> </s> $B </s>",
        special_tokens=[("<s>", 0), ("</s>", 2)],
    )
    return replace(definition, post_processor=template)


def _decoder(file: ModelFile) -> decoders.SentencePiece:
    rules = file.denormalizer
    return decoders.SentencePiece(
        add_dummy_prefix=file.normalizer.add_dummy_prefix,
        remove_extra_whitespaces=file.normalizer.remove_extra_whitespaces,
        byte_fallback=file.byte_fallback,
        control_symbols=file.spellings(PieceType.CONTROL),
        unk_piece=file.special_tokens["unk_token"],
        unk_surface=file.unk_surface,
        denormalizer=normalizers.SentencePiece(**rules._asdict())
        if rules.precompiled_charsmap
        else None,
    )


def _sentinels(count: int) -> list[AddedToken]:
    """T5's `<extra_id_N>` tokens, highest first, which is the order of their ids."""
    check_value("extra_ids", count, int)
    return [AddedToken(f"<extra_id_{number}>", special=True) for number in reversed(range(count))]


def _with_prefix_options(config: Json, definition: Definition) -> Definition:
    """Apply transformers' `legacy` and `add_prefix_space`, which say where a space is added."""
    pre_tokenizer, decoder = definition.pre_tokenizer, definition.decoder
    assert isinstance(pre_tokenizer, SentencePieceStretches)
    assert isinstance(decoder, decoders.SentencePiece)
    if config.get("legacy") is False:
        pre_tokenizer = replace(pre_tokenizer, prefix="first")
    if config.get("add_prefix_space") is False:
        normalizer = replace(pre_tokenizer.normalizer, add_dummy_prefix=False)
        pre_tokenizer = replace(pre_tokenizer, normalizer=normalizer)
        decoder = replace(decoder, add_dummy_prefix=False)
    return replace(definition, pre_tokenizer=pre_tokenizer, decoder=decoder)


def _numbered_as_fairseq(model: models.SentencePiece) -> models.SentencePiece:
    """`model` with XLM-R's ids: `<s> <pad> </s> <unk>` in place of the file's first three."""
    unknown = _piece_field("<unk>", PieceType.UNKNOWN)
    start, pad, end = (_piece_field(each, PieceType.CONTROL) for each in ("<s>", "<pad>", "</s>"))
    rest = model.model_proto.removeprefix(unknown + start + end)
    if rest == model.model_proto:
        raise ArrowtokError("Its SentencePiece model does not start with <unk>, <s> and </s>.")
    return replace(model, model_proto=start + pad + end + unknown + rest)


def _piece_field(spelling: str, type: PieceType) -> bytes:
    """The protobuf field for a short piece with the score 0, as the library writes it."""
    piece = bytes([0x0A, len(spelling), *spelling.encode(), 0x15, 0, 0, 0, 0, 0x18, type])
    return bytes([0x0A, len(piece)]) + piece
