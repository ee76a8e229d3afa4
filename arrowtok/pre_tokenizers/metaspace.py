"""SentencePiece's treatment of spaces."""

from dataclasses import KW_ONLY
from typing import Literal, Self

import numpy as np

from arrowtok.core.byte_alphabet import space_respelling
from arrowtok.core.caching import cached_property
from arrowtok.core.checks import require_one_character
from arrowtok.core.columns.buffers import allocate
from arrowtok.core.columns.pieces import Pieces, PlaceInRow
from arrowtok.core.component import Json
from arrowtok.core.cuts import KINDS, Cuts, Kind, kind_table
from arrowtok.core.rewriting import utf8
from arrowtok.core.roles import PreTokenizer
from arrowtok.core.unicode.classes import CodeSet
from arrowtok.errors import ArrowtokError
from arrowtok.kernels.runtime.types import Flags
from arrowtok.kernels.text.edges import edge_characters
from arrowtok.kernels.text.metaspace import SLACK, mark_words
from arrowtok.pre_tokenizers.class_splitter import ClassSplitter, delimiter_splitter
from arrowtok.settings import check_value, settings


@settings
class Metaspace(PreTokenizer):
    """Turns each space into a visible marker, as SentencePiece does.

    Args:
        replacement: The marker, one character.
        prepend_scheme: Which texts get a marker in front, if they have none. "always" is all of
            them, even the parts between added tokens; "first" only the start of a row; or "never".
        split: Start a word at each marker.

    Example:
        >>> pre_tokenizers.Metaspace()(["Hi you"]).to_pylist()
        [['▁Hi', '▁you']]
    """

    _: KW_ONLY
    replacement: str = "▁"
    prepend_scheme: Literal["always", "first", "never"] = "always"
    split: bool = True

    def __post_init__(self) -> None:
        require_one_character("replacement", self.replacement)

    def _split(self, pieces: Pieces) -> Pieces:
        pieces = pieces.without_empty()
        if self.split and self.prepend_scheme == "always" and pieces.origins is None:
            return self._marked_words(pieces)
        pieces = space_respelling(self.replacement)(pieces, self._needs_prefix(pieces))
        return self._splitter.split(pieces) if self.split else pieces

    def _marked_words(self, pieces: Pieces) -> Pieces:
        """The usual settings in one pass, which keeps no origins."""
        marker, size = utf8(self.replacement), pieces.byte_count()
        data = allocate((size + len(pieces)) * len(marker) + SLACK, np.uint8)
        bounds, parents = allocate(2 * (size + 1), np.int64).reshape(2, -1)
        count = mark_words(pieces.text_ranges(), marker, data, bounds, parents)
        starts, ends, owners = bounds[:count], bounds[1 : count + 1], pieces.owners[parents[:count]]
        return Pieces(data[: bounds[count]], starts, ends, owners, pieces.places)

    def _needs_prefix(self, pieces: Pieces) -> Flags:
        if self.prepend_scheme == "never":
            return np.empty(0, np.bool_)
        firsts, lasts = np.empty((2, len(pieces)), np.int64)
        edge_characters(pieces.data, pieces.starts, pieces.ends, firsts, lasts)
        needs: Flags = (firsts != ord(" ")) & (firsts != ord(self.replacement))
        if self.prepend_scheme == "first":
            needs &= pieces.places[pieces.owners] == PlaceInRow.ROW_START
            if pieces.origins is not None:
                needs &= pieces.origins[pieces.starts, 0] == 0
        return needs

    def _cuts(self, after: Cuts) -> Cuts:
        becomes = np.eye(KINDS, dtype=np.bool_)
        becomes[Kind.SPACE] = np.arange(KINDS) == kind_table()[ord(self.replacement)]
        cuts = after.before_change(becomes, becomes)
        marks = [Kind.SPACE, Kind.WORD_MARKER] if self.replacement == "▁" else [Kind.SPACE]
        before_marks = Cuts.between(rights=marks)
        if self.split:
            cuts |= before_marks
        return cuts & before_marks if self.prepend_scheme == "always" else cuts

    @property
    def _reads_places(self) -> bool:
        return self.prepend_scheme == "first"

    _reads_origins = _reads_places

    @cached_property
    def _splitter(self) -> ClassSplitter:
        return delimiter_splitter(CodeSet.of([ord(self.replacement)]), "merged_with_next")

    @classmethod
    def _from_json(cls, options: Json) -> Self:
        # Older files repeat the replacement as "str_rep", and have a flag in place of the scheme.
        options = {
            key: value for key, value in options.items() if key != "str_rep" and value is not None
        }
        add_prefix_space = options.pop("add_prefix_space", True)
        check_value("add_prefix_space", add_prefix_space, bool)
        if not add_prefix_space and options.setdefault("prepend_scheme", "never") != "never":
            scheme = options["prepend_scheme"]
            raise ArrowtokError(f"add_prefix_space is false, but prepend_scheme is {scheme!r}.")
        return cls(**options)
