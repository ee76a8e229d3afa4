"""The array types that kernels take: always contiguous and writable, so each has one signature."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Bytes: TypeAlias = NDArray[np.uint8]
Flags: TypeAlias = NDArray[np.bool_]
Ids: TypeAlias = NDArray[np.int32]
Positions: TypeAlias = NDArray[np.int64]
