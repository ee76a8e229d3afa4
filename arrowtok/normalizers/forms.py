"""Unicode's normal forms."""

from functools import cache
from typing import ClassVar

import numpy as np

from arrowtok.core.caching import cached_property
from arrowtok.core.columns.buffers import allocate
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.cuts import KINDS, Cuts, edge_kinds, edges, kind_table, regular_characters
from arrowtok.core.rewriting import rewrite
from arrowtok.core.roles import Normalizer
from arrowtok.core.unicode import mappings
from arrowtok.core.unicode.classes import CODE_POINTS
from arrowtok.kernels.runtime.types import Bytes, Flags, Positions, TextRanges
from arrowtok.kernels.text.normal_forms import (
    ATTACHED,
    CLASS_MASK,
    CODE_BITS,
    SECOND,
    SUSPECT,
    is_normal,
    normalize_form,
)
from arrowtok.kernels.text.output import NewText
from arrowtok.normalizers.character_map import CharacterMap, spell
from arrowtok.normalizers.kinds import IRREGULAR, before_any, kinds_of, meetings
from arrowtok.settings import settings


class Form:
    """One normal form: its tables, the rewrite itself, and the cuts that it allows."""

    def __init__(self, *, compatible: bool, composed: bool) -> None:
        self._composed = composed
        mapping = mappings.decompositions(compatible=compatible)
        self.decompose = CharacterMap.of(mapping)
        composites, firsts, seconds = mappings.compositions()
        self._pairs = np.sort((firsts << CODE_BITS | seconds) << CODE_BITS | composites)

        traits = self._traits = np.zeros(CODE_POINTS, np.int32)
        marks, classes = mappings.combining_classes()
        traits[marks] = classes | ATTACHED
        if composed:
            traits[seconds] |= SECOND | SUSPECT | ATTACHED
        traits[mapping.codes] = traits[mapping.results[mapping.bounds[:-1]]] & ATTACHED | SUSPECT
        if composed:
            traits[composites] &= ~SUSPECT
        if compatible:
            traits[mappings.compatibility_characters()] |= SUSPECT
        may_result = traits[composites] & SUSPECT == 0 if composed else slice(None)
        self._composites, self._seconds = composites[may_result], seconds[may_result]

    def __call__(self, pieces: Pieces) -> Pieces:
        if is_normal(pieces.text_ranges(), self._traits):
            return pieces
        return rewrite(pieces, self._run)

    def _run(self, text: TextRanges, out: NewText) -> int:
        """The kernel, with scratch that grows with the output when `rewrite` retries."""
        tables = self._traits, self.decompose.entries, self.decompose.replacements, self._pairs
        items = allocate(len(out.data), np.int64)
        return normalize_form(text, *tables, items, out)

    def cuts(self, after: Cuts) -> Cuts:
        cuts = after.before_change(*self._edge_kinds) - self._interactions
        # No form changes ASCII whitespace, nor moves or composes anything across it.
        return Cuts(cuts.safe, after.before_last_space)

    @cached_property
    def _interactions(self) -> Cuts:
        """Where the character on the right may move past, or compose with, text on the left."""
        codes = np.flatnonzero(self._traits & ATTACHED)
        moves = self._is_mark(self._decomposed_edges(codes)[0])
        # A second that is no mark, such as a Hangul vowel, composes only with its neighbour.
        joined = self._composites[~self._is_mark(self._seconds)]
        parts = mappings.code_points(self.decompose(spell(joined)).data.tobytes().decode())
        regular, characters = regular_characters()
        lefts = regular[np.isin(edges(self.decompose(characters))[1], parts, kind="table")]
        return before_any(codes[moves]) | meetings(np.append(lefts, IRREGULAR), codes[~moves])

    @cached_property
    def _edge_kinds(self) -> tuple[Flags, Flags]:
        """As `edge_kinds`, plus what reordering and composing can put at an edge."""
        lasts, firsts = edge_kinds(self)
        codes, characters = regular_characters()
        kinds = kind_table()[codes]
        bases, tails = edges(self.decompose(characters))
        # A final mark may be sorted before other marks, or vanish into a composite with them.
        may_move = kinds_of(codes[(self._traits[codes] & ATTACHED != 0) & self._is_mark(tails)])
        lasts[may_move] |= kinds_of(mappings.combining_classes()[0])
        if self._composed:
            composites, seconds = self._composites, self._seconds
            of_marks = self._is_mark(seconds)
            lasts[may_move] |= kinds_of(composites[of_marks])
            lasts |= _linked_kinds(kinds, tails, seconds[~of_marks], composites[~of_marks])
            # Marks that follow a first character may replace its own, and compose with its base.
            firsts[kinds, kind_table()[bases]] = True
            firsts |= _linked_kinds(kinds, bases, self._decomposed_edges(composites)[0], composites)
        return lasts, firsts

    def _decomposed_edges(self, codes: Positions) -> tuple[Positions, Positions]:
        return edges(self.decompose(spell(codes)))

    def _is_mark(self, codes: Positions) -> Flags:
        is_mark: Flags = self._traits[codes] & CLASS_MASK != 0
        return is_mark


def _linked_kinds(kinds: Bytes, parts: Positions, keys: Positions, composites: Positions) -> Flags:
    """`[kind, other]`: whether a character of `kind` can compose into one of kind `other`.

    `kinds` and `parts` describe characters. A part that equals `keys[i]` can make `composites[i]`.
    """
    masks = np.zeros(CODE_POINTS, np.int32)
    np.bitwise_or.at(masks, keys, 1 << kind_table()[composites].astype(np.int32))
    by_kind = np.zeros(KINDS, np.int32)
    np.bitwise_or.at(by_kind, kinds, masks[parts])
    linked: Flags = by_kind[:, None] >> np.arange(KINDS) & 1 == 1
    return linked


@cache
def form(*, compatible: bool, composed: bool) -> Form:
    return Form(compatible=compatible, composed=composed)


class _NormalForm(Normalizer):
    _compatible: ClassVar[bool]
    _composed: ClassVar[bool]

    def _normalize(self, pieces: Pieces) -> Pieces:
        return form(compatible=self._compatible, composed=self._composed)(pieces)

    def _cuts(self, after: Cuts) -> Cuts:
        return form(compatible=self._compatible, composed=self._composed).cuts(after)


@settings
class NFD(_NormalForm):
    r"""Canonical decomposition: "é" becomes "e" and a combining accent.

    Example:
        >>> print(ascii(normalizers.NFD()(["é"]).to_pylist()))
        ['e\u0301']
    """

    _compatible, _composed = False, False


@settings
class NFKD(_NormalForm):
    r"""Compatibility decomposition: as `NFD`, and "ﬁ" becomes "fi".

    Example:
        >>> print(ascii(normalizers.NFKD()(["ﬁé"]).to_pylist()))
        ['fie\u0301']
    """

    _compatible, _composed = True, False


@settings
class NFC(_NormalForm):
    r"""Canonical composition: "e" and a combining accent become "é".

    Example:
        >>> normalizers.NFC()(["e\u0301"]).to_pylist()
        ['é']
    """

    _compatible, _composed = False, True


@settings
class NFKC(_NormalForm):
    r"""Compatibility composition: as `NFC`, and "ﬁ" becomes "fi".

    Example:
        >>> normalizers.NFKC()(["ﬁe\u0301"]).to_pylist()
        ['fié']
    """

    _compatible, _composed = True, True
