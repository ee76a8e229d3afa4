"""A standard pipeline for each kind of model, ready to be trained."""

from typing import Literal

from arrowtok import decoders, models, normalizers, pre_tokenizers, processors
from arrowtok.core.definition import Definition
from arrowtok.loaders.added_tokens import with_special_tokens

ModelName = Literal["bpe", "wordpiece", "unigram", "wordlevel"]

# Each pipeline's special tokens, in order of id.
_ROLES = {
    "bpe": {"eos_token": "<|endoftext|>", "pad_token": "<|pad|>"},
    "wordpiece": {f"{r}_token": f"[{r.upper()}]" for r in ("pad", "unk", "cls", "sep", "mask")},
    "unigram": {"pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"},
    "wordlevel": {"pad_token": "[PAD]", "unk_token": "[UNK]"},
}


def untrained(model: ModelName) -> Definition:
    """The standard pipeline around an empty model of this kind."""
    makers = {"bpe": _bpe, "wordpiece": _wordpiece, "unigram": _unigram, "wordlevel": _wordlevel}
    return with_special_tokens(makers[model](), _ROLES[model])


def _bpe() -> Definition:
    """GPT-2's pipeline: every text can be encoded, and decodes to itself."""
    return Definition(
        model=models.BPE(),
        pre_tokenizer=pre_tokenizers.ByteLevel(add_prefix_space=False),
        decoder=decoders.ByteLevel(),
    )


def _wordpiece() -> Definition:
    """Uncased BERT's pipeline."""
    return Definition(
        model=models.WordPiece(unk_token="[UNK]"),
        normalizer=normalizers.BertNormalizer(),
        pre_tokenizer=pre_tokenizers.BertPreTokenizer(),
        post_processor=processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2)),
        decoder=decoders.WordPiece(),
    )


def _unigram() -> Definition:
    """A pipeline much like T5's."""
    splits = [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    return Definition(
        model=models.Unigram([(token, 0.0) for token in _ROLES["unigram"].values()], unk_id=2),
        normalizer=normalizers.NFKC(),
        pre_tokenizer=pre_tokenizers.Sequence(splits),
        post_processor=processors.TemplateProcessing(
            single="$A </s>", pair="$A </s> $B </s>", special_tokens=[("</s>", 1)]
        ),
        decoder=decoders.Metaspace(),
    )


def _wordlevel() -> Definition:
    return Definition(
        model=models.WordLevel(unk_token="[UNK]"),
        normalizer=normalizers.NFC(),
        pre_tokenizer=pre_tokenizers.Whitespace(),
    )
