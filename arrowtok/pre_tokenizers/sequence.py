"""Several pre-tokenizers as one."""

from collections import abc

from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.component import Json
from arrowtok.core.cuts import Cuts
from arrowtok.core.roles import PreTokenizer
from arrowtok.errors import ArrowtokError
from arrowtok.settings import check_value, settings


@settings
class Sequence(PreTokenizer):
    """Applies pre-tokenizers in order, each to the words of the one before."""

    pretokenizers: abc.Sequence[PreTokenizer]

    def __post_init__(self) -> None:
        if not isinstance(self.pretokenizers, list | tuple):
            raise ArrowtokError(f"pretokenizers must be a list, not {self.pretokenizers!r:.80}.")
        for each in self.pretokenizers:
            check_value("Each of pretokenizers", each, PreTokenizer)
        object.__setattr__(self, "pretokenizers", tuple(self.pretokenizers))

    def _split(self, pieces: Pieces) -> Pieces:
        for each in self.pretokenizers:
            pieces = each._split(pieces)
        return pieces if self.pretokenizers else pieces.without_empty()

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

    def _to_json(self) -> Json:
        members = [each._to_json() for each in self.pretokenizers]
        return {"type": "Sequence", "pretokenizers": members}
