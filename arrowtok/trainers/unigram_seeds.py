"""The pieces that Unigram training starts from."""

import numpy as np
import pyarrow as pa

from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.unicode.classes import CODE_POINTS
from arrowtok.engine.counting import WordCounts
from arrowtok.kernels.runtime.types import Positions
from arrowtok.kernels.training.repeats import find_repeats
from arrowtok.kernels.unigram.lattice import WORD_END


def best_repeats(words: WordCounts, max_length: int, most: int) -> tuple[pa.Array, Positions]:
    """Substrings that the distinct words repeat, with their occurrences × length, best first."""
    pieces = Pieces.of(words.words)
    data = np.insert(pieces.data, pieces.ends, WORD_END)
    # The start of every character: UTF-8 continuation bytes are 10xxxxxx.
    cursors = np.flatnonzero((data & 0xC0 != 0x80) & (data != WORD_END))
    found = np.empty((len(cursors), 3), np.int64)
    count = find_repeats(
        data,
        cursors,
        min(max_length, len(data)),
        found,
        # The rest is scratch space.
        np.empty((len(cursors) // 2 + 1, 4), np.int64),
        np.empty(len(cursors), np.int64),
        np.zeros(CODE_POINTS, np.int64),
        np.empty(CODE_POINTS, np.int32),
    )
    starts, ends, coverage = found[np.argsort(-found[:count, 2], kind="stable")[:most]].T.copy()
    return Pieces.whole(data, starts, ends, np.zeros(len(starts), np.uint8)).to_strings(), coverage
