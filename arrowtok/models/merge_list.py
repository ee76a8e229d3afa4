"""BPE's merges as files and users spell them, and as flat tables."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowtok.core.columns.buffers import integers_in
from arrowtok.core.columns.text import end_to_end, large_strings
from arrowtok.errors import ArrowtokError
from arrowtok.kernels.runtime.types import Ids
from arrowtok.models.merging import Merges
from arrowtok.models.token_table import TokenTable


class BpeTables(NamedTuple):
    """A BPE model's vocabulary, in the order of its ids, and its merges."""

    vocab: TokenTable
    # For each merge, the rows of `vocab` with its left token, its right one, and what they make.
    merges: Ids

    def ranked_merges(self) -> Merges:
        return Merges(self.vocab.ids[self.merges], np.arange(self.merges.shape[1], dtype=np.int32))

    def merge_columns(self) -> list[list[str]]:
        """The left tokens of all the merges, and the right ones."""
        tokens = np.array(self.vocab.tokens.to_pylist(), object)
        columns: list[list[str]] = tokens[self.merges[:2]].tolist()
        return columns


def checked_merges(merges: Any) -> tuple[tuple[str, str], ...]:
    """Pairs, from pairs or from the older "left right" strings."""
    if merges is None:
        return ()
    if isinstance(merges, str | Mapping) or not isinstance(merges, Iterable):
        raise ArrowtokError(f"merges must be a list of pairs of tokens, not {merges!r:.80}.")
    merges = list(merges)
    if set(map(type, merges)) == {str}:
        merges = [line.split(" ") for line in merges if not line.startswith("#version")]
    if not _are_pairs(merges):
        rank = next(rank for rank, merge in enumerate(merges) if not _are_pairs([merge]))
        raise ArrowtokError(f"Merge {rank} must be two tokens, not {merges[rank]!r:.80}.")
    return tuple(map(tuple, merges))


def _are_pairs(merges: list[Any]) -> bool:
    return (
        set(map(type, merges)) <= {list, tuple}
        and set(map(len, merges)) <= {2}
        and all(issubclass(kind, str) for kind in set(map(type, chain.from_iterable(merges))))
    )


def bpe_tables(
    vocab: Mapping[str, int], merges: Sequence[tuple[str, str]], prefix: str
) -> BpeTables:
    """The tables of a checked vocabulary and checked merges."""
    table, sides = TokenTable.of(vocab), list(chain.from_iterable(merges))
    with suppress(UnicodeEncodeError):  # No vocabulary has a lone surrogate.
        data, bounds = spelled = end_to_end(sides)
        if prefix:  # As in tokenizers, the right token is taken to have the prefix.
            sides[1::2] = [right[len(prefix) :] for right in sides[1::2]]
            data, bounds = end_to_end(sides)
        wanted = [large_strings(*spelled), large_strings(data, bounds[::2].copy())]
        found = pc.index_in(pa.concat_arrays(wanted), value_set=table.tokens)
        if not found.null_count:
            rows, count = integers_in(found), len(sides)
            return BpeTables(table, np.stack([rows[:count:2], rows[1:count:2], rows[count:]]))
    raise next(
        ArrowtokError(f"Merge {rank}, {merge}, needs {token!r}, which is not in vocab.")
        for rank, merge in enumerate(merges)
        for token in (*merge, merge[0] + merge[1][len(prefix) :])
        if token not in vocab
    )
