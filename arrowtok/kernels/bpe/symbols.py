"""The symbols that BPE starts from: one for each character, where the vocabulary has one."""

from typing import NamedTuple

from arrowtok.kernels.runtime.intrinsics import get
from arrowtok.kernels.runtime.jit import inlined, kernel, subroutine
from arrowtok.kernels.runtime.types import Bytes, Ids, Positions
from arrowtok.kernels.text.utf8 import byte_at, read_character
from arrowtok.kernels.vocabulary.token_buffer import TokenBuffer, put_token
from arrowtok.kernels.vocabulary.trie import look_up

# The form of a character is a sum of these.
PREFIXED, SUFFIXED, FORMS = 1, 2, 4
# Besides an id, `Alphabet.unknown` may say to leave the character out, or to give up.
DROP, FAIL = -1, -2


class Alphabet(NamedTuple):
    # `symbols[code, form]`, or -1. The last row stands for all higher code points.
    symbols: Ids
    # The symbol of each byte, or -1, for characters that have none.
    byte_symbols: Ids
    prefix: Bytes
    suffix: Bytes
    unknown: int
    fuse_unknown: bool


@kernel
def split_into_symbols(
    data: Bytes,
    starts: Positions,
    ends: Positions,
    alphabet: Alphabet,
    whole_words: Positions,
    room: TokenBuffer,
) -> int:
    """Return the piece that had to `FAIL`, or -1. A word in the trie `whole_words` stays whole."""
    written = 0
    for piece in range(len(starts)):
        start, end = starts[piece], ends[piece]
        id = look_up(whole_words, data, start, end) if len(whole_words) and start < end else -1
        if id >= 0:
            written = put_token(room, written, id, start, end)
        else:
            position = start
            while position < end:
                id, after, _ = _read_symbol(data, start, position, end, alphabet)
                if id < 0:
                    break
                written = put_token(room, written, id, position, after)
                position = after
            if position < end:
                written = _split_rest(data, start, position, end, alphabet, room, written)
                if written < 0:
                    return piece
        room.bounds[piece + 1] = written
    return -1


@inlined
def _read_symbol(
    data: Bytes, start: int, position: int, end: int, alphabet: Alphabet
) -> tuple[int, int, int]:
    """The symbol, end and form of the character at `position` of a word."""
    code, after = read_character(data, position)
    form = PREFIXED * (position > start) + SUFFIXED * (after == end)
    return get(alphabet.symbols, FORMS * min(code, len(alphabet.symbols) - 1) + form), after, form


@subroutine
def _split_rest(
    data: Bytes,
    start: int,
    position: int,
    end: int,
    alphabet: Alphabet,
    room: TokenBuffer,
    written: int,
) -> int:
    """Go on from a character that has no symbol, as tokenizers does.

    There, an unknown token waits until after any bytes that follow it, and ranges are laid end to
    end by their widths, so that they shift when a character is dropped.
    """
    edge, waiting = position, 0
    while position < end:
        id, after, form = _read_symbol(data, start, position, end, alphabet)
        width = after - position
        spelled = 0 if id >= 0 else _put_bytes(data[position:after], form, alphabet, room, written)
        for _ in range(spelled):
            written, edge = _put_next(room, written, room.ids[written], edge, 1, end)
        if waiting and not spelled and (id >= 0 or not alphabet.fuse_unknown):
            written, edge = _put_next(room, written, alphabet.unknown, edge, waiting, end)
            waiting = 0
        if id >= 0:
            written, edge = _put_next(room, written, id, edge, width, end)
        elif not spelled and alphabet.unknown != DROP:
            if alphabet.unknown == FAIL:
                return -1
            waiting += width
        position = after
    if waiting:
        written, edge = _put_next(room, written, alphabet.unknown, edge, waiting, end)
    return written


@inlined
def _put_next(
    room: TokenBuffer, written: int, id: int, edge: int, width: int, end: int
) -> tuple[int, int]:
    # The bytes of a prefix or suffix take up width too, which must not lead out of the word.
    return put_token(room, written, id, min(edge, end - 1), min(edge + width, end)), edge + width


@inlined
def _put_bytes(
    character: Bytes, form: int, alphabet: Alphabet, room: TokenBuffer, written: int
) -> int:
    """Write the ids of the bytes of a character's form. Return their number, or 0 if any lacks."""
    before = len(alphabet.prefix) if form & PREFIXED else 0
    through = before + len(character)
    count = through + (len(alphabet.suffix) if form & SUFFIXED else 0)
    for index in range(count):
        if index < before:
            byte = byte_at(alphabet.prefix, index)
        elif index < through:
            byte = byte_at(character, index - before)
        else:
            byte = byte_at(alphabet.suffix, index - through)
        if alphabet.byte_symbols[byte] < 0:
            return 0
        room.ids[written + index] = alphabet.byte_symbols[byte]
    return count
