"""DistilBERT's tokenizer, as transformers or PaddleNLP runs it."""

from dataclasses import replace

from arrowtok import normalizers, pre_tokenizers
from arrowtok.core.component import Json
from arrowtok.core.definition import Definition
from arrowtok.core.regex import Regex
from arrowtok.loaders.class_defaults import BY_CLASS
from arrowtok.loaders.families import paddle
from arrowtok.loaders.files import FilePath, reading
from arrowtok.loaders.vocabulary_files import bert

_DEFAULT_CONFIG = {"do_lower_case": True, "model_max_length": 512}
_SYMBOLS = r"\p{S}\p{P}\u00AD\u00B2\u00B5\u00BA\u00D8\u014B\u01B1\u3007"
# Ideographs that PaddleNLP isolates and tokenizers misses, because its range starts too late.
_OVERLOOKED_IDEOGRAPHS = r"\x{2B820}-\x{2B91F}"


def define(vocab_file: FilePath, config: Json, *, split_symbols: bool) -> Definition:
    """The definition behind `families.distilbert`. `config` is as in tokenizer_config.json."""
    config = _DEFAULT_CONFIG | (paddle.effective_config(config) if split_symbols else config)
    with reading(vocab_file):
        definition = bert(vocab_file, config, BY_CLASS["distilbert"])
    return _as_in_paddle(definition) if split_symbols else definition


def _as_in_paddle(definition: Definition) -> Definition:
    """BERT's pipeline, changed to give PaddleNLP's ids.

    PaddleNLP splits at symbols, deletes unassigned code points, and knows newer marks and
    punctuation.
    """
    cleaner = definition.normalizer
    assert isinstance(cleaner, normalizers.BertNormalizer)
    strips = cleaner.lowercase if cleaner.strip_accents is None else cleaner.strip_accents
    deleted = r"\p{Cn}\p{Cf}" + (r"\p{Mn}" if strips else "")
    isolated = _SYMBOLS + (_OVERLOOKED_IDEOGRAPHS if cleaner.handle_chinese_chars else "")
    splitter = pre_tokenizers.Split(Regex(f"[{isolated}]"), "isolated")
    return replace(
        definition,
        normalizer=normalizers.Sequence([cleaner, normalizers.Replace(Regex(f"[{deleted}]"), "")]),
        pre_tokenizer=pre_tokenizers.Sequence([pre_tokenizers.BertPreTokenizer(), splitter]),
        odd_token_to_first=True,
    )
