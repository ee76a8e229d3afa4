"""Several normalizers as one."""

from collections import abc

from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.component import Json
from arrowtok.core.cuts import Cuts
from arrowtok.core.roles import Normalizer
from arrowtok.errors import ArrowtokError
from arrowtok.settings import check_value, settings


@settings
class Sequence(Normalizer):
    """Applies normalizers in order."""

    normalizers: abc.Sequence[Normalizer]

    def __post_init__(self) -> None:
        if not isinstance(self.normalizers, list | tuple):
            raise ArrowtokError(f"normalizers must be a list, not {self.normalizers!r:.80}.")
        for each in self.normalizers:
            check_value("Each of normalizers", each, Normalizer)
        object.__setattr__(self, "normalizers", tuple(self.normalizers))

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

    def _to_json(self) -> Json:
        return {"type": "Sequence", "normalizers": [each._to_json() for each in self.normalizers]}
