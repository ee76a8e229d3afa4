"""Several pre-tokenizers as one."""

from collections import abc

from arrowtok.core.checks import freeze_members
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.cuts import Cuts
from arrowtok.core.roles import PreTokenizer
from arrowtok.settings import settings


@settings
class Sequence(PreTokenizer):
    """Applies pre-tokenizers in order, each to the words of the one before.

    Args:
        pretokenizers: A list of them.

    Example:
        >>> both = [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Digits()]
        >>> pre_tokenizers.Sequence(both)(["gate B12"]).to_pylist()
        [['gate', 'B', '12']]
    """

    pretokenizers: abc.Sequence[PreTokenizer]

    def __post_init__(self) -> None:
        freeze_members(self, PreTokenizer)

    def _split(self, pieces: Pieces) -> Pieces:
        for each in self.pretokenizers:
            pieces = each._split(pieces)
        return pieces if self.pretokenizers else pieces.without_empty()

    @property
    def _ends_in_byte_alphabet(self) -> bool:
        return any(last._ends_in_byte_alphabet for last in self.pretokenizers[-1:])

    def _split_bytes(self, pieces: Pieces) -> Pieces:
        for each in self.pretokenizers[:-1]:
            pieces = each._split(pieces)
        return self.pretokenizers[-1]._split_bytes(pieces)

    def _cuts(self, after: Cuts) -> Cuts:
        for each in reversed(self.pretokenizers):
            after = each._cuts(after)
        return after

    @property
    def _reads_places(self) -> bool:
        return any(each._reads_places for each in self.pretokenizers)

    @property
    def _reads_origins(self) -> bool:
        return any(each._reads_origins for each in self.pretokenizers)
