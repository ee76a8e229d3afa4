"""Our copy of a transformers tokenizer's backend, which is made again whenever that changes."""

import json
import sys
import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from hashlib import sha256
from itertools import compress
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import tokenizers

from arrowtok import models, normalizers, processors
from arrowtok.core.caching import cached_property
from arrowtok.core.component import to_json
from arrowtok.core.definition import Definition
from arrowtok.core.roles import is_random
from arrowtok.engine.layout.options import EncodeOptions
from arrowtok.errors import ArrowtokError, ArrowtokWarning
from arrowtok.loaders.live import backend_json, from_backend_json
from arrowtok.loaders.snapshot import Snapshot

_MODEL_OPTIONS = (
    *("dropout", "unk_token", "continuing_subword_prefix", "end_of_word_suffix", "fuse_unk"),
    *("byte_fallback", "ignore_merges", "max_input_chars_per_word"),
)
_SAMPLED_TOKENS = 32
# Workers are sent a new copy of the tokenizer with each task, and find its tables here.
_MOST_KEPT = 4
_kept: dict[str, "_Pipeline"] = {}


class _Pipeline:
    """A backend but for its post-processor, which some classes switch with every call."""

    def __init__(self, backend: Any, digest: str) -> None:
        self.digest, self.text = digest, backend_json(backend)
        self.definition = replace(from_backend_json(self.text), truncation=None, padding=None)
        self.model = backend.model
        self.with_processor = lru_cache(maxsize=16)(lambda processor: Mirror(self, processor))
        _refuse_departures(self.definition, backend)


class Mirror:
    """A backend as it was at one moment."""

    def __init__(self, pipeline: _Pipeline, processor: bytes | None) -> None:
        self._pipeline, self._processor = pipeline, processor and json.loads(processor)
        self.digest = f"{pipeline.digest} {json.dumps(self._processor, sort_keys=True)}"
        own = self._processor and processors.from_json(self._processor)
        self.definition = replace(pipeline.definition, post_processor=own or None)
        self.snapshot = Snapshot(self.definition)

    @cached_property
    def _backend(self) -> Any:
        description = json.loads(self._pipeline.text)
        description |= {"post_processor": self._processor, "truncation": None, "padding": None}
        backend = tokenizers.Tokenizer.from_str(json.dumps(description))
        share_scores(self._pipeline, backend)
        return backend

    def backend(self) -> Any:
        """A `tokenizers.Tokenizer` of that moment, which the caller may set up as it likes."""
        whole = self._backend
        backend = tokenizers.Tokenizer(whole.model)  # Cheap, since the model is shared.
        for role in ("normalizer", "pre_tokenizer", "post_processor"):
            if (component := getattr(whole, role)) is not None:
                setattr(backend, role, component)
        backend.add_tokens([token for _, token in sorted(whole.get_added_tokens_decoder().items())])
        return backend

    @cached_property
    def has_same_sequence_ids(self) -> bool:
        """tokenizers numbers texts otherwise with no template, or with `ByteLevel` after one."""
        last = (self._processor or {}).get("processors", [self._processor])[-1:]
        return bool(last and last[0] and last[0]["type"] != "ByteLevel")

    def has_same_offsets(self, texts: pa.Array) -> bool:
        """Whether our offsets are sure to equal tokenizers' for these texts."""
        model = self.definition.model
        affixed = getattr(model, "continuing_subword_prefix", "") or getattr(
            model, "end_of_word_suffix", ""
        )
        if affixed and getattr(model, "byte_fallback", False):
            return False
        return not (
            self._deleted and pc.any(pc.match_substring_regex(texts, self._deleted)).as_py()
        )

    @cached_property
    def _deleted(self) -> str:
        """A pattern for the characters that a charsmap deletes, after which offsets may shift."""
        normalizer = self.definition.normalizer
        described = normalizer and to_json(normalizer)
        members = described.get("normalizers", [described]) if described else []
        codes = np.r_[0:0xD800, 0xE000:0x10000]
        deleted = np.zeros(len(codes), np.bool_)
        for each in (each for each in members if each["type"] == "Precompiled"):
            results = normalizers.from_json(each)(list(map(chr, codes.tolist())))
            deleted |= np.asarray(pc.binary_length(results)) == 0
        listed = "".join(rf"\x{{{code:x}}}" for code in codes[deleted])
        return listed and f"[{listed}]"

    @cached_property
    def decodes_the_same(self) -> bool:
        """tokenizers garbles some added tokens, and keeps some that it is asked to skip."""
        rows = [[id] for id in self.definition.added_tokens]
        return not rows or all(
            self.snapshot.id_decoder.decode(rows, skip_special_tokens=skip).to_pylist()
            == [self._backend.decode(row, skip_special_tokens=skip) for row in rows]
            for skip in (False, True)
        )


@dataclass
class _Seen:
    """A tokenizer's backend and `_signature` at its last call. No pipeline if we cannot run it."""

    backend: Any
    signature: Any
    pipeline: _Pipeline | None
    is_probed: bool = False
    is_doubted: bool = False


# Not in the tokenizers themselves, whose attributes are pickled and hashed.
_seen: WeakKeyDictionary[Any, _Seen] = WeakKeyDictionary()


