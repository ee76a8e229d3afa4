"""What decoders share."""

from abc import abstractmethod
from typing import Any

import numpy as np
import pyarrow as pa

from arrowtok.core.checks import refuse_surrogates
from arrowtok.core.columns.given_lists import read_rows
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.columns.text import is_text_type, text_array, text_buffers
from arrowtok.core.regex import matcher_for
from arrowtok.core.rewriting import prepend, replace
from arrowtok.core.roles import Decoder
from arrowtok.errors import RowError
from arrowtok.kernels.runtime.types import Bytes, Flags, Positions


class ColumnDecoder(Decoder):
    """A decoder that can be called alone, on lists of token strings."""

    def __post_init__(self) -> None:
        refuse_surrogates(self)

    def _apply(self, column: Any) -> pa.StringArray:
        rows = read_rows(column, "tokens", is_text_type)
        try:
            buffers = text_buffers(text_array(rows.values))
        except RowError as error:
            raise error.relocated(row=rows.row_of(error.row)) from None
        return fuse(self._decode(tokens_in_rows(*buffers, rows.bounds))).to_strings(rows.valid)


class TokenwiseDecoder(ColumnDecoder):
    """A decoder that rewrites each token by itself, so it can be run on a vocabulary in advance."""

    @abstractmethod
    def _respell(self, tokens: Pieces, first: Flags) -> Pieces:
        """Rewrite each token. `first` says which of them start a string."""

    def _decode(self, tokens: Pieces) -> Pieces:
        return self._respell(tokens, starts_string(tokens))


def tokens_in_rows(data: Bytes, starts: Positions, ends: Positions, bounds: Positions) -> Pieces:
    """Group tokens into strings: string `i` has those from `bounds[i]` to `bounds[i + 1]`."""
    count = len(bounds) - 1
    owners = np.repeat(np.arange(count), np.diff(bounds))
    return Pieces(data, starts, ends, owners, np.zeros(count, np.uint8))


def starts_string(tokens: Pieces) -> Flags:
    """Which tokens are the first of their string."""
    first: Flags = np.diff(tokens.owners, prepend=-1) != 0
    return first


def selected(tokens: Pieces, kept: Flags) -> Pieces:
    return tokens.narrowed(tokens.starts[kept], tokens.ends[kept], np.flatnonzero(kept))


def fuse(tokens: Pieces) -> Pieces:
    """Join each string's tokens into one piece."""
    firsts = tokens.string_bounds()
    if np.array_equal(firsts, np.arange(len(tokens) + 1)):
        return tokens
    data, bounds = tokens.joined()
    bounds = bounds[firsts]
    return Pieces.whole(data, bounds[:-1], bounds[1:], tokens.places)


def replace_text(tokens: Pieces, old: str, new: str, where: Flags | None = None) -> Pieces:
    """`str.replace` on each token, or on those that `where` chooses."""
    where = np.ones(len(tokens), np.bool_) if where is None else where
    starts, ends, parents = matcher_for(old).find(tokens)
    chosen = where[parents]
    replaced = replace(tokens, starts[chosen], ends[chosen], parents[chosen], new)
    return replaced if old else prepend(replaced, where & (tokens.starts == tokens.ends), new)
