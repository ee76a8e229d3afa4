"""Tokenizers of named models, put together from components."""

from collections.abc import Iterable

from arrowtok.core.component import Json
from arrowtok.errors import ArrowtokError
from arrowtok.loaders.class_defaults import BERT
from arrowtok.loaders.families import characters as _characters
from arrowtok.loaders.families import distilbert as _distilbert
from arrowtok.loaders.families import ernie_m as _ernie_m
from arrowtok.loaders.families import speecht5 as _speecht5
from arrowtok.loaders.files import FilePath
from arrowtok.loaders.sentencepiece import read_model
from arrowtok.settings import check_at_least, check_value, strict_options
from arrowtok.tokenizer import Tokenizer, tokenizer_from

__all__ = ["characters", "distilbert", "ernie_m", "speecht5"]


@strict_options
def speecht5(model_file: FilePath, *, normalize: bool = False) -> Tokenizer:
    """SpeechT5's tokenizer: a SentencePiece model of characters, and `</s>` after each text.

    The model has no digits. `normalize` spells out numbers, percentages and sums of money.
    """
    return tokenizer_from(_speecht5.define(read_model(model_file), {"normalize": normalize}))


@strict_options
def ernie_m(
    vocab_file: FilePath,
    model_file: FilePath,
    *,
    do_lower_case: bool = False,
    unk_token: str = "[UNK]",
    sep_token: str = "[SEP]",
    pad_token: str = "[PAD]",
    cls_token: str = "[CLS]",
    mask_token: str = "[MASK]",
) -> Tokenizer:
    """ERNIE-M's tokenizer. The SentencePiece `model_file` segments, its pieces are split again at
    digits, Chinese characters and punctuation, and ids are line numbers of `vocab_file`."""
    config = _roles(unk_token, sep_token, pad_token, cls_token, mask_token)
    config["do_lower_case"] = do_lower_case
    return tokenizer_from(_ernie_m.define(vocab_file, read_model(model_file), config))


@strict_options
def distilbert(
    vocab_file: FilePath,
    *,
    do_lower_case: bool = True,
    split_symbols: bool = False,
    strip_accents: bool | None = None,
    tokenize_chinese_chars: bool = True,
    unk_token: str = "[UNK]",
    sep_token: str = "[SEP]",
    pad_token: str = "[PAD]",
    cls_token: str = "[CLS]",
    mask_token: str = "[MASK]",
) -> Tokenizer:
    """DistilBERT's tokenizer: BERT's, with a limit of 512 and no type ids unless asked for.

    `split_symbols` gives PaddleNLP's ids, in which each symbol, such as "°", is a word of its own.
    """
    check_value("do_lower_case", do_lower_case, bool)
    check_value("split_symbols", split_symbols, bool)
    check_value("strip_accents", strip_accents, bool | None)
    check_value("tokenize_chinese_chars", tokenize_chinese_chars, bool)
    config = {
        **_roles(unk_token, sep_token, pad_token, cls_token, mask_token),
        "do_lower_case": do_lower_case,
        "strip_accents": strip_accents,
        "tokenize_chinese_chars": tokenize_chinese_chars,
    }
    return tokenizer_from(_distilbert.define(vocab_file, config, split_symbols=split_symbols))


@strict_options
def characters(
    alphabet: Iterable[str], *, lowercase: bool = True, max_length: int | None = None
) -> Tokenizer:
    """One token for each character, and nothing around a text.

    `[PAD]`, `[UNK]`, `[CLS]`, `[SEP]` and `[MASK]` have the first ids, and `alphabet` the next, in
    its order. With `max_length`, rows are cut and padded to that unless a call says otherwise.
    """
    check_value("lowercase", lowercase, bool)
    check_value("max_length", max_length, int | None)
    check_at_least("max_length", max_length, 1)
    return tokenizer_from(_characters.define(alphabet, lowercase, max_length))


def _roles(*spellings: str) -> Json:
    roles = dict(zip(BERT.special_tokens, spellings, strict=True))
    for role, spelling in roles.items():
        check_value(role, spelling, str)
        if not spelling:
            raise ArrowtokError(f"{role} cannot be empty.")
    return roles


def __dir__() -> list[str]:
    return __all__