def mirror_of(tokenizer: Any, *, for_work: bool = True) -> Mirror | None:
    """The mirror of a tokenizer's backend as it is now, or else None and one warning.

    Only `for_work` is it tried against the backend, since that has to load the kernels.
    """
    backend, seen, signature = tokenizer._tokenizer, _seen.get(tokenizer), None
    warns = seen is None or seen.pipeline is not None
    try:
        signature = _signature(backend)
        if seen is None or seen.backend is not backend or seen.signature != signature:
            seen = _seen[tokenizer] = _Seen(backend, signature, _pipeline(backend, signature))
        if seen.pipeline is None:
            return None
        if seen.is_doubted:
            seen.pipeline, seen.is_doubted = _pipeline(backend, signature), False
        mirror = seen.pipeline.with_processor(_state(backend.post_processor))
        if for_work and not seen.is_probed:
            _probe_added_tokens(mirror, backend)
            seen.is_probed = True
        return mirror
    except ArrowtokError as error:
        if warns:
            message = f"{type(tokenizer).__name__} is not accelerated. {error}"
            warnings.warn(message, ArrowtokWarning, stacklevel=4)
        _seen[tokenizer] = _Seen(backend, signature, None)
        return None


def doubt(tokenizer: Any) -> None:
    """Have the next call compare the whole model, of which `_signature` reads only a sample."""
    if (seen := _seen.get(tokenizer)) is not None:
        seen.is_doubted = True


def share_scores(source: Any, backend: Any) -> None:
    """Give a backend's copy the Unigram model itself: JSON rounds the scores that decide ties."""
    if isinstance(source.model, tokenizers.models.Unigram):
        backend.model = source.model


def _signature(backend: Any) -> tuple[Any, ...]:
    """What may change in a backend between two calls, as far as it is quick to read."""
    model, size = backend.model, backend.get_vocab_size(False)
    added = backend.get_added_tokens_decoder().items()
    return (
        [_state(getattr(backend, role)) for role in ("normalizer", "pre_tokenizer", "decoder")],
        {id: token.__getstate__() for id, token in added},
        [type(model).__name__, size, *(getattr(model, name, None) for name in _MODEL_OPTIONS)],
        [model.id_to_token(size * each // _SAMPLED_TOKENS) for each in range(_SAMPLED_TOKENS)],
    )


def _state(component: Any) -> bytes | None:
    try:
        return None if component is None else bytes(component.__getstate__())
    except Exception as error:  # tokenizers raises nothing narrower.
        raise ArrowtokError(f"One of its components has no JSON form: {error}") from None


def _pipeline(backend: Any, signature: tuple[Any, ...]) -> _Pipeline:
    components, added, *model = signature
    parts = ascii([components, sorted(added.items()), model]).encode()
    digest = sha256(parts + (_state(backend.model) or b"")).hexdigest()
    known = _kept.pop(digest, None)  # To go back in as the newest.
    pipeline = _kept[digest] = known or _Pipeline(backend, digest)
    for oldest in list(_kept)[:-_MOST_KEPT]:
        with suppress(KeyError):  # Another thread may be ahead.
            del _kept[oldest]
    return pipeline


def _refuse_departures(definition: Definition, backend: Any) -> None:
    """Refuse the pipelines for which our ids differ from tokenizers' on purpose."""
    if is_random(definition.model):
        raise ArrowtokError("Its model draws tokens at random.")
    if isinstance(definition.model, models.Unigram) and definition.unknown_id is None:
        raise ArrowtokError("Its Unigram model has no unknown token.")
    normalized = set()
    for token in definition.added_tokens.values() if backend.normalizer else ():
        if token.normalized:
            if (text := backend.normalizer.normalize_str(token.content)) in normalized or not text:
                raise ArrowtokError(
                    f"Its added token {token.content!r} normalizes to nothing, or as another does."
                )
            normalized.add(text)


def _probe_added_tokens(mirror: Mirror, backend: Any) -> None:
    """Refuse a backend that remembers how its added tokens once were, which its JSON omits."""
    added = mirror.definition.added_tokens
    for id, token in added.items():
        if not token.special and backend.decode([id], True) != backend.decode([id], False):
            raise ArrowtokError(f"Its added token {token.content!r} is special only in part.")
    if backend.normalizer is None or not added:
        return
    contents = [token.content for token in added.values()]
    texts = list(dict.fromkeys([*contents, *map(str.lower, contents), *map(str.upper, contents)]))
    splits = bool(backend.encode_special_tokens)
    options = EncodeOptions(add_special_tokens=False, split_special_tokens=splits)
    ours = mirror.snapshot.encoder.encode(texts, None, options).columns["input_ids"].to_pylist()
    # The backend still has the last call's truncation and padding.
    room = (backend.truncation or {}).get("max_length", sys.maxsize)
    for text, own in zip(texts, ours, strict=True):
        with suppress(Exception):  # tokenizers raises nothing narrower for a text it cannot cut.
            theirs = backend.encode(text, add_special_tokens=False)
            if len(own) >= room or own == list(compress(theirs.ids, theirs.attention_mask)):
                continue
            break
    else:
        return
    raise ArrowtokError(f"It finds added tokens in {text!r} by a normalizer that it had before.")
