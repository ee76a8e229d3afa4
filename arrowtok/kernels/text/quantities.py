"""Finding the extent of a number in text: its sign, currency, groups, fraction and percent."""

from arrowtok.kernels.runtime.jit import inlined, subroutine
from arrowtok.kernels.runtime.types import Bytes
from arrowtok.kernels.text.utf8 import byte_at, previous_character, read_character

# The classes of code points. A digit's is its value, and currencies count up from CURRENCY.
WORD, OTHER, COMMA, POINT, PERCENT = 10, 11, 12, 13, 14
# After a class from OPENER up, a point can begin a number: "(.5". Text edges count as OPENER.
OPENER, HYPHEN, CURRENCY = 15, 16, 17

# A piece: its bytes, its start and end in them, and the class of every code point.
Piece = tuple[Bytes, int, int, Bytes]


@subroutine
def ahead(piece: Piece, position: int) -> tuple[int, int]:
    """The class of the character that starts at `position`, and its end."""
    data, _, end, classes = piece
    if position == end:
        return OPENER, position
    code, after = read_character(data, position)
    return byte_at(classes, code), after


@subroutine
def _behind(piece: Piece, position: int) -> tuple[int, int]:
    """The class of the character that ends at `position`, and its start."""
    data, start, _, _ = piece
    if position == start:
        return OPENER, position
    before = previous_character(data, position)
    return ahead(piece, before)[0], before


@subroutine
def _digit_run(piece: Piece, position: int) -> tuple[int, int]:
    """How many digits start at `position`, and their end."""
    count = 0
    found, after = ahead(piece, position)
    while found < WORD:
        count, position = count + 1, after
        found, after = ahead(piece, position)
    return count, position


@subroutine
def _run_after(piece: Piece, position: int, separator: int) -> tuple[int, int]:
    """As `_digit_run`, for digits after `separator`. If there are none, `(0, position)`."""
    found, after = ahead(piece, position)
    count, end = _digit_run(piece, after) if found == separator else (0, position)
    return count, end if count else position


@subroutine
def _follows_digit_and(piece: Piece, position: int, separator: int) -> bool:
    found, before = _behind(piece, position)
    return found == separator and _behind(piece, before)[0] < WORD


@inlined
def has_meaningful_zeros(piece: Piece, start: int) -> bool:
    """Whether an integer starts with zeros that may be part of a value: "3,05", "1.000.050"."""
    return ahead(piece, start)[0] == 0 and (
        _follows_digit_and(piece, start, COMMA)
        or (_follows_digit_and(piece, start, POINT) and _digit_run(piece, start)[0] >= 3)
    )


@subroutine
def _integer_end(piece: Piece, start: int) -> int:
    """Where an integer ends. Commas count only if grouped as 1,234,567 or India's 12,34,567."""
    count, plain_end = _digit_run(piece, start)
    if count > 3 or ahead(piece, start)[0] == 0 or _follows_digit_and(piece, start, COMMA):
        return plain_end
    western, indian, end, last = True, count < 3, plain_end, 0
    while True:
        count, after = _run_after(piece, end, COMMA)
        if not count:
            return end if last == 3 and (western or indian) else plain_end
        western, indian = western and count == 3, indian and (last == 0 or last == 2)
        end, last = after, count


@inlined
def _has_bare_point(piece: Piece, start: int) -> bool:
    """Whether the digits at `start` are a fraction with nothing before it, as in ".5"."""
    found, before = _behind(piece, start)
    return found == POINT and _behind(piece, before)[0] >= OPENER


@subroutine
def read_number(piece: Piece, digits: int) -> tuple[int, int, int, bool]:
    """The start, the integer's end and the end of a number, and whether it is part of a word."""
    if _has_bare_point(piece, digits):
        start = point = digits - 1
        end = _digit_run(piece, digits)[1]
    else:
        start, point = digits, _integer_end(piece, digits)
        end = _run_after(piece, point, POINT)[1]
    if _behind(piece, start)[0] > WORD:
        return start, point, end, ahead(piece, end)[0] == WORD
    while _run_after(piece, end, POINT)[0]:  # All of "v1.2.3" is one word.
        end = _run_after(piece, end, POINT)[1]
    return start, point, end, True


@subroutine
def read_prefix(piece: Piece, start: int) -> tuple[int, int, bool]:
    """Read the sign and currency before the number at `start`.

    Returns where the quantity begins, its currency's class or 0, and whether it is negative.
    """
    currency, before = _behind(piece, start)
    if currency >= CURRENCY and _behind(piece, before)[0] > WORD:
        start = before
    else:
        currency = 0
    sign, before = _behind(piece, start)
    unit, earlier = _behind(piece, before)
    # In "5%-10%" and "5€-10€", the hyphen is as little a sign as in "5-10".
    is_range = (unit == PERCENT or unit >= CURRENCY) and _behind(piece, earlier)[0] < WORD
    if sign == HYPHEN and unit > WORD and not is_range:
        return before, currency, True
    return start, currency, False
