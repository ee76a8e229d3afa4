"""ERNIE-M."""

from dataclasses import replace

from arrowtok import models, normalizers, processors
from arrowtok.core.component import Json
from arrowtok.core.definition import Definition
from arrowtok.decoders import ernie_m as decoding
from arrowtok.loaders.class_defaults import ClassDefaults
from arrowtok.loaders.config import configured
from arrowtok.loaders.families import paddle
from arrowtok.loaders.files import FilePath, reading
from arrowtok.loaders.vocabulary_files import read_vocab_txt
from arrowtok.models.ernie_m import ErnieM
from arrowtok.models.sentencepiece import file_of
from arrowtok.normalizers.sentencepiece import normalizer_of
from arrowtok.pre_tokenizers.sentencepiece import SentencePieceStretches
from arrowtok.settings import check_value


def define(vocab_file: FilePath, segmenter: models.SentencePiece, config: Json) -> Definition:
    config, lowercase = paddle.as_it_reads(config), config.get("do_lower_case", False)
    check_value("do_lower_case", lowercase, bool)
    with reading(vocab_file):
        words = models.WordLevel(read_vocab_txt(vocab_file), unk_token=config["unk_token"])
        model = ErnieM(segmenter, words)
    rules = normalizer_of(file_of(segmenter))
    pipeline = Definition(
        model=model,
        normalizer=normalizers.Lowercase() if lowercase else None,
        pre_tokenizer=SentencePieceStretches(rules, offsets="covering"),
        decoder=decoding.ErnieM(list(words.vocab)),
        model_input_names=("input_ids",),
    )
    definition = configured(pipeline, config, ClassDefaults())
    return replace(definition, post_processor=_template(definition), odd_token_to_first=True)


def _template(definition: Definition) -> processors.TemplateProcessing:
    spellings = {name: definition.special_tokens[f"{name}_token"] for name in ("cls", "sep")}
    return processors.TemplateProcessing(
        single="cls $A sep",
        pair="cls $A sep:1 sep:1 $B:1 sep:1",
        special_tokens=[
            {"id": name, "ids": [definition.vocabulary[spelling]], "tokens": [spelling]}
            for name, spelling in spellings.items()
        ],
    )
