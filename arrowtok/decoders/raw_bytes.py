"""Decoders of tokens that stand for bytes."""

from functools import cache
from typing import Self

import numpy as np

from arrowtok.core.byte_alphabet import BYTE_OF
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.component import Json
from arrowtok.core.rewriting import replace, rewrite
from arrowtok.decoders.base import ColumnDecoder, fuse, starts_string
from arrowtok.kernels.decoding.invalid_utf8 import find_invalid, replace_invalid
from arrowtok.kernels.decoding.token_bytes import read_alphabet, read_byte_names
from arrowtok.kernels.runtime.types import Flags, Positions
from arrowtok.settings import settings

# tokenizer.json gives the decoder the pre-tokenizer's options, which have no bearing on it.
_BYTE_LEVEL_OPTIONS = {"add_prefix_space": True, "trim_offsets": True, "use_regex": True}


@settings
class ByteLevel(ColumnDecoder):
    """Turns GPT-2's byte-level characters back into text.

    The tokens are joined, and bytes that are not UTF-8 become "�".

    Example:
        >>> decoders.ByteLevel()([["a", "Ġcaf", "Ã©"]]).to_pylist()
        ['a café']
    """

    def _decode(self, tokens: Pieces) -> Pieces:
        return rewrite(fuse(self._to_bytes(tokens)), replace_invalid)

    def _to_bytes(self, tokens: Pieces) -> Pieces:
        return rewrite(tokens, read_alphabet, _byte_of())

    def _to_json(self) -> Json:
        return {"type": "ByteLevel", **_BYTE_LEVEL_OPTIONS}

    @classmethod
    def _from_json(cls, options: Json) -> Self:
        return cls(**{key: options[key] for key in options if key not in _BYTE_LEVEL_OPTIONS})


@settings
class ByteFallback(ColumnDecoder):
    """Turns byte tokens such as "<0xC3>" back into text.

    In a run of them that is not UTF-8, each becomes "�".

    Example:
        >>> decoders.ByteFallback()([["caf", "<0xC3>", "<0xA9>"]]).to_pylist()
        ['café']
    """

    def _decode(self, tokens: Pieces) -> Pieces:
        is_byte = np.empty(len(tokens), np.bool_)
        raw = rewrite(tokens, read_byte_names, is_byte)
        starts_run = starts_string(raw) | ~is_byte | ~np.roll(is_byte, 1)
        broken = invalid_pieces(_merged(raw, starts_run))[starts_run.cumsum() - 1]
        repaired = replace(raw, raw.starts[broken], raw.ends[broken], np.flatnonzero(broken), "�")
        return _merged(repaired, starts_run | broken)

    def _to_bytes(self, tokens: Pieces) -> Pieces:
        return rewrite(tokens, read_byte_names, np.empty(len(tokens), np.bool_))


def invalid_pieces(pieces: Pieces) -> Flags:
    """Which pieces are not UTF-8."""
    invalid = np.empty(len(pieces), np.bool_)
    find_invalid(pieces.data, pieces.starts, pieces.ends, invalid)
    return invalid


def _merged(adjacent: Pieces, starts_group: Flags) -> Pieces:
    """Merge pieces that lie end to end into groups, each begun where `starts_group` is true."""
    ends = adjacent.ends[np.roll(starts_group, -1)]
    return adjacent.narrowed(adjacent.starts[starts_group], ends, np.flatnonzero(starts_group))


@cache
def _byte_of() -> Positions:
    """For each code point, the byte that it stands for, or -1."""
    codes = list(map(ord, BYTE_OF))
    table = np.full(max(codes) + 1, -1, np.int64)
    table[codes] = list(BYTE_OF.values())
    return table
