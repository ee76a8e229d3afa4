"""What the cut rules of SentencePiece's normalizer and model share."""

import numpy as np
import pyarrow as pa

from arrowtok.core.columns.text import text_buffers
from arrowtok.core.cuts import Cuts, kind_table


def outside_of(strings: pa.LargeStringArray) -> Cuts:
    """The cuts that can never fall inside one of `strings`. None of those may be empty."""
    data, starts, _ = text_buffers(strings)
    codes = np.frombuffer(data.tobytes().decode().encode("utf-32-le"), np.uint32)
    is_first = np.zeros(len(data), np.bool_)
    is_first[starts] = True
    is_inner = ~is_first[data & 0xC0 != 0x80][1:]
    kinds = kind_table()[codes]
    cuts = Cuts.between()
    cuts.safe[kinds[:-1][is_inner], kinds[1:][is_inner]] = False
    return cuts
