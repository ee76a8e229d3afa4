"""The symbols that BPE starts from: one for each character, where the vocabulary has one."""

from typing import NamedTuple

from arrowtok.kernels.runtime.intrinsics import get
from arrowtok.kernels.runtime.jit import inlined, kernel, subroutine
from arrowtok.kernels.runtime.types import Bytes, Ids, Positions
from arrowtok.kernels.text.utf8 import byte_at, read_character
from arrowtok.kernels.vocabulary.token_buffer import TokenBuffer, put_token
from arrowtok.kernels.vocabulary.trie import look_up

# A character's form is a sum of flags: it takes the subword prefix, the end-of-word suffix.
PREFIXED, SUFFIXED, FORMS = 1, 2, 4
# Besides an id, `Alphabet.unknown` may say to leave the character out, or to give up.
DROP, FAIL = -1, -2


class Alphabet(NamedTuple):
    """How a BPE model turns characters into its initial symbols."""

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
    buffer: TokenBuffer,
) -> int:
    """Write each piece's initial symbols, or one token if it is in the trie `whole_words`.

    Returns the first piece with an unknown character if those must `FAIL`, or else -1.
    """
    written = 0
    for piece in range(len(starts)):
        start, end = starts[piece], ends[piece]
        id = look_up(whole_words, data, start, end) if len(whole_words) and start < end else -1
        if id >= 0:
            written = put_token(buffer, written, id, start, end)
        else:
            position = start
            while position < end:
                id, after, _ = _read_symbol(data, start, position, end, alphabet)
                if id < 0:
                    break
                written = put_token(buffer, written, id, position, after)
                position = after
            if position < end:
                written = _split_rest(data, start, position, end, alphabet, buffer, written)
                if written < 0:
                    return piece
        buffer.bounds[piece + 1] = written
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
    buffer: TokenBuffer,
    written: int,
) -> int:
    """The slow path: split the rest of a word, from a character that has no symbol.

    As in tokenizers, an unknown token is written after any byte tokens that follow it, and ranges
    are laid end to end by their widths, so that they shift when a character is dropped.
    """
    edge, unknown_width = position, 0
    while position < end:
        id, after, form = _read_symbol(data, start, position, end, alphabet)
        character, width = data[position:after], after - position
        spelled = 0 if id >= 0 else _put_bytes(character, form, alphabet, buffer, written)
        for _ in range(spelled):
            written, edge = _put_next(buffer, written, buffer.ids[written], edge, 1, end)
        if unknown_width and not spelled and (id >= 0 or not alphabet.fuse_unknown):
            written, edge = _put_next(buffer, written, alphabet.unknown, edge, unknown_width, end)
            unknown_width = 0
        if id >= 0:
            written, edge = _put_next(buffer, written, id, edge, width, end)
        elif not spelled and alphabet.unknown != DROP:
            if alphabet.unknown == FAIL:
                return -1
            unknown_width += width
        position = after
    if unknown_width:
        written, edge = _put_next(buffer, written, alphabet.unknown, edge, unknown_width, end)
    return written


@inlined
def _put_next(
    buffer: TokenBuffer, written: int, id: int, edge: int, width: int, end: int
) -> tuple[int, int]:
    # The bytes of a prefix or suffix take up width too, which must not lead out of the word.
    return put_token(buffer, written, id, min(edge, end - 1), min(edge + width, end)), edge + width


@inlined
def _put_bytes(
    character: Bytes, form: int, alphabet: Alphabet, buffer: TokenBuffer, written: int
) -> int:
    """Byte fallback: write the ids of a character with its affixes. Counts them; 0 if any lacks."""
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
        buffer.ids[written + index] = alphabet.byte_symbols[byte]
    return count
