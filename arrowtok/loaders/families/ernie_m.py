"""ERNIE-M's tokenizer, as PaddleNLP runs it."""

from arrowtok import models, normalizers
from arrowtok.core.component import Json
from arrowtok.core.definition import Definition
from arrowtok.decoders import ernie_m as decoding
from arrowtok.loaders.class_defaults import ClassDefaults
from arrowtok.loaders.config import configured
from arrowtok.loaders.families import paddle
from arrowtok.loaders.files import FilePath, reading
from arrowtok.loaders.sentencepiece import covering_pre_tokenizer
from arrowtok.loaders.templates import with_role_template
from arrowtok.loaders.vocabulary_files import read_vocab_txt
from arrowtok.models.ernie_m import ErnieM
from arrowtok.settings import check_value


def define(vocab_file: FilePath, segmenter: models.SentencePiece, config: Json) -> Definition:
    """The definition behind `families.ernie_m`. `config` is as in tokenizer_config.json."""
    config, lowercase = paddle.effective_config(config), config.get("do_lower_case", False)
    check_value("do_lower_case", lowercase, bool)
    with reading(vocab_file):
        words = models.WordLevel(read_vocab_txt(vocab_file), unk_token=config["unk_token"])
        model = ErnieM(segmenter, words)
    pipeline = Definition(
        model=model,
        normalizer=normalizers.Lowercase() if lowercase else None,
        pre_tokenizer=covering_pre_tokenizer(segmenter),
        decoder=decoding.ErnieM(list(words.vocab)),
        model_input_names=("input_ids",),
        odd_token_to_first=True,
    )
    definition = configured(pipeline, config, ClassDefaults())
    single, pair = "cls $A sep", "cls $A sep:1 sep:1 $B:1 sep:1"
    return with_role_template(definition, "cls", "sep", single=single, pair=pair)
