"""Splitting by count, as for DNA."""

import sys

from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.cuts import Cuts
from arrowtok.core.roles import PreTokenizer
from arrowtok.kernels.text.splitting import split_by_length
from arrowtok.pre_tokenizers.class_splitter import split_buffer
from arrowtok.settings import check_at_least, settings


@settings
class FixedLength(PreTokenizer):
    """Splits text into words of one length. The last may be shorter.

    Args:
        length: The number of characters in a word.

    Example:
        >>> pre_tokenizers.FixedLength(3)(["GATTACA"]).to_pylist()
        [['GAT', 'TAC', 'A']]
    """

    length: int = 5

    def __post_init__(self) -> None:
        check_at_least("length", self.length, 1)

    def _split(self, pieces: Pieces) -> Pieces:
        found, length = split_buffer(pieces), min(int(self.length), sys.maxsize)
        count = split_by_length(pieces.data, pieces.starts, pieces.ends, length, found)
        return pieces.narrowed(*found[:, :count])

    def _cuts(self, after: Cuts) -> Cuts:
        return Cuts.between() if self.length == 1 else Cuts.none()
