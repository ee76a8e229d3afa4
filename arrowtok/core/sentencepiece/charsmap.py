"""SentencePiece's compiled normalization rules, checked once so that kernels can trust them."""

from typing import NamedTuple

import numpy as np

from arrowtok.errors import ArrowtokError
from arrowtok.kernels.runtime.types import Bytes, Positions
from arrowtok.kernels.sentencepiece.charsmap import ENDS_KEY, IS_VALUE, LABEL_MASK


class Charsmap(NamedTuple):
    units: Positions
    # Replacements, each ended by a zero byte.
    pool: Bytes


def read_charsmap(blob: bytes) -> Charsmap:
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


def _stays_inside(units: Positions, pool: Bytes) -> bool:
    nodes = np.flatnonzero(units < IS_VALUE)
    inner = units[nodes]
    children = nodes ^ (inner >> 10) << ((inner & 0x200) >> 6)
    if units[0] >= IS_VALUE or (children | LABEL_MASK).max() >= len(units):
        return False
    values = units[children[inner & ENDS_KEY != 0]] & ~IS_VALUE
    return bool((values < len(pool)).all() and (pool[values] & 0xC0 != 0x80).all())


def _damaged(cause: str) -> ArrowtokError:
    return ArrowtokError(f"The precompiled_charsmap is damaged: {cause}.")
