"""Finding the ends of extended grapheme clusters (Unicode's UAX #29).

Flag emoji are not paired up: two regional indicators are too long for a charsmap to take as one.
"""

from arrowtok.kernels.runtime.jit import inlined
from arrowtok.kernels.runtime.types import Bytes, Ids
from arrowtok.kernels.text.utf8 import read_character

# The bit flags of `traits[code point]`.
CONTROL = 1 << 0
ATTACHED = 1 << 1  # It joins what comes before it.
LEADING = 1 << 2  # It joins what comes after it.
PICTOGRAPH = 1 << 3
PICTOGRAPH_EXTENDER = 1 << 4
CONSONANT = 1 << 5
LINKER = 1 << 6
CONJUNCT_EXTENDER = 1 << 7
HANGUL = 1 << 8
TAKES_INITIAL = 1 << 9
TAKES_VOWEL = 1 << 10
VOWEL = 1 << 11
FINAL = 1 << 12

CARRIAGE_RETURN, LINE_FEED, JOINER = 0x0D, 0x0A, 0x200D


@inlined
def _same_syllable(left: int, right: int) -> bool:
    """Whether two Hangul characters, given by their traits, belong to one syllable."""
    if right & FINAL:
        return not left & TAKES_INITIAL
    return left & (TAKES_VOWEL if right & VOWEL else TAKES_INITIAL) != 0


@inlined
def grapheme_end(data: Bytes, start: int, end: int, traits: Ids) -> int:
    """Where the grapheme that begins at `start` ends."""
    code, position = read_character(data, start)
    left = traits[code]
    if left & CONTROL:
        is_pair = code == CARRIAGE_RETURN and position < end and data[position] == LINE_FEED
        return position + 1 if is_pair else position
    # The base that extenders have followed so far, and the kind of base that may join next.
    base, awaited = left & (PICTOGRAPH | CONSONANT), 0
    while position < end:
        code, after = read_character(data, position)
        right = traits[code]
        joins = left & LEADING or right & (ATTACHED | awaited)
        if right & CONTROL or not (
            joins or (left & right & HANGUL and _same_syllable(left, right))
        ):
            break
        if base & CONSONANT and right & (LINKER | CONJUNCT_EXTENDER):
            awaited |= CONSONANT if right & LINKER else 0
        elif base & PICTOGRAPH and right & PICTOGRAPH_EXTENDER:
            awaited = 0
        else:
            awaited = base & PICTOGRAPH if code == JOINER else 0
            base = right & (PICTOGRAPH | CONSONANT)
        position, left = after, right
    return position
