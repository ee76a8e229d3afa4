"""SentencePiece's normalization rules, as tokenizer.json holds them."""

from dataclasses import field
from functools import cache

import numpy as np

from arrowtok.core.caching import cached_property
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.component import as_base64
from arrowtok.core.cuts import KINDS, Cuts, Kind, edge_kinds, edges, kind_table, regular_characters
from arrowtok.core.rewriting import rewrite
from arrowtok.core.roles import Normalizer
from arrowtok.core.sentencepiece.charsmap import Charsmap, list_keys, read_charsmap
from arrowtok.core.unicode.classes import CODE_POINTS
from arrowtok.core.unicode.mappings import code_points, members
from arrowtok.kernels.runtime.types import Flags, Ids, Positions
from arrowtok.kernels.sentencepiece.precompiled import (
    LONGEST_WHOLE_GRAPHEME,
    apply_charsmap,
    find_key_starts,
)
from arrowtok.kernels.text import graphemes
from arrowtok.normalizers.character_map import spell
from arrowtok.normalizers.kinds import before_any, kinds_of, may_be_anything, meetings
from arrowtok.settings import settings

# Each names a set of mappings.json and, in capitals, its bit in kernels/text/graphemes.py.
_TRAITS = (
    *("control", "attached", "leading", "pictograph", "pictograph_extender"),
    *("consonant", "linker", "conjunct_extender"),
    *("hangul", "takes_initial", "takes_vowel", "vowel", "final"),
)
_FIRST_SURROGATE = 0xD800


@settings
class Precompiled(Normalizer):
    """Applies the normalization rules of a SentencePiece model, as tokenizers does.

    That is grapheme by grapheme, which now and then differs from SentencePiece's own result.

    Args:
        precompiled_charsmap: The compiled rules, as a `.model` file holds them.

    Example:
        >>> tok = Tokenizer.from_file("fixtures/speecht5/spm_char.model")
        >>> rules = tok.pre_tokenizer.normalizer.precompiled_charsmap
        >>> normalizers.Precompiled(rules)(["ﬁne"]).to_pylist()
        ['fine']
    """

    precompiled_charsmap: bytes = field(metadata=as_base64("precompiled_charsmap"))

    def __post_init__(self) -> None:
        _ = self._charsmap  # A damaged one is refused now, not at first use.

    def __repr__(self) -> str:
        return f"Precompiled(<{len(self.precompiled_charsmap):,} bytes>)"

    def _normalize(self, pieces: Pieces) -> Pieces:
        return rewrite(pieces, apply_charsmap, *self._charsmap, _grapheme_traits(), self._inert)

    def _cuts(self, after: Cuts) -> Cuts:
        lasts, firsts = edge_kinds(self._normalize)
        codes, characters = regular_characters()
        is_key, starts_key = self._key_starts(characters)
        firsts |= self._grapheme_firsts()
        # A grapheme that is replaced whole can end in anything.
        lasts[kinds_of(np.append(_having("attached"), graphemes.LINE_FEED))] = True
        leading = _having("leading")
        if np.any(self._key_starts(spell(leading))):
            lasts[:] = True
            after_leading = codes
        else:
            # A grapheme with a leading character is then rewritten character by character. A cut
            # after that character matters only if the rest could match a key.
            after_leading = codes[is_key | starts_key]
        inside_graphemes = _inside_graphemes() | meetings(leading, after_leading)
        # A deletion can change the offsets of the character before it, or of the one after it.
        beside_deletions = Cuts.between(rights=may_be_anything(firsts))
        beside_deletions |= Cuts.between(may_be_anything(lasts), set(Kind) - {Kind.SPACE})
        return after.before_change(lasts, firsts) - inside_graphemes - beside_deletions

    def _grapheme_firsts(self) -> Flags:
        """As the `firsts` of `edge_kinds`, for the graphemes that are replaced whole."""
        keys = list_keys(self._charsmap, LONGEST_WHOLE_GRAPHEME)
        firsts = np.full((KINDS, KINDS), keys is None)
        if keys is not None:
            old = Pieces.of(keys)
            new, kinds = self._normalize(old), kind_table()[edges(old)[0]]
            firsts[kinds, kind_table()[edges(new)[0]]] = True
            firsts[kinds[new.starts == new.ends]] = True
        return firsts

    def _key_starts(self, pieces: Pieces) -> tuple[Flags, Flags]:
        """For each piece: whether it has a replacement, and whether it only starts a longer key."""
        whole, begun = np.empty((2, len(pieces)), np.bool_)
        find_key_starts(pieces.data, pieces.starts, pieces.ends, self._charsmap.units, whole, begun)
        return whole, begun

    @cached_property
    def _charsmap(self) -> Charsmap:
        return read_charsmap(self.precompiled_charsmap)

    @cached_property
    def _inert(self) -> Flags:
        """For each code point below the surrogates: whether it stays, and joins none like it."""
        joining = graphemes.ATTACHED | graphemes.LEADING
        joining |= graphemes.TAKES_INITIAL | graphemes.VOWEL | graphemes.FINAL
        inert: Flags = ~self._key_starts(spell(np.arange(_FIRST_SURROGATE)))[0]
        inert &= _grapheme_traits()[:_FIRST_SURROGATE] & joining == 0
        inert[graphemes.CARRIAGE_RETURN] = False
        return inert


def _having(trait: str) -> Positions:
    """The code points that have one of the grapheme traits in `_TRAITS`."""
    return members(f"grapheme_{trait}")


@cache
def _grapheme_traits() -> Ids:
    traits = np.zeros(CODE_POINTS, np.int32)
    for name in _TRAITS:
        traits[_having(name)] |= getattr(graphemes, name.upper())
    return traits


def _inside_graphemes() -> Cuts:
    """The boundaries that a grapheme may span, apart from those after a leading character."""
    return (
        before_any(_having("attached"))
        | meetings(code_points("\r"), code_points("\n"))
        | meetings(_having("hangul"), _having("hangul"))
        | meetings(code_points(chr(graphemes.JOINER)), _having("pictograph"))
        | meetings(_having("conjunct_extender"), _having("consonant"))
    )
