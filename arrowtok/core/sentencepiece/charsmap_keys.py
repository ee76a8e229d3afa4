"""Listing the strings that a charsmap replaces."""

import numpy as np
import pyarrow as pa

from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.sentencepiece.charsmap import Charsmap
from arrowtok.kernels.runtime.types import Flags, Positions
from arrowtok.kernels.sentencepiece.charsmap import ENDS_KEY, IS_VALUE, LABEL_MASK

# A made-up trie can have a cycle. The usual ones have a tenth of this.
_MOST_PREFIX_BYTES = 1 << 25
_LONGEST_KEY = 256


def without_rules() -> Charsmap:
    return Charsmap(np.zeros(LABEL_MASK + 1, np.int64), np.zeros(1, np.uint8))


def list_keys(charsmap: Charsmap) -> pa.LargeStringArray | None:
    """Every key, or None if there are too many, or some are not text."""
    units = charsmap.units
    labels, bases = units & LABEL_MASK, _bases(units)
    nodes = np.flatnonzero((units < IS_VALUE) & (labels != 0))
    nodes = nodes[np.argsort(nodes ^ labels[nodes], kind="stable")]
    parents = nodes ^ labels[nodes]
    level, prefixes, keys = np.zeros(1, np.int64), np.empty((1, 0), np.uint8), []
    while len(level):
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
    """By byte: whether it is ASCII, and starts no key unless a wider character follows it."""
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
    """For each node, the place that its children's labels are xored with."""
    bases: Positions = np.arange(len(units)) ^ (units >> 10) << ((units & 0x200) >> 6)
    return bases
