"""GPT-2's printable stand-ins for the 256 bytes, and other rewrites that go byte by byte."""

from collections.abc import Iterable
from functools import cache

import numpy as np

from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.cuts import Cuts, edge_kinds
from arrowtok.kernels.runtime.types import Flags
from arrowtok.kernels.text.respell import LENGTH_SHIFT, SLACK, respell_bytes

_NO_FLAGS = np.empty(0, np.bool_)


def _alphabet() -> str:
    printable = {*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)}
    spare = iter(range(0x100, 0x200))
    return "".join(chr(byte if byte in printable else next(spare)) for byte in range(256))


# `BYTE_ALPHABET[byte]` stands for that byte, and `BYTE_OF` is the way back.
BYTE_ALPHABET = _alphabet()
BYTE_OF = {character: byte for byte, character in enumerate(BYTE_ALPHABET)}


class Respelling:
    """A rewrite that gives each of the 256 bytes a spelling of one to four bytes."""

    def __init__(self, spellings: Iterable[bytes]) -> None:
        words = [int.from_bytes(each, "little") | len(each) << LENGTH_SHIFT for each in spellings]
        self._words = np.array(words, np.int64)
        self._longest = max(words) >> LENGTH_SHIFT

    def __call__(self, pieces: Pieces, spaced: Flags = _NO_FLAGS) -> Pieces:
        """Rewrite `pieces`. Those flagged in `spaced`, which must not be empty, gain a space."""
        out = pieces.new_output((pieces.byte_count() + len(spaced)) * self._longest + SLACK)
        respell_bytes(pieces.text_ranges(), spaced, self._words, out)
        return pieces.rewritten(out)


@cache
def space_respelling(space: str) -> Respelling:
    """The rewrite that replaces each space by `space`, and changes nothing else."""
    return Respelling(space.encode() if byte == 0x20 else bytes([byte]) for byte in range(256))


to_byte_alphabet = Respelling(character.encode() for character in BYTE_ALPHABET)


def cuts_before_byte_alphabet(after: Cuts) -> Cuts:
    """The cuts that are safe before `to_byte_alphabet`, if `after` are safe after it."""
    return after.before_change(*_edge_kinds()) if after else after


@cache
def _edge_kinds() -> tuple[Flags, Flags]:
    return edge_kinds(to_byte_alphabet)
