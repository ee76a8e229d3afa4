"""Scores as tokenizers reads them from JSON.

Its parser rounds twice: the digits to a float, and then their quotient by a power of ten. That
leaves many scores one step from the nearest float, which decides ties such as `--` `---` in T5.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowtok.kernels.runtime.types import Floats

_POWERS_OF_TEN = np.array([float(10**power) for power in range(309)])


def as_read(written: Floats) -> Floats:
    """What tokenizers holds after reading these scores in their shortest spelling."""
    parts = pc.split_pattern(pa.array(np.abs(written)).cast(pa.string()), "e")
    decimals, has_exponent = pc.list_element(parts, 0), pc.list_value_length(parts).to_numpy() > 1
    digits = pc.replace_substring(decimals, ".", "").cast(pa.uint64()).to_numpy().astype(np.float64)
    point = pc.find_substring(decimals, ".").to_numpy()
    exponents = np.where(point < 0, 0, point + 1 - pc.binary_length(decimals).to_numpy())
    stated = pc.list_slice(parts, 1).flatten().cast(pa.float64())  # Integers may not have a "+".
    exponents[has_exponent] += stated.to_numpy().astype(np.int64)
    up, down = (_POWERS_OF_TEN[each.clip(0, 308)] for each in (exponents, -exponents))
    return np.where(exponents < -308, written, np.copysign(digits * up / down, written))
