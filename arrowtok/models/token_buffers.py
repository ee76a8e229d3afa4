"""Allocating the buffers that models' kernels write tokens to, and reading them back."""

import numpy as np

from arrowtok.core.columns.buffers import allocate
from arrowtok.core.roles import Tokens
from arrowtok.kernels.vocabulary.token_buffer import TokenBuffer


def new_buffer(pieces: int, tokens: int, *, ranges: bool) -> TokenBuffer:
    """An empty buffer for up to `tokens` tokens of so many pieces; with `ranges`, theirs too."""
    bounds = allocate(pieces + 1, np.int64)
    bounds[0] = 0
    edges = allocate(2 * tokens if ranges else 0, np.int64).reshape(-1, 2)
    return TokenBuffer(allocate(tokens, np.int32), bounds, edges)


def tokens_in(buffer: TokenBuffer, *, ranges: bool) -> Tokens:
    """The filled part of a buffer."""
    count = buffer.bounds[-1]
    return Tokens(buffer.ids[:count], buffer.bounds, buffer.ranges[:count] if ranges else None)
