"""The pre-tokenizers that look only at what class each character is in."""

from abc import abstractmethod
from dataclasses import KW_ONLY, field
from functools import cache

import numpy as np

from arrowtok.core.caching import cached_property
from arrowtok.core.checks import require_one_character
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.cuts import Cuts
from arrowtok.core.roles import PreTokenizer
from arrowtok.core.unicode.classes import CODE_POINTS, CodeSet, code_set, code_sets
from arrowtok.kernels.text.splitting import DROP, EXTEND, OPEN
from arrowtok.pre_tokenizers.behaviors import AS_BEHAVIOR, Behavior
from arrowtok.pre_tokenizers.class_splitter import ClassSplitter, delimiter_splitter
from arrowtok.settings import settings


class _ByClass(PreTokenizer):
    """A pre-tokenizer that is just one `ClassSplitter`, built on first use."""

    @abstractmethod
    def _build_splitter(self) -> ClassSplitter: ...

    @cached_property
    def _splitter(self) -> ClassSplitter:
        return self._build_splitter()

    def _split(self, pieces: Pieces) -> Pieces:
        return self._splitter.split(pieces)

    def _cuts(self, after: Cuts) -> Cuts:
        return self._splitter.cuts(after)


@settings
class BertPreTokenizer(_ByClass):
    """Splits at whitespace, which is dropped, and makes each punctuation mark a word.

    Example:
        >>> pre_tokenizers.BertPreTokenizer()(["Hi, you?!"]).to_pylist()
        [['Hi', ',', 'you', '?', '!']]
    """

    def _build_splitter(self) -> ClassSplitter:
        return _word_splitter("punctuation", in_runs=False)


@settings
class Whitespace(_ByClass):
    r"""Splits into runs of word characters and runs of other visible ones: `\w+|[^\w\s]+`.

    Example:
        >>> pre_tokenizers.Whitespace()(["Hi, you?!"]).to_pylist()
        [['Hi', ',', 'you', '?!']]
    """

    def _build_splitter(self) -> ClassSplitter:
        return _word_splitter("word", in_runs=True)


@settings
class WhitespaceSplit(_ByClass):
    """Splits at whitespace, which is dropped.

    Example:
        >>> pre_tokenizers.WhitespaceSplit()(["Hi, you?!"]).to_pylist()
        [['Hi,', 'you?!']]
    """

    def _build_splitter(self) -> ClassSplitter:
        return delimiter_splitter(code_set("whitespace"), "removed")


@settings
class CharDelimiterSplit(_ByClass):
    """Splits at one character, which is dropped.

    Args:
        delimiter: The character.

    Example:
        >>> pre_tokenizers.CharDelimiterSplit("-")(["a-b c"]).to_pylist()
        [['a', 'b c']]
    """

    delimiter: str

    def __post_init__(self) -> None:
        require_one_character("delimiter", self.delimiter)

    def _build_splitter(self) -> ClassSplitter:
        return delimiter_splitter(CodeSet.of([ord(self.delimiter)]), "removed")


@settings
class Punctuation(_ByClass):
    """Splits at each punctuation mark.

    Args:
        behavior: What becomes of the marks, as for `Split`.

    Example:
        >>> pre_tokenizers.Punctuation()(["Hi, you!"]).to_pylist()
        [['Hi', ',', ' you', '!']]
    """

    behavior: Behavior = field(default="isolated", metadata=AS_BEHAVIOR)

    def _build_splitter(self) -> ClassSplitter:
        return delimiter_splitter(code_set("punctuation"), self.behavior)


@settings
class Digits(_ByClass):
    """Makes each run of numeric characters a word.

    Args:
        individual_digits: Make each numeric character a word instead.

    Example:
        >>> pre_tokenizers.Digits(individual_digits=True)(["room 42"]).to_pylist()
        [['room ', '4', '2']]
    """

    _: KW_ONLY
    individual_digits: bool = False

    def _build_splitter(self) -> ClassSplitter:
        behavior: Behavior = "isolated" if self.individual_digits else "contiguous"
        return delimiter_splitter(code_set("numeric"), behavior)


@settings
class UnicodeScripts(_ByClass):
    """Splits where the script changes, counting Han, Hiragana and Katakana as one.

    Spaces and characters of no known script join the word before them. At the start of a text,
    where there is none, they are dropped.

    Example:
        >>> pre_tokenizers.UnicodeScripts()(["tea お茶"]).to_pylist()
        [['tea ', 'お茶']]
    """

    def _build_splitter(self) -> ClassSplitter:
        return _script_splitter()


@cache
def _word_splitter(name: str, *, in_runs: bool) -> ClassSplitter:
    """The splitter that drops whitespace, and parts the character set `name` from the rest.

    Characters of that set stay together if `in_runs`, and otherwise each is a word.
    """
    classes = code_set(name).flags().view(np.uint8)
    classes[code_set("whitespace").codes()] = 2
    keeps = np.array([True, True, False])
    return ClassSplitter.by_neighbours(classes, keeps, np.diag([True, in_runs, False]))


@cache
def _script_splitter() -> ClassSplitter:
    """The splitter by script. Class 0 fits any script, and the state is the last other class."""
    scripts = code_sets("script:")
    classes = np.zeros(CODE_POINTS, np.uint8)
    for number, script in enumerate(scripts, 1):
        for start, stop in script.ranges():
            classes[start:stop] = number
    state, upcoming = np.indices((len(scripts) + 1, len(scripts) + 1))
    targets = np.where(upcoming == 0, state, upcoming)
    actions = np.where(targets == state, EXTEND, OPEN)
    actions[0, 0] = DROP
    return ClassSplitter(classes, actions, targets)
