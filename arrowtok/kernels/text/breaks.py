"""Where a text can be cut, and how good each place is. Positions count characters."""

from arrowtok.kernels.runtime.jit import inlined, kernel
from arrowtok.kernels.runtime.types import Bytes, Positions
from arrowtok.kernels.text.utf8 import read_character

# What ends at a position, from the worst place to cut to the best. White space stays with the text
# before it, but for a line's indentation.
(
    PART_OF_CHARACTER,  # A combining mark follows.
    CHARACTER,
    BARE_WORD,  # Without the white space after it.
    WORD,
    LINE,
    DOUBTFUL_SENTENCE,  # Lower case follows, as it does after "e.g.".
    SENTENCE,
    SENTENCE_AND_LINE,
    PARAGRAPH,
) = range(9)

# The classes of characters. The wide ones are those of scripts that put no space after them.
OTHER, LOWER_CASE, MARK, CLOSER, STOP, WIDE_STOP, WIDE_COMMA, SPACE, NEWLINE = range(9)


@kernel
def rank_breaks(data: Bytes, bounds: Positions, classes: Bytes, ranks: Bytes) -> None:
    """Rank the place before each character of the texts, which lie end to end between `bounds`."""
    here = 0
    for text in range(len(bounds) - 1):
        position, first = bounds[text], here
        ending = OTHER  # The class of the last character that is neither a space nor a closer.
        spaces = newlines = line_start = 0
        while position < bounds[text + 1]:
            code, position = read_character(data, position)
            kind = classes[code]
            ranks[here] = PART_OF_CHARACTER if kind == MARK else CHARACTER
            if kind >= SPACE:
                ranks[here] = CHARACTER if spaces else BARE_WORD
                spaces += 1
                if kind == NEWLINE:
                    newlines, line_start = newlines + 1, here + 1
            else:
                if spaces:
                    rank = BARE_WORD if here - spaces == first else _rank(ending, newlines, kind)
                    ranks[line_start if newlines else here] = rank
                elif ending >= WIDE_STOP and kind <= LOWER_CASE:
                    ranks[here] = SENTENCE if ending == WIDE_STOP else WORD
                if spaces or not MARK <= kind <= CLOSER:
                    ending = kind
                spaces = newlines = 0
            here += 1


@inlined
def _rank(ending: int, newlines: int, following: int) -> int:
    """The rank of a run of white space, from what is before it, in it and after it."""
    if newlines > 1:
        return PARAGRAPH
    if ending == STOP and following == LOWER_CASE:
        return DOUBTFUL_SENTENCE
    if STOP <= ending <= WIDE_STOP:
        return SENTENCE_AND_LINE if newlines else SENTENCE
    return LINE if newlines else WORD


@kernel
def best_breaks(ranks: Bytes, origins: Positions, targets: Positions, out: Positions) -> None:
    """The best place from each target to its origin, which is left out. Of equals, the first."""
    for index in range(len(origins)):
        origin, best = origins[index], targets[index]
        for place in range(best, origin, 1 if best < origin else -1):
            if ranks[place] > ranks[best]:
                best = place
        out[index] = best
