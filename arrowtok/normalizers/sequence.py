"""Several normalizers as one."""

from collections import abc

from arrowtok.core.checks import freeze_members
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.cuts import Cuts
from arrowtok.core.roles import Normalizer
from arrowtok.settings import settings


@settings
class Sequence(Normalizer):
    """Applies normalizers in order.

    Args:
        normalizers: A list of them.

    Example:
        >>> both = normalizers.Sequence([normalizers.Strip(), normalizers.Lowercase()])
        >>> both([" Hi "]).to_pylist()
        ['hi']
    """

    normalizers: abc.Sequence[Normalizer]

    def __post_init__(self) -> None:
        freeze_members(self, Normalizer)

    def _normalize(self, pieces: Pieces) -> Pieces:
        for each in self.normalizers:
            pieces = each._normalize(pieces)
        return pieces

    def _cuts(self, after: Cuts) -> Cuts:
        for each in reversed(self.normalizers):
            after = each._cuts(after) if after else after
        return after

    @property
    def _reads_places(self) -> bool:
        return any(each._reads_places for each in self.normalizers)

    @property
    def _reads_origins(self) -> bool:
        return any(each._reads_origins for each in self.normalizers)
