"""vocab.txt, and vocab.json with merges.txt. They hold only a model, so its pipeline is assumed."""

import re
from collections.abc import Mapping
from dataclasses import replace

from arrowtok import decoders, models, normalizers, pre_tokenizers, processors
from arrowtok.core.component import Json
from arrowtok.core.definition import Definition
from arrowtok.core.roles import vocabulary_of
from arrowtok.errors import ArrowtokError
from arrowtok.loaders.class_defaults import ClassDefaults
from arrowtok.loaders.config import configured, named_roles
from arrowtok.loaders.files import FROM_TIKTOKEN, FilePath, read_lines, reading
from arrowtok.loaders.templates import role_token, with_bos_and_eos

_CAPITALIZED_WORD = re.compile(r"[A-Z][a-z]*")


def read_vocab_txt(path: FilePath) -> dict[str, int]:
    """Each token's id, which is its line number from 0. The last of equal lines wins."""
    return {token: id for id, token in enumerate(read_lines(path))}


def vocab_txt_of(definition: Definition) -> dict[str, str]:
    """The vocab.txt of a WordPiece model, by name, if lines can hold its tokens and ids."""
    if not isinstance(definition.model, models.WordPiece):
        return {}
    vocabulary = vocabulary_of(definition.model)
    tokens = {id: token for token, id in vocabulary.items()}
    last = max(tokens)
    if (
        len(tokens) < len(vocabulary)
        or last > 2 * len(tokens)
        or re.search("[\r\n]", "".join(vocabulary))
    ):
        return {}
    # An id that no token has repeats the last line, which wins.
    return {"vocab.txt": "".join(tokens.get(id, tokens[last]) + "\n" for id in range(last + 1))}


def read_merges(path: FilePath) -> list[tuple[str, str]]:
    merges = []
    with reading(path):
        for number, line in enumerate(read_lines(path), 1):
            parts = line.strip(" \t").split(" ")
            if line.startswith("#version") or parts == [""]:
                continue
            if len(parts) != 2:
                raise ArrowtokError(f"Line {number} is not two tokens and a space: {line!r:.60}.")
            merges.append((parts[0], parts[1]))
    return merges


def bert(path: FilePath, config: Json, defaults: ClassDefaults) -> Definition:
    """BERT's pipeline around a vocab.txt.

    Unless `config` says, text is lowercased if the vocabulary has no capitalized words.
    """
    if config.get("do_basic_tokenize") is False or config.get("never_split"):
        raise ArrowtokError("do_basic_tokenize=false and never_split are not supported.")
    # Like tokenizers, drop spaces at the end: no word could match them.
    vocabulary = {token.rstrip() or token: id for token, id in read_vocab_txt(path).items()}
    roles = {**defaults.special_tokens, **named_roles(config)}
    if roles["unk_token"] not in vocabulary:
        raise ArrowtokError(
            f"No line is {roles['unk_token']}, so it is not a WordPiece vocabulary of one token "
            f"to a line. For a rank file, use {FROM_TIKTOKEN}."
        )
    lowercase = config.get("do_lower_case")
    if lowercase is None:
        lowercase = not any(map(_CAPITALIZED_WORD.fullmatch, vocabulary))
    pipeline = Definition(
        model=models.WordPiece(vocabulary, unk_token=roles["unk_token"]),
        normalizer=normalizers.BertNormalizer(
            lowercase=lowercase,
            strip_accents=config.get("strip_accents"),
            handle_chinese_chars=config.get("tokenize_chinese_chars", True),
        ),
        pre_tokenizer=pre_tokenizers.BertPreTokenizer(),
        decoder=decoders.WordPiece(),
    )
    # BERT's class appends the special tokens that the file lacks.
    definition = configured(pipeline, {**defaults.special_tokens, **config}, defaults)
    template = processors.BertProcessing(*_sep_and_cls(definition))
    return replace(definition, post_processor=template)


def byte_level(
    vocabulary: Mapping[str, int], merges: FilePath, config: Json, defaults: ClassDefaults
) -> Definition:
    """GPT-2's or RoBERTa's pipeline around a vocabulary and a merges.txt."""
    if "Ġ" not in vocabulary or any(token.endswith("</w>") for token in vocabulary):
        raise ArrowtokError(
            "The vocabulary is not byte-level like GPT-2's, so its pipeline is unknown. "
            "Load a tokenizer.json, or put a Tokenizer together from components."
        )
    prefix = bool(config.get("add_prefix_space"))
    pipeline = Definition(
        model=models.BPE(vocabulary, read_merges(merges)),
        pre_tokenizer=pre_tokenizers.ByteLevel(add_prefix_space=prefix),
        decoder=decoders.ByteLevel(),
    )
    definition = configured(pipeline, config, defaults)
    if defaults.pipeline == "roberta":
        trim = config.get("trim_offsets", True)
        ends = _sep_and_cls(definition)
        template = processors.RobertaProcessing(*ends, trim_offsets=trim, add_prefix_space=prefix)
        return replace(definition, post_processor=template)
    return with_bos_and_eos(definition, config)


def _sep_and_cls(definition: Definition) -> tuple[tuple[str, int], tuple[str, int]]:
    return role_token(definition, "sep_token"), role_token(definition, "cls_token")
