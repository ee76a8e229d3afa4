"""Joining SentencePiece's pieces back into text."""

from arrowtok.kernels.decoding.invalid_utf8 import read_sequence
from arrowtok.kernels.runtime.jit import inlined, kernel, subroutine
from arrowtok.kernels.runtime.types import Bytes, Positions
from arrowtok.kernels.sentencepiece.symbols import MARKER_SIZE, is_marker
from arrowtok.kernels.text.utf8 import SPACE, byte_at, read_character, write_character
from arrowtok.kernels.vocabulary.trie import look_up

# Values of the trie `special`: a piece that writes nothing, and the unknown one. Below are bytes.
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
    """Decode text `i` from the pieces `strings[i]` to `strings[i + 1]`.

    `run` is scratch for consecutive byte pieces, with a byte for each piece.
    """
    bounds[0] = written = 0
    for string in range(len(strings) - 1):
        drops, run_length = dropping != DROP_NONE, 0
        for piece in range(strings[string], strings[string + 1]):
            position, end = starts[piece], ends[piece]
            meaning = look_up(special, data, position, end)
            if 0 <= meaning < HIDDEN:
                run[run_length] = meaning
                run_length += 1
                continue
            if run_length:
                written, run_length = _put_bytes(run[:run_length], out, written), 0
            if meaning == UNKNOWN:
                for byte in unknown_text:
                    out[written] = byte
                    written += 1
            elif meaning != HIDDEN:
                at_start = drops and written == bounds[string]
                if at_start and position < end and is_marker(data, position):
                    position, drops = position + MARKER_SIZE, dropping == DROP_ALL
                written = _put_text(data, position, end, out, written)
        bounds[string + 1] = written = _put_bytes(run[:run_length], out, written)


@inlined
def _put_text(data: Bytes, position: int, end: int, out: Bytes, written: int) -> int:
    """Copy a piece, with a space for each word marker."""
    while position < end:
        is_space = is_marker(data, position)
        out[written] = SPACE if is_space else byte_at(data, position)
        written, position = written + 1, position + (MARKER_SIZE if is_space else 1)
    return written


@subroutine
def _put_bytes(run: Bytes, out: Bytes, written: int) -> int:
    """Write a run of byte pieces. Each byte that is no part of a character becomes U+FFFD."""
    position = 0
    while position < len(run):
        is_valid = byte_at(run, position) < 0x80 or read_sequence(run, position, len(run))[1]
        code, position = read_character(run, position) if is_valid else (0xFFFD, position + 1)
        written = write_character(out, written, code)
    return written
