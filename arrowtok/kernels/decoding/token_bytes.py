"""Turning tokens into the bytes that they stand for.

No token gets longer and no offsets are tracked, so these skip the checks of text/output.py.
"""

from arrowtok.kernels.runtime.jit import inlined, kernel
from arrowtok.kernels.runtime.types import Bytes, Flags, Positions, TextRanges
from arrowtok.kernels.text.output import NewText, keep
from arrowtok.kernels.text.utf8 import byte_at, read_character


@kernel
def read_alphabet(text: TextRanges, byte_of: Positions, out: NewText) -> int:
    """Turn each character into `byte_of[code]`. A token with an unmapped one stays as it is."""
    data, written = text.data, 0
    for piece in range(len(text.starts)):
        position, end = text.starts[piece], text.ends[piece]
        while position < end:
            code, position = read_character(data, position)
            if code >= len(byte_of) or byte_of[code] < 0:
                written = keep(data, text.starts[piece], end, out, out.bounds[piece])
                break
            out.data[written] = byte_of[code]
            written += 1
        out.bounds[piece + 1] = written
    return written


@inlined
def _hex_digit(byte: int) -> int:
    if ord("0") <= byte <= ord("9"):
        return byte - ord("0")
    return (byte | 0x20) - ord("a") + 10 if ord("a") <= byte | 0x20 <= ord("f") else -1


@inlined
def _named_byte(data: Bytes, start: int, end: int) -> int:
    """The byte of a token such as <0x0A>, or a negative number."""
    if end - start != 6 or data[start] != ord("<") or data[end - 1] != ord(">"):
        return -1
    if data[start + 1] != ord("0") or data[start + 2] != ord("x"):
        return -1
    high = 0 if data[start + 3] == ord("+") else _hex_digit(byte_at(data, start + 3))
    return high << 4 | _hex_digit(byte_at(data, start + 4))


@kernel
def read_byte_names(text: TextRanges, is_byte: Flags, out: NewText) -> int:
    """Turn each token such as <0x0A> into its byte, and flag it in `is_byte`."""
    data, written = text.data, 0
    for piece in range(len(text.starts)):
        byte = _named_byte(data, text.starts[piece], text.ends[piece])
        is_byte[piece] = byte >= 0
        if byte >= 0:
            out.data[written] = byte
            written += 1
        else:
            written = keep(data, text.starts[piece], text.ends[piece], out, written)
        out.bounds[piece + 1] = written
    return written
