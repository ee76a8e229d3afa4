"""For each tokenizer class of transformers, a subclass that tries our engine first."""

import sys
import warnings
from contextlib import suppress
from copy import deepcopy
from functools import cache
from importlib import import_module
from operator import attrgetter
from typing import Any

from transformers import PreTrainedTokenizerBase, PreTrainedTokenizerFast

from arrowtok.errors import ArrowtokError, ArrowtokWarning
from arrowtok.integrations.transformers.decoding import decode_batch
from arrowtok.integrations.transformers.encoding import encode_batch
from arrowtok.integrations.transformers.mirror import doubt, mirror_of, share_scores

# Our engine stands in for these, so a class that has its own cannot be followed.
_REPLACED = ("_convert_encoding", "set_truncation_and_padding")
_DECODING = ("batch_decode", "decode", "_decode")


class _Backend(PreTrainedTokenizerFast):  # type: ignore[misc]
    """Stands between a model's class and transformers' calls of the tokenizers library."""

    if hasattr(PreTrainedTokenizerFast, "_batch_encode_plus"):  # transformers 4

        def _batch_encode_plus(
            self, batch_text_or_text_pairs: Any, *args: Any, **options: Any
        ) -> Any:
            result = None if args else encode_batch(self, batch_text_or_text_pairs, None, options)
            if result is None:
                return super()._batch_encode_plus(batch_text_or_text_pairs, *args, **options)
            return result

    else:

        def _encode_plus(self, text: Any, text_pair: Any = None, *args: Any, **options: Any) -> Any:
            is_quick = args or isinstance(text, str)
            result = None if is_quick else encode_batch(self, text, text_pair, options)
            return (
                super()._encode_plus(text, text_pair, *args, **options)
                if result is None
                else result
            )

        def decode(self, token_ids: Any, *args: Any, **options: Any) -> Any:
            return self._decode_rows(super().decode, token_ids, args, options)

    def batch_decode(self, sequences: Any, *args: Any, **options: Any) -> Any:
        return self._decode_rows(super().batch_decode, sequences, args, options)

    def _decode_rows(self, theirs: Any, rows: Any, args: Any, options: dict[str, Any]) -> Any:
        texts = decode_batch(self, theirs, rows, args, options) if self._decodes_plainly else None
        return theirs(rows, *args, **options) if texts is None else texts


class _Accelerated:
    """Stands above a model's class, for what transformers does by a tokenizer's exact class."""

    _original: Any

    @classmethod
    def from_pretrained(cls, *args: Any, **kwargs: Any) -> Any:
        if "_original" not in vars(cls):  # A user's subclass of ours.
            return super().from_pretrained(*args, **kwargs)  # type: ignore[misc]
        return accelerated(cls._original.from_pretrained(*args, **kwargs), copy=False)

    @classmethod
    def register_for_auto_class(cls, *args: Any, **kwargs: Any) -> None:
        owner: Any = cls._original if "_original" in vars(cls) else super()
        owner.register_for_auto_class(*args, **kwargs)

    def save_pretrained(self, *args: Any, **kwargs: Any) -> Any:
        if "_original" not in vars(type(self)):
            return super().save_pretrained(*args, **kwargs)  # type: ignore[misc]
        plain = object.__new__(self._original)
        object.__setattr__(plain, "__dict__", self.__dict__)
        return plain.save_pretrained(*args, **kwargs)

    @property
    def backend_tokenizer(self) -> Any:
        doubt(self)  # The caller may replace its model.
        return vars(self)["_tokenizer"]


def accelerated(tokenizer: Any, *, copy: bool) -> Any:
    """`tokenizer`, or a `copy` of it, as an instance of its class's accelerated subclass."""
    if not isinstance(tokenizer, PreTrainedTokenizerBase) and copy:
        raise ArrowtokError(f"accelerate takes a transformers tokenizer, not {tokenizer!r:.80}.")
    kind: Any = vars(type(tokenizer)).get("_original", type(tokenizer))
    if issubclass(kind, _Accelerated):
        return deepcopy(tokenizer) if copy else tokenizer
    if not issubclass(kind, PreTrainedTokenizerFast):
        return _unchanged(tokenizer, "it does not run on the tokenizers library")
    if own := _overridden(kind, _REPLACED):
        return _unchanged(tokenizer, f"it has its own {own[0]}")
    if mirror_of(tokenizer, for_work=False) is None:
        return tokenizer
    if copy:
        original, tokenizer = tokenizer, deepcopy(tokenizer)
        share_scores(original.backend_tokenizer, tokenizer.backend_tokenizer)
    object.__setattr__(tokenizer, "__class__", _subclass(kind))
    # Among its attributes too, so that a fingerprint covers the code of a class in a script.
    vars(tokenizer)["_original"] = kind
    _steady_fingerprint(type(tokenizer))
    return tokenizer


def _unchanged(tokenizer: Any, cause: str) -> Any:
    message = f"{type(tokenizer).__name__} is not accelerated, because {cause}."
    warnings.warn(message, ArrowtokWarning, stacklevel=4)
    return tokenizer


def _overridden(kind: type, names: tuple[str, ...]) -> list[str]:
    return [n for n in names if getattr(kind, n) is not getattr(PreTrainedTokenizerFast, n)]


@cache
def _subclass(kind: type) -> type:
    # Pickles find the class by this name, through the module's `__getattr__`.
    name = f"{kind.__module__}:{kind.__qualname__}".replace(".", "/")
    members = {"__module__": __name__, "__qualname__": name, "__doc__": kind.__doc__}
    decodes_plainly = not _overridden(kind, _DECODING)
    own = () if kind is PreTrainedTokenizerFast else (kind,)
    subclass = globals()[name] = type(
        kind.__name__,
        (_Accelerated, *own, _Backend),
        {**members, "_original": kind, "_decodes_plainly": decodes_plainly},
    )
    return subclass


def __getattr__(name: str) -> type:
    if ":" not in name:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module, _, path = name.replace("/", ".").partition(":")
    return _subclass(attrgetter(path)(import_module(module)))


def _steady_fingerprint(kind: type) -> None:
    """Keep what a call leaves behind out of `datasets`' fingerprints, as its later versions do."""
    if "datasets" in sys.modules:
        with suppress(ImportError):
            from datasets.utils._dill import pklregister

            pklregister(kind)(_save_for_fingerprint)


def _save_for_fingerprint(pickler: Any, tokenizer: Any) -> None:
    state = {**vars(tokenizer), "deprecation_warnings": None}
    doubt(tokenizer)
    if (mirror := mirror_of(tokenizer, for_work=False)) is not None:
        # The digest covers these too, which `datasets` would hash entry by entry.
        state |= {"_tokenizer": mirror.digest, "_vocab": None, "_merges": None}
    pickler.save_reduce(type(tokenizer), (), state=state, obj=tokenizer)
