"""Replacing characters by strings, from a table with an entry for each code point."""

from arrowtok.kernels.runtime.jit import inlined, kernel
from arrowtok.kernels.runtime.types import Bytes, Flags, Ids, TextRanges
from arrowtok.kernels.text.output import NewText, insert
from arrowtok.kernels.text.utf8 import byte_at, read_character

# A code point's entry is 0 if it stays, or else `start << START_SHIFT | MAPPED | length`.
LENGTH_MASK, MAPPED, START_SHIFT = 0x3F, 0x40, 8
# A flag in an entry: meeting this character sets `met_watched[0]`.
WATCHED = 0x80
# `plain` is a fast path from byte to byte. This value sends a byte to `entries` instead.
NOT_PLAIN = 0xFF


@inlined
def replacement_range(entry: int) -> tuple[int, int]:
    start = entry >> START_SHIFT
    return start, start + (entry & LENGTH_MASK)


@kernel
def map_characters(
    text: TextRanges,
    plain: Bytes,
    entries: Ids,
    replacements: Bytes,
    met_watched: Flags,
    out: NewText,
) -> int:
    data, written = text.data, 0
    for piece in range(len(text.starts)):
        position, end = text.starts[piece], text.ends[piece]
        while position < end:
            byte = byte_at(plain, byte_at(data, position))
            if byte != NOT_PLAIN and written < len(out.data):
                out.data[written] = byte
                if len(out.sources):
                    out.sources[written] = position
                written += 1
                position += 1
                continue
            code, after = read_character(data, position)
            if entries[code] == 0:
                written = insert(data, position, after, position, out, written)
            else:
                if entries[code] & WATCHED:
                    met_watched[0] = True
                first, last = replacement_range(entries[code])
                written = insert(replacements, first, last, position, out, written)
            position = after
        out.bounds[piece + 1] = written
    return written
