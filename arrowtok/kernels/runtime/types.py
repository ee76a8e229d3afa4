"""The array types that kernels take: always contiguous and writable, so each has one signature."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Bytes: TypeAlias = NDArray[np.uint8]
Flags: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.float64]
Ids: TypeAlias = NDArray[np.int32]
Positions: TypeAlias = NDArray[np.int64]


class TextRanges(NamedTuple):
    """Text for a kernel to read. Piece `i` is `data[starts[i]:ends[i]]`."""

    data: Bytes
    starts: Positions
    ends: Positions
