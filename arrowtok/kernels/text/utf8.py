"""Reading and writing UTF-8. Text is validated once, on the way in, and trusted afterwards."""

from arrowtok.kernels.runtime.intrinsics import get, load_word
from arrowtok.kernels.runtime.jit import inlined, kernel
from arrowtok.kernels.runtime.types import Bytes, Ids, Positions

SPACE = 0x20
_HIGH_BITS = ~0x7F7F7F7F7F7F7F7F


@inlined
def byte_at(data: Bytes, position: int) -> int:
    return get(data, position)  # type: ignore[no-any-return]


@inlined
def starts_character(byte: int) -> bool:
    return byte & 0xC0 != 0x80


@inlined
def read_character(data: Bytes, position: int) -> tuple[int, int]:
    """The code point that starts at `position`, and the position after it."""
    lead = byte_at(data, position)
    if lead < 0x80:
        return lead, position + 1
    second = byte_at(data, position + 1) & 0x3F
    if lead < 0xE0:
        return (lead & 0x1F) << 6 | second, position + 2
    third = byte_at(data, position + 2) & 0x3F
    if lead < 0xF0:
        return (lead & 0x0F) << 12 | second << 6 | third, position + 3
    fourth = byte_at(data, position + 3) & 0x3F
    return (lead & 0x07) << 18 | second << 12 | third << 6 | fourth, position + 4


@inlined
def previous_character(data: Bytes, position: int) -> int:
    """Where the character that ends at `position` starts."""
    position -= 1
    while not starts_character(byte_at(data, position)):
        position -= 1
    return position


@inlined
def code_before(data: Bytes, position: int) -> int:
    """The code point that ends at `position`."""
    return read_character(data, previous_character(data, position))[0]


@inlined
def character_end(data: Bytes, position: int) -> int:
    """Where the character that starts at `position` ends."""
    lead = byte_at(data, position)
    return position + 1 + (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0)


@inlined
def eight_are_ascii(data: Bytes, position: int, end: int) -> bool:
    """Whether eight bytes from `position` lie before `end` and are all ASCII."""
    return position + 8 <= end and not load_word(data, position) & _HIGH_BITS


@inlined
def utf8_width(code: int) -> int:
    return 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)


@inlined
def write_character(out: Bytes, position: int, code: int) -> int:
    """Write one code point, and return the position after it."""
    if code < 0x80:
        out[position] = code
        return position + 1
    trailing = 1 if code < 0x800 else 2 if code < 0x10000 else 3
    out[position] = (0xFF80 >> trailing) & 0xFF | code >> 6 * trailing
    for index in range(1, trailing + 1):
        out[position + index] = 0x80 | (code >> 6 * (trailing - index)) & 0x3F
    return position + trailing + 1


@kernel
def initial_origins(data: Bytes, starts: Positions, ends: Positions, origins: Ids) -> None:
    """Give each byte its first origin: its character's (start, end) within the piece."""
    for piece in range(len(starts)):
        seen = 0
        for position in range(starts[piece], ends[piece]):
            seen += starts_character(byte_at(data, position))
            origins[position, 0] = seen - 1
            origins[position, 1] = seen
