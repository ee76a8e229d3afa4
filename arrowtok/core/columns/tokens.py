"""The engine's result: each text's tokens, before truncation, templates and padding."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from arrowtok.core.columns.buffers import bounds_from
from arrowtok.kernels.runtime.types import Ids, Positions


class TokenColumns(NamedTuple):
    """Text `i` has the tokens from `bounds[i]` to `bounds[i + 1]`. Unwanted columns are None."""

    bounds: Positions
    ids: Ids
    # (start, end) in characters of the text.
    offsets: Ids | None = None
    word_ids: Ids | None = None
    # How many (leading, trailing) characters of the token are spaces.
    spaces: Ids | None = None

    @classmethod
    def concatenate(cls, parts: Sequence["TokenColumns"]) -> "TokenColumns":
        if len(parts) == 1:
            return parts[0]
        bounds = bounds_from(np.concatenate([np.diff(part.bounds) for part in parts]))
        _, ids, *details = zip(*parts, strict=True)
        joined = (None if each[0] is None else np.concatenate(each) for each in details)
        return cls(bounds, np.concatenate(ids), *joined)
