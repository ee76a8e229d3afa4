"""SpeechT5's tokenizer, as transformers runs it."""

from arrowtok import decoders, models, normalizers
from arrowtok.core.component import Json
from arrowtok.core.definition import Definition
from arrowtok.core.sentencepiece.model_file import WORD_MARKER
from arrowtok.loaders.class_defaults import ClassDefaults
from arrowtok.loaders.config import configured
from arrowtok.loaders.sentencepiece import covering_pre_tokenizer
from arrowtok.loaders.templates import with_role_template
from arrowtok.settings import check_value

_ROLES = {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>", "pad_token": "<pad>"}
_ALL = 2**31 - 1  # As a count for `Strip`: every space at that end.


def define(model: models.SentencePiece, config: Json) -> Definition:
    """The definition behind `families.speecht5`. `config` is as in tokenizer_config.json."""
    normalize = config.get("normalize", False)
    check_value("normalize", normalize, bool)
    spaces = decoders.Replace(WORD_MARKER, " ")
    pipeline = Definition(
        model=model,
        normalizer=normalizers.EnglishNumbers() if normalize else None,
        pre_tokenizer=covering_pre_tokenizer(model),
        decoder=decoders.Sequence([spaces, decoders.Fuse(), decoders.Strip(left=_ALL, right=_ALL)]),
        odd_token_to_first=True,
    )
    definition = configured(pipeline, _ROLES | config, ClassDefaults())
    return with_role_template(definition, "eos", single="$A eos", pair="$A $B eos")
