"""Reading a charsmap: SentencePiece's normalization rules, compiled into a trie."""

import math
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from arrowtok.core.columns.pieces import Pieces
from arrowtok.errors import ArrowtokError
from arrowtok.kernels.runtime.types import Bytes, Flags, Positions
from arrowtok.kernels.sentencepiece.charsmap import ENDS_KEY, IS_VALUE, LABEL_MASK

# Limits on listing keys, since a damaged trie can have a cycle. Usual ones need a tenth of this.
_MOST_PREFIX_BYTES = 1 << 25
_LONGEST_KEY = 256


class Charsmap(NamedTuple):
    """A double-array trie, whose keys are the strings to replace and whose values index `pool`."""

    units: Positions
    # Replacements, each ended by a zero byte.
    pool: Bytes

    @classmethod
    def empty(cls) -> "Charsmap":
        """A charsmap that replaces nothing."""
        return cls(np.zeros(LABEL_MASK + 1, np.int64), np.zeros(1, np.uint8))


def read_charsmap(blob: bytes) -> Charsmap:
    """Parse a `precompiled_charsmap`, and check it once so that kernels can trust it."""
    size = int.from_bytes(blob[:4], "little")
    if not 0 < size <= len(blob) - 4 or size % 4:
        raise _damaged("its size is wrong")
    pool = blob[4 + size :] + b"\0"
    try:
        pool.decode()
    except UnicodeDecodeError:
        raise _damaged("its replacements are not UTF-8") from None
    units = np.frombuffer(blob, "<u4", size // 4, offset=4).astype(np.int64)
    charsmap = Charsmap(units, np.frombuffer(bytearray(pool), np.uint8))
    if not _stays_inside(*charsmap):
        raise _damaged("its trie points outside it")
    return charsmap


def list_keys(charsmap: Charsmap, most_bytes: float = math.inf) -> pa.LargeStringArray | None:
    """Every string of up to `most_bytes` that is replaced. None if too many, or not all text."""
    units = charsmap.units
    labels, bases = units & LABEL_MASK, _bases(units)
    nodes = np.flatnonzero((units < IS_VALUE) & (labels != 0))
    nodes = nodes[np.argsort(nodes ^ labels[nodes], kind="stable")]
    parents = nodes ^ labels[nodes]
    level, prefixes, keys = np.zeros(1, np.int64), np.empty((1, 0), np.uint8), []
    while len(level) and prefixes.shape[1] < most_bytes:
        firsts, lasts = (parents.searchsorted(bases[level], side) for side in ("left", "right"))
        counts, width = lasts - firsts, prefixes.shape[1] + 1
        if counts.sum() * width > _MOST_PREFIX_BYTES or width > _LONGEST_KEY:
            return None
        level = nodes[(lasts - counts.cumsum()).repeat(counts) + np.arange(counts.sum())]
        prefixes = np.column_stack([prefixes.repeat(counts, 0), labels[level].astype(np.uint8)])
        data = prefixes[units[level] & ENDS_KEY != 0].ravel()
        starts = np.arange(0, len(data), width)
        keys.append(Pieces.whole(data, starts, starts + width, data[:0]).to_strings())
    strings = pa.concat_arrays(keys).cast(pa.large_string())
    try:
        strings.validate(full=True)
    except pa.ArrowInvalid:
        return None
    return strings


def plain_bytes(charsmap: Charsmap) -> Flags:
    """For each byte, whether the normalizer may copy it without a lookup.

    That holds for ASCII that starts no key, unless a character outside ASCII follows it.
    """
    units, narrow = charsmap.units, np.arange(1, 0x80)
    bases = _bases(units)
    nodes = bases[0] ^ narrow
    is_first = units[nodes] & (IS_VALUE | LABEL_MASK) == narrow
    nodes = nodes[is_first]
    seconds = units[bases[nodes, None] ^ narrow] & (IS_VALUE | LABEL_MASK) == narrow
    plain = np.arange(256) < 0x80
    plain[narrow[is_first]] = (units[nodes] & ENDS_KEY == 0) & ~seconds.any(axis=1)
    return plain


def _bases(units: Positions) -> Positions:
    """For each node, the index that is xored with a child's label to give the child."""
    bases: Positions = np.arange(len(units)) ^ (units >> 10) << ((units & 0x200) >> 6)
    return bases


def _stays_inside(units: Positions, pool: Bytes) -> bool:
    """Whether every walk of the trie stays in `units`, and ends at a character of `pool`."""
    nodes = np.flatnonzero(units < IS_VALUE)
    inner, children = units[nodes], _bases(units)[nodes]
    if units[0] >= IS_VALUE or (children | LABEL_MASK).max() >= len(units):
        return False
    values = units[children[inner & ENDS_KEY != 0]] & ~IS_VALUE
    return bool((values < len(pool)).all() and (pool[values] & 0xC0 != 0x80).all())


def _damaged(cause: str) -> ArrowtokError:
    return ArrowtokError(f"The precompiled_charsmap is damaged: {cause}.")
