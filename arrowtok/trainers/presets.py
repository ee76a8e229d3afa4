"""Pipelines for those who just want a tokenizer of some kind, ready to be trained."""

from typing import Literal

from arrowtok import decoders, models, normalizers, pre_tokenizers, processors
from arrowtok.core.added_token import AddedToken
from arrowtok.core.definition import Definition

ModelName = Literal["bpe", "wordpiece", "unigram", "wordlevel"]


def untrained(model: ModelName) -> Definition:
    makers = {"bpe": _bpe, "wordpiece": _wordpiece, "unigram": _unigram, "wordlevel": _wordlevel}
    return makers[model]()


def _bpe() -> Definition:
    """GPT-2's: every text can be encoded, and decodes to itself."""
    roles = {"eos_token": "<|endoftext|>", "pad_token": "<|pad|>"}
    return Definition(
        model=models.BPE(),
        pre_tokenizer=pre_tokenizers.ByteLevel(add_prefix_space=False),
        decoder=decoders.ByteLevel(),
        added_tokens=_added(roles),
        special_tokens=roles,
    )


def _wordpiece() -> Definition:
    """Uncased BERT's."""
    roles = {f"{role}_token": f"[{role.upper()}]" for role in ("pad", "unk", "cls", "sep", "mask")}
    return Definition(
        model=models.WordPiece(unk_token="[UNK]"),
        normalizer=normalizers.BertNormalizer(),
        pre_tokenizer=pre_tokenizers.BertPreTokenizer(),
        post_processor=processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2)),
        decoder=decoders.WordPiece(),
        added_tokens=_added(roles),
        special_tokens=roles,
    )


def _unigram() -> Definition:
    """Much like T5's."""
    roles = {"pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
    splits = [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    return Definition(
        model=models.Unigram([(token, 0.0) for token in roles.values()], unk_id=2),
        normalizer=normalizers.NFKC(),
        pre_tokenizer=pre_tokenizers.Sequence(splits),
        post_processor=processors.TemplateProcessing(
            single="$A </s>", pair="$A </s> $B </s>", special_tokens=[("</s>", 1)]
        ),
        decoder=decoders.Metaspace(),
        added_tokens=_added(roles),
        special_tokens=roles,
    )


def _wordlevel() -> Definition:
    roles = {"pad_token": "[PAD]", "unk_token": "[UNK]"}
    return Definition(
        model=models.WordLevel(unk_token="[UNK]"),
        normalizer=normalizers.NFC(),
        pre_tokenizer=pre_tokenizers.Whitespace(),
        added_tokens=_added(roles),
        special_tokens=roles,
    )


def _added(roles: dict[str, str]) -> dict[int, AddedToken]:
    return {id: AddedToken(token, special=True) for id, token in enumerate(roles.values())}
