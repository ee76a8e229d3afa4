"""BPE's merges as files and users spell them, and as ids."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from operator import add, itemgetter
from typing import Any

import numpy as np

from arrowtok.errors import ArrowtokError
from arrowtok.kernels.runtime.types import Ids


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


def merge_ids(merges: Sequence[tuple[str, str]], vocab: Mapping[str, int], prefix: str) -> Ids:
    """Three rows: the ids of the left tokens, of the right ones, and of what they make."""
    lefts, rights = (list(map(itemgetter(side), merges)) for side in (0, 1))
    # As in tokenizers, the right token is taken to have the prefix.
    tails = [right[len(prefix) :] for right in rights] if prefix else rights
    try:
        ids = map(vocab.__getitem__, chain(lefts, rights, map(add, lefts, tails)))
        return np.fromiter(ids, np.int32, 3 * len(merges)).reshape(3, -1)
    except KeyError as error:
        token = error.args[0]
    triples = zip(lefts, rights, map(add, lefts, tails), strict=True)
    rank = next(rank for rank, triple in enumerate(triples) if token in triple)
    raise ArrowtokError(f"Merge {rank}, {merges[rank]}, needs {token!r}, which is not in vocab.")
