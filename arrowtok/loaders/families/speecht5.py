"""SpeechT5."""

from dataclasses import replace

from arrowtok import decoders, models, normalizers, processors
from arrowtok.core.component import Json
from arrowtok.core.definition import Definition
from arrowtok.core.sentencepiece.model_file import WORD_MARKER
from arrowtok.errors import ArrowtokError
from arrowtok.loaders.class_defaults import ClassDefaults
from arrowtok.loaders.config import configured
from arrowtok.models.sentencepiece import file_of
from arrowtok.normalizers.sentencepiece import normalizer_of
from arrowtok.pre_tokenizers.sentencepiece import SentencePieceStretches
from arrowtok.settings import check_value

_ROLES = {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>", "pad_token": "<pad>"}
_ALL = 2**31 - 1


def define(model: models.SentencePiece, config: Json) -> Definition:
    normalize = config.get("normalize", False)
    check_value("normalize", normalize, bool)
    rules = normalizer_of(file_of(model))
    spaces = decoders.Replace(WORD_MARKER, " ")
    pipeline = Definition(
        model=model,
        normalizer=normalizers.EnglishNumbers() if normalize else None,
        pre_tokenizer=SentencePieceStretches(rules, offsets="covering"),
        decoder=decoders.Sequence([spaces, decoders.Fuse(), decoders.Strip(left=_ALL, right=_ALL)]),
    )
    definition = configured(pipeline, _ROLES | config, ClassDefaults())
    return replace(definition, post_processor=_template(definition), odd_token_to_first=True)


def _template(definition: Definition) -> processors.TemplateProcessing:
    eos = definition.special_id("eos_token")
    if eos is None:
        raise ArrowtokError("SpeechT5 needs an eos_token.")
    tokens = {"id": "eos", "ids": [eos], "tokens": [definition.special_tokens["eos_token"]]}
    return processors.TemplateProcessing(single="$A eos", pair="$A $B eos", special_tokens=[tokens])
