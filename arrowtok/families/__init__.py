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
    """Build SpeechT5's tokenizer: one token for each character, and `</s>` after each text.

    Args:
        model_file: The SentencePiece model, usually spm_char.model.
        normalize: Spell out numbers, percentages and sums of money, since the model has no digits.

    Example:
        >>> tok = families.speecht5("fixtures/speecht5/spm_char.model", normalize=True)
        >>> tok.decode(tok.encode("2 cats"))
        'two cats</s>'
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
    """Build ERNIE-M's tokenizer, with PaddleNLP's ids.

    SentencePiece segments the text, and its pieces are split again at digits, Chinese characters
    and punctuation.

    Args:
        vocab_file: The vocab.txt whose line numbers are the ids.
        model_file: The SentencePiece model that segments the text.
        do_lower_case: Lowercase the text first.
        unk_token, sep_token, pad_token, cls_token, mask_token: The special tokens' spellings. Any
            that the vocabulary lacks is appended.

    Example:
        >>> folder = "fixtures/ernie-m"
        >>> tok = families.ernie_m(f"{folder}/vocab.txt", f"{folder}/sentencepiece.bpe.model")
        >>> tok.tokenize("It $3 你好")
        ['▁It', '▁$', '3', '你', '好']
    """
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
    r"""Build DistilBERT's tokenizer: BERT's, with a limit of 512 and no type ids unless asked for.

    Args:
        vocab_file: The vocab.txt whose line numbers are the ids.
        do_lower_case: Lowercase the text first.
        split_symbols: Give PaddleNLP's ids, in which each symbol, such as "°", is a word of its
            own.
        strip_accents: Remove accents. None follows `do_lower_case`.
        tokenize_chinese_chars: Make each Chinese character a word of its own.
        unk_token, sep_token, pad_token, cls_token, mask_token: The special tokens' spellings. The
            vocabulary must have `unk_token`, and any other that it lacks is appended.

    Example:
        >>> with open("vocab.txt", "w") as file:
        ...     print("[UNK]", "work", "##s", sep="\n", file=file)
        >>> families.distilbert("vocab.txt")("Works").tokens()
        ['[CLS]', 'work', '##s', '[SEP]']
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
    """Build a tokenizer with one token for each character, and nothing around a text.

    `[PAD]`, `[UNK]`, `[CLS]`, `[SEP]` and `[MASK]` have the ids 0 to 4.

    Args:
        alphabet: The characters, which get the next ids in this order.
        lowercase: Lowercase the text, and the alphabet with it.
        max_length: The length that `encode_batch` and steps cut and pad every row to, unless their
            options say otherwise.

    Example:
        >>> tok = families.characters("abc ", max_length=6)
        >>> tok.encode_batch(["Cab!"])["input_ids"].to_pylist()
        [[7, 5, 6, 1, 0, 0]]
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
