"""The characters of counted words."""

import numpy as np

from arrowtok.core.columns.buffers import zeroed_pages
from arrowtok.core.columns.text import text_buffers
from arrowtok.core.unicode.classes import CODE_POINTS
from arrowtok.engine.counting import WordCounts
from arrowtok.kernels.bpe.symbols import FORMS
from arrowtok.kernels.runtime.types import Positions
from arrowtok.kernels.training.character_counts import count_characters


def characters_of(words: WordCounts) -> dict[str, Positions]:
    """Each character, in code point order, with its count in each of BPE's `FORMS`.

    A form is whether the character takes the prefix, the suffix, both or neither.
    """
    table = zeroed_pages(CODE_POINTS * FORMS, np.int64).reshape(-1, FORMS)
    count_characters(*text_buffers(words.words), words.counts, table)
    codes = np.unique(np.flatnonzero(table) // FORMS)
    return dict(zip(map(chr, codes.tolist()), table[codes], strict=True))
