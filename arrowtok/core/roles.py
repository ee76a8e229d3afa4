"""The five roles that a component can have."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import ClassVar, NamedTuple, Self

import pyarrow as pa

from arrowtok.core.byte_alphabet import to_byte_alphabet
from arrowtok.core.columns.buffers import list_array, number_array, valid_rows
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.columns.text import Texts, text_array
from arrowtok.core.component import Component, Json
from arrowtok.core.cuts import Cuts
from arrowtok.core.template import OffsetTrim, Template
from arrowtok.errors import ArrowtokError
from arrowtok.kernels.runtime.types import Ids, Positions


class TextStage(Component):
    """The base of normalizers and pre-tokenizers, which the engine asks the same questions."""

    def _cuts(self, after: Cuts) -> Cuts:
        """Where this stage's input may be cut, if later stages tolerate `after` inside a piece."""
        return Cuts.none()

    @property
    def _reads_places(self) -> bool:
        """Whether the result depends on `Pieces.places`."""
        return False

    @property
    def _reads_origins(self) -> bool:
        """Whether the text of the result depends on `Pieces.origins`, which must then be kept."""
        return False

    def _start(self, array: pa.LargeStringArray) -> Pieces:
        """A column as pieces, for a call of this stage alone."""
        pieces = Pieces.of(array)
        return pieces.with_origins() if self._reads_origins else pieces


class Normalizer(TextStage):
    """Rewrites text. Called alone: strings to strings."""

    @abstractmethod
    def _normalize(self, pieces: Pieces) -> Pieces: ...

    def _apply(self, column: Texts) -> pa.StringArray:
        array = text_array(column)
        return self._normalize(self._start(array)).to_strings(valid_rows(array))


class PreTokenizer(TextStage):
    """Splits text into the words that a model takes. Called alone: strings to lists of strings."""

    @abstractmethod
    def _split(self, pieces: Pieces) -> Pieces: ...

    @property
    def _ends_in_byte_alphabet(self) -> bool:
        """Whether `_split` is `_split_bytes` and then `to_byte_alphabet`."""
        return False

    def _split_bytes(self, pieces: Pieces) -> Pieces:
        raise NotImplementedError

    def _apply(self, column: Texts) -> pa.ListArray:
        array = text_array(column)
        return self._split(self._start(array)).to_lists(valid_rows(array))


class Tokens(NamedTuple):
    """A model's result: piece `i` gave `ids[bounds[i]:bounds[i + 1]]`."""

    ids: Ids
    bounds: Positions
    # For each token, its (start, end) in `Pieces.data`. Given only when origins are tracked.
    ranges: Positions | None = None


class Model(Component):
    """Turns words into ids. Called alone: strings, each one word, to lists of ids."""

    # Whether an unknown token is shown as the text it covers, not as the unknown token.
    _spells_unknown_as_text: ClassVar[bool] = False
    # Whether a very long word becomes one unknown token, which takes next to no memory.
    _skips_long_words: ClassVar[bool] = False

    @abstractmethod
    def _tokenize(self, pieces: Pieces) -> Tokens:
        """Each piece's tokens. A piece that cannot be encoded raises `RowError(its owner)`."""

    def _tokenize_bytes(self, words: Pieces) -> Tokens:
        """The tokens of words that are not empty, as if they were in the byte alphabet."""
        return self._tokenize(to_byte_alphabet(words))

    @property
    @abstractmethod
    def _vocabulary(self) -> Mapping[str, int]: ...

    @property
    def _size(self) -> int:
        return len(self._vocabulary)

    @property
    @abstractmethod
    def _unknown_id(self) -> int | None: ...

    def _cuts(self) -> Cuts:
        """Where a word may be cut without changing its tokens."""
        return Cuts.none()

    @property
    def _is_random(self) -> bool:
        """Whether tokens are sampled. Such a model sees whole strings, and is never cached."""
        return False

    @classmethod
    def _from_json(cls, options: Json) -> Self:
        # A constructor may leave these out to make an untrained model, but a file may not.
        for each in fields(cls):  # type: ignore[arg-type]
            if not each.kw_only and options.get(each.name) is None:
                raise ArrowtokError(f"The {cls.__name__} model has no {each.name}.")
        return super()._from_json(options)

    def _apply(self, column: Texts) -> pa.ListArray:
        array = text_array(column)
        ids, bounds, _ = self._tokenize(Pieces.of(array))
        return list_array(number_array(ids), bounds, valid_rows(array))


class PostProcessor(Component):
    """Says what goes around the ids. Called alone: lists of ids to lists of ids."""

    @abstractmethod
    def _wrap(self, inner: Template) -> Template:
        """The template after this processor, given `plain_template` or an earlier one's result."""

    @property
    def _offset_trims(self) -> tuple[OffsetTrim, ...]:
        return ()


class Decoder(Component):
    """Turns tokens back into text. Called alone: lists of token strings to strings."""

    @abstractmethod
    def _decode(self, tokens: Pieces) -> Pieces:
        """Rewrite or merge each string's tokens. What comes out last is joined as it is."""


# Other packages run components through these functions. As methods they would be public for good.


def normalize(normalizer: Normalizer, pieces: Pieces) -> Pieces:
    """Each piece, rewritten."""
    return normalizer._normalize(pieces)


def pre_tokenize(pre_tokenizer: PreTokenizer, pieces: Pieces) -> Pieces:
    """The words of the pieces."""
    return pre_tokenizer._split(pieces)


def byte_splitter(pre_tokenizer: PreTokenizer) -> Callable[[Pieces], Pieces] | None:
    """If it ends by writing words in the byte alphabet, a function that does all but that."""
    return pre_tokenizer._split_bytes if pre_tokenizer._ends_in_byte_alphabet else None


def cuts_before(stage: TextStage, after: Cuts) -> Cuts:
    """Where a stage's input may be cut, if its output may be cut at `after`."""
    return stage._cuts(after)


def reads_places(stage: TextStage) -> bool:
    """Whether a stage treats the start of a text specially."""
    return stage._reads_places


def reads_origins(stage: TextStage) -> bool:
    """Whether a stage needs offsets to be tracked even when the caller wants none."""
    return stage._reads_origins


def cuts_in_words(model: Model) -> Cuts:
    """Where a word may be cut without changing its tokens."""
    return model._cuts()


def spells_unknown_as_text(model: Model) -> bool:
    """Whether a model's unknown tokens are shown as the text they cover."""
    return model._spells_unknown_as_text


def skips_long_words(model: Model) -> bool:
    """Whether a model makes a very long word one unknown token."""
    return model._skips_long_words


def vocabulary_of(model: Model) -> Mapping[str, int]:
    """The id of each of a model's own tokens."""
    return model._vocabulary


def size_of(model: Model) -> int:
    """How many entries a model has, with those that repeat a spelling."""
    return model._size


def is_random(model: Model) -> bool:
    """Whether a model samples its tokens."""
    return model._is_random


def tokenize(model: Model, words: Pieces) -> Tokens:
    """Each word's tokens."""
    return model._tokenize(words)


def tokenize_bytes(model: Model, words: Pieces) -> Tokens:
    """The tokens of each word that a `byte_splitter` gave."""
    return model._tokenize_bytes(words)


def wrap(processor: PostProcessor, inner: Template) -> Template:
    """`inner` with the processor's special tokens around it."""
    return processor._wrap(inner)
