"""Finding the extent of a number in text: its sign, currency, groups, fraction and percent."""

from arrowtok.kernels.runtime.jit import inlined, subroutine
from arrowtok.kernels.runtime.types import Bytes
from arrowtok.kernels.text.utf8 import byte_at, previous_character, read_character

# The classes of code points. A digit's is its value, and currencies count up from CURRENCY.
WORD, OTHER, COMMA, POINT, PERCENT = 10, 11, 12, 13, 14
# From here on, a point after the character can begin a number. The text's edges are openers too.
OPENER, HYPHEN, CURRENCY = 15, 16, 17

# A piece: its bytes, its start and end in them, and the class of every code point.
Text = tuple[Bytes, int, int, Bytes]


@subroutine
def ahead(text: Text, position: int) -> tuple[int, int]:
    """The class of the character that starts at `position`, and its end."""
    data, _, end, classes = text
    if position == end:
        return OPENER, position
    code, after = read_character(data, position)
    return byte_at(classes, code), after


@subroutine
def _behind(text: Text, position: int) -> tuple[int, int]:
    """The class of the character that ends at `position`, and its start."""
    data, start, _, _ = text
    if position == start:
        return OPENER, position
    before = previous_character(data, position)
    return ahead(text, before)[0], before


@subroutine
def _digit_run(text: Text, position: int) -> tuple[int, int]:
    """How many digits start at `position`, and their end."""
    count = 0
    found, after = ahead(text, position)
    while found < WORD:
        count, position = count + 1, after
        found, after = ahead(text, position)
    return count, position


@subroutine
def _run_after(text: Text, position: int, separator: int) -> tuple[int, int]:
    """As `_digit_run`, for digits behind the separator. Without either, the end is `position`."""
    found, after = ahead(text, position)
    count, end = _digit_run(text, after) if found == separator else (0, position)
    return count, end if count else position


@subroutine
def _follows_digit_and(text: Text, position: int, separator: int) -> bool:
    found, before = _behind(text, position)
    return found == separator and _behind(text, before)[0] < WORD


@inlined
def has_meaningful_zeros(text: Text, start: int) -> bool:
    """Whether an integer starts with zeros that may be part of a value: "3,05", "1.000.050"."""
    return ahead(text, start)[0] == 0 and (
        _follows_digit_and(text, start, COMMA)
        or (_follows_digit_and(text, start, POINT) and _digit_run(text, start)[0] >= 3)
    )


@subroutine
def _integer_end(text: Text, start: int) -> int:
    """Commas are taken in only if all of them fit one grouping: 1,234,567 or India's 12,34,567."""
    count, plain_end = _digit_run(text, start)
    if count > 3 or ahead(text, start)[0] == 0 or _follows_digit_and(text, start, COMMA):
        return plain_end
    western, indian, end, last = True, count < 3, plain_end, 0
    while True:
        count, after = _run_after(text, end, COMMA)
        if not count:
            return end if last == 3 and (western or indian) else plain_end
        western, indian = western and count == 3, indian and (last == 0 or last == 2)
        end, last = after, count


@inlined
def _has_bare_point(text: Text, start: int) -> bool:
    """Whether the digits at `start` are a fraction with nothing before it, as in ".5"."""
    found, before = _behind(text, start)
    return found == POINT and _behind(text, before)[0] >= OPENER


@subroutine
def read_number(text: Text, digits: int) -> tuple[int, int, int, bool]:
    """The start, the integer's end and the end of a number, and whether it is part of a word."""
    if _has_bare_point(text, digits):
        start = point = digits - 1
        end = _digit_run(text, digits)[1]
    else:
        start, point = digits, _integer_end(text, digits)
        end = _run_after(text, point, POINT)[1]
    if _behind(text, start)[0] > WORD:
        return start, point, end, ahead(text, end)[0] == WORD
    while _run_after(text, end, POINT)[0]:  # All of "v1.2.3" is one word.
        end = _run_after(text, end, POINT)[1]
    return start, point, end, True


@subroutine
def read_prefix(text: Text, start: int) -> tuple[int, int, bool]:
    """Where the quantity whose number is at `start` begins, its currency's class or 0, and
    whether it is negative."""
    currency, before = _behind(text, start)
    if currency >= CURRENCY and _behind(text, before)[0] > WORD:
        start = before
    else:
        currency = 0
    sign, before = _behind(text, start)
    unit, earlier = _behind(text, before)
    # In "5%-10%" and "5€-10€", the hyphen is as little a sign as in "5-10".
    is_range = (unit == PERCENT or unit >= CURRENCY) and _behind(text, earlier)[0] < WORD
    if sign == HYPHEN and unit > WORD and not is_range:
        return before, currency, True
    return start, currency, False
