"""Normalizers that treat each character on its own."""

from abc import abstractmethod
from functools import cache

from arrowtok.core.byte_alphabet import cuts_before_byte_alphabet, to_byte_alphabet
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.cuts import Cuts, edge_kinds
from arrowtok.core.roles import Normalizer
from arrowtok.core.unicode import mappings
from arrowtok.core.unicode.mappings import Mapping
from arrowtok.normalizers.character_map import CharacterMap
from arrowtok.settings import settings


@cache
def lowercase() -> CharacterMap:
    return CharacterMap.of(mappings.lowercase())


@cache
def removal(removed: str, blanked: str | None = None) -> CharacterMap:
    """The map that deletes one named set of characters, and turns another into spaces."""
    mapping = Mapping.of_columns(mappings.members(removed))
    if blanked is not None:
        mapping |= Mapping.of_columns(mappings.members(blanked), ord(" "))
    return CharacterMap.of(mapping)


class _ByCharacter(Normalizer):
    """A normalizer that is just one `CharacterMap`."""

    @abstractmethod
    def _map(self) -> CharacterMap: ...

    def _normalize(self, pieces: Pieces) -> Pieces:
        return self._map()(pieces)

    def _cuts(self, after: Cuts) -> Cuts:
        return after.before_change(*edge_kinds(self._normalize))


@settings
class Lowercase(_ByCharacter):
    """Lowercases text.

    Each character is treated on its own, so a final "Σ" becomes "σ" too.

    Example:
        >>> normalizers.Lowercase()(["ÉTÉ"]).to_pylist()
        ['été']
    """

    def _map(self) -> CharacterMap:
        return lowercase()


@settings
class StripAccents(_ByCharacter):
    """Removes combining marks.

    Put `NFD` or `NFKD` first, to part the accent of "é" from its letter.

    Example:
        >>> strip = normalizers.Sequence([normalizers.NFD(), normalizers.StripAccents()])
        >>> strip(["été"]).to_pylist()
        ['ete']
    """

    def _map(self) -> CharacterMap:
        return removal("accents")


@settings
class Nmt(_ByCharacter):
    r"""Removes control characters, and turns line breaks and invisible separators into spaces.

    Example:
        >>> normalizers.Nmt()(["one\ntwo\x01"]).to_pylist()
        ['one two']
    """

    def _map(self) -> CharacterMap:
        return removal("nmt_controls", "nmt_spaces")


@settings
class ByteLevel(Normalizer):
    """Writes each UTF-8 byte as the printable character that stands for it in GPT-2.

    Example:
        >>> normalizers.ByteLevel()(["a café"]).to_pylist()
        ['aĠcafÃ©']
    """

    def _normalize(self, pieces: Pieces) -> Pieces:
        return to_byte_alphabet(pieces)

    def _cuts(self, after: Cuts) -> Cuts:
        return cuts_before_byte_alphabet(after)
