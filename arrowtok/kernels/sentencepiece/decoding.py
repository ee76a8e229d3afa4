"""Joining SentencePiece's pieces back into text."""

from arrowtok.kernels.runtime.jit import inlined, kernel, subroutine
from arrowtok.kernels.runtime.types import Bytes, Positions
from arrowtok.kernels.sentencepiece.symbols import MARKER_SIZE, is_marker
from arrowtok.kernels.text.utf8 import byte_at, write_character
from arrowtok.kernels.vocabulary.trie import look_up

# The values of the trie `special`. Those below these are bytes.
HIDDEN, UNKNOWN = 256, 257
# How many of the markers before a text's first character are dropped.
DROP_NONE, DROP_ONE, DROP_ALL = range(3)


@kernel
def join_pieces(
    data: Bytes,
    starts: Positions,
    ends: Positions,
    strings: Positions,
    special: Positions,
    unknown_text: Bytes,
    dropping: int,
    run: Bytes,
    out: Bytes,
    bounds: Positions,
) -> None:
    """Join the pieces from `strings[i]` to `strings[i + 1]`. `run` has a byte for each piece."""
    bounds[0] = written = 0
    for string in range(len(strings) - 1):
        drops, waiting = dropping != DROP_NONE, 0
        for piece in range(strings[string], strings[string + 1]):
            position, end = starts[piece], ends[piece]
            meaning = look_up(special, data, position, end)
            if 0 <= meaning < HIDDEN:
                run[waiting] = meaning
                waiting += 1
                continue
            if waiting:
                written, waiting = _put_bytes(run[:waiting], out, written), 0
            if meaning == UNKNOWN:
                for byte in unknown_text:
                    out[written] = byte
                    written += 1
            elif meaning != HIDDEN:
                at_start = drops and written == bounds[string]
                if at_start and position < end and is_marker(data, position):
                    position, drops = position + MARKER_SIZE, dropping == DROP_ALL
                written = _put_text(data, position, end, out, written)
        bounds[string + 1] = written = _put_bytes(run[:waiting], out, written)


@inlined
def _put_text(data: Bytes, position: int, end: int, out: Bytes, written: int) -> int:
    while position < end:
        is_space = is_marker(data, position)
        out[written] = 0x20 if is_space else byte_at(data, position)
        written, position = written + 1, position + (MARKER_SIZE if is_space else 1)
    return written


@subroutine
def _put_bytes(run: Bytes, out: Bytes, written: int) -> int:
    """Each byte that is no part of a character becomes U+FFFD."""
    position = 0
    while position < len(run):
        code, position = _read_checked(run, position)
        written = write_character(out, written, code)
    return written


@inlined
def _read_checked(run: Bytes, position: int) -> tuple[int, int]:
    lead = byte_at(run, position)
    if lead < 0x80:
        return lead, position + 1
    trailing = (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0)
    is_valid, code = (
        0xC2 <= lead <= 0xF4 and position + trailing < len(run),
        lead & 0x3F >> trailing,
    )
    for index in range(1, trailing + 1 if is_valid else 0):
        is_valid &= byte_at(run, position + index) & 0xC0 == 0x80
        code = code << 6 | byte_at(run, position + index) & 0x3F
    least = 0x80 if trailing == 1 else 0x800 if trailing == 2 else 0x10000
    if is_valid and least <= code <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF:
        return code, position + trailing + 1
    return 0xFFFD, position + 1
