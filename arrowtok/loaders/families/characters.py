"""The character tokenizer."""

from collections.abc import Iterable

from arrowtok import models, normalizers, pre_tokenizers, processors
from arrowtok.core.definition import Definition, StoredPadding, StoredTruncation
from arrowtok.core.regex import Regex
from arrowtok.errors import ArrowtokError
from arrowtok.loaders.added_tokens import with_special_tokens
from arrowtok.models.vocabulary import require_text

_ROLES = {f"{role}_token": f"[{role.upper()}]" for role in ("pad", "unk", "cls", "sep", "mask")}


def define(alphabet: Iterable[str], lowercase: bool, max_length: int | None) -> Definition:
    """The definition behind `families.characters`."""
    normalizer = normalizers.Lowercase() if lowercase else None
    letters = _checked(alphabet)
    if normalizer is not None:
        letters = normalizer([letters])[0].as_py()
    vocab = {token: id for id, token in enumerate(dict.fromkeys([*_ROLES.values(), *letters]))}
    # "." does not match line feeds, so a run of them is one [UNK] unless the alphabet has one.
    pattern = r"[\s\S]" if "\n" in vocab else "."
    pipeline = Definition(
        model=models.WordLevel(vocab, unk_token="[UNK]"),
        normalizer=normalizer,
        pre_tokenizer=pre_tokenizers.Split(Regex(pattern), "isolated"),
        post_processor=processors.TemplateProcessing(),
        truncation=None if max_length is None else StoredTruncation(max_length=int(max_length)),
        padding=StoredPadding(length=int(max_length), id=0, token="[PAD]") if max_length else None,
        model_max_length=max_length and int(max_length),
    )
    return with_special_tokens(pipeline, _ROLES)


def _checked(alphabet: Iterable[str]) -> str:
    if isinstance(alphabet, set | frozenset):
        raise ArrowtokError("alphabet gives the ids their order, and a set has none. Sort it.")
    letters = list(alphabet) if isinstance(alphabet, Iterable) else []
    if not letters:
        raise ArrowtokError(f"alphabet must hold some characters, and is {alphabet!r:.80}.")
    for letter in letters:
        if not isinstance(letter, str) or len(letter) != 1:
            raise ArrowtokError(f"alphabet must hold single characters, not {letter!r:.80}.")
    require_text("alphabet", letters)
    return "".join(letters)
