"""Spelling out numbers in English words, with their signs, currencies and percents."""

from arrowtok.kernels.runtime.jit import inlined, kernel, subroutine
from arrowtok.kernels.runtime.types import Bytes, Ids, Positions, TextRanges
from arrowtok.kernels.text.output import NewText, insert, keep
from arrowtok.kernels.text.quantities import (
    COMMA,
    CURRENCY,
    PERCENT,
    WORD,
    Piece,
    ahead,
    has_meaningful_zeros,
    read_number,
    read_prefix,
)
from arrowtok.kernels.text.utf8 import SPACE, byte_at, read_character

# Indices into the table of words, which starts with the numbers from 0 to 19.
_TWENTY, _HUNDRED, _AND, _MINUS, _POINT, _PERCENT, _THOUSAND = 20, 28, 29, 30, 31, 32, 33
_SCALES = 11
_CURRENCIES = _THOUSAND + _SCALES

# What it takes to write one quantity: the words, each after a space; their offsets; the output;
# and where the quantity begins in the old text and in the new.
Writer = tuple[Bytes, Positions, NewText, int, int]


@subroutine
def _say(writer: Writer, word: int, written: int) -> int:
    """Write word number `word`, without its leading space if it is the quantity's first."""
    words, offsets, out, source, first = writer
    start = offsets[word] + (written == first)
    return insert(words, start, offsets[word + 1], source, out, written)


@subroutine
def _say_digits(writer: Writer, piece: Piece, position: int, end: int, written: int) -> int:
    while position < end:
        digit, position = ahead(piece, position)
        if digit != COMMA:
            written = _say(writer, digit, written)
    return written


@inlined
def _say_group(writer: Writer, group: int, scale: int, written: int) -> int:
    """Write a group of three digits, and its scale: 1 for thousand, 2 for million, and so on."""
    rest = group % 100
    if group >= 100:
        written = _say(writer, _HUNDRED, _say(writer, group // 100, written))
        if rest:
            written = _say(writer, _AND, written)
    if rest >= 20:
        written = _say(writer, _TWENTY + rest // 10 - 2, written)
        rest %= 10
    if rest:
        written = _say(writer, rest, written)
    return _say(writer, _THOUSAND + scale - 1, written) if group and scale else written


@subroutine
def _say_integer(writer: Writer, piece: Piece, start: int, end: int, written: int) -> int:
    significant, position = 0, start
    while position < end:
        digit, position = ahead(piece, position)
        if digit != COMMA and (digit or significant):
            significant += 1
    if has_meaningful_zeros(piece, start) or significant > 3 * (_SCALES + 1):
        return _say_digits(writer, piece, start, end, written)
    if not significant:
        return _say(writer, 0, written)
    group, left, position = 0, significant, start
    while position < end:
        digit, position = ahead(piece, position)
        if digit != COMMA and (digit or left < significant):
            group, left = 10 * group + digit, left - 1
            if left % 3 == 0:
                group, written = 0, _say_group(writer, group, left // 3, written)
    return written


@subroutine
def _say_number(
    writer: Writer, piece: Piece, start: int, point: int, end: int, written: int
) -> int:
    if start < point:
        written = _say_integer(writer, piece, start, point, written)
    data = piece[0]
    is_round = end == point + 3 and data[end - 2] == ord("0") and data[end - 1] == ord("0")
    if point == end or (is_round and start < point):
        return written
    return _say_digits(writer, piece, point + 1, end, _say(writer, _POINT, written))


@inlined
def _say_units(
    writer: Writer, piece: Piece, end: int, currency: int, written: int
) -> tuple[int, int]:
    """Write "percent" and the currency, if any. Returns `written` and the quantity's end."""
    unit, after = ahead(piece, end)
    if unit == PERCENT and ahead(piece, after)[0] > WORD:
        written, end = _say(writer, _PERCENT, written), after
    if currency:
        written = _say(writer, _CURRENCIES + currency - CURRENCY, written)
    return written, end


@inlined
def _drop_commas(
    data: Bytes, copied: int, start: int, end: int, out: NewText, written: int
) -> tuple[int, int]:
    """Copy the text from `copied` up to the last comma in a range, leaving those commas out."""
    for position in range(start, end):
        if data[position] == ord(","):
            written, copied = keep(data, copied, position, out, written), position + 1
    return written, copied


@kernel
def spell_numbers(
    text: TextRanges, classes: Bytes, words: Bytes, offsets: Positions, origins: Ids, out: NewText
) -> int:
    """Rewrite quantities as words, and collapse runs of spaces.

    A quantity's words take their origin from its first byte, whose entry in `origins`, unless that
    is empty, is widened to the whole quantity.
    """
    data, written = text.data, 0
    for index in range(len(text.starts)):
        piece_start, end = text.starts[index], text.ends[index]
        piece = data, piece_start, end, classes
        position = copied = piece_start
        while position < end:
            code, after = read_character(data, position)
            if code == SPACE and position > piece_start and byte_at(data, position - 1) == SPACE:
                written, copied = keep(data, copied, position, out, written), after
            elif classes[code] < WORD:
                start, point, after, in_word = read_number(piece, position)
                if in_word:
                    written, copied = _drop_commas(data, copied, start, point, out, written)
                else:
                    first, currency, negative = read_prefix(piece, start)
                    written = keep(data, copied, first, out, written)
                    writer = words, offsets, out, first, written
                    written = _say(writer, _MINUS, written) if negative else written
                    written = _say_number(writer, piece, start, point, after, written)
                    written, after = _say_units(writer, piece, after, currency, written)
                    if len(origins):
                        origins[first, 1] = origins[after - 1, 1]
                    copied = after
            position = after
        written = out.bounds[index + 1] = keep(data, copied, position, out, written)
    return written
