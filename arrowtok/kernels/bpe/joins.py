"""Which kinds of characters a list of merges can bring together in one token."""

from arrowtok.kernels.runtime.jit import kernel
from arrowtok.kernels.runtime.types import Ids, Positions


@kernel
def find_joins(merges: Ids, firsts: Positions, lasts: Positions, joins: Positions) -> None:
    """Set in `joins[kind]` the bit of each kind that a merge may put right after that one.

    `firsts` and `lasts` have a bit for each kind that a symbol's text may start and end with.
    They come filled in for the symbols that words start as.
    """
    changed = True
    while changed:  # A merge may be listed before those that make its parts.
        changed = False
        for merge in range(merges.shape[1]):
            left, right, merged = merges[0, merge], merges[1, merge], merges[2, merge]
            if firsts[left] & ~firsts[merged] or lasts[right] & ~lasts[merged]:
                firsts[merged] |= firsts[left]
                lasts[merged] |= lasts[right]
                changed = True
    for merge in range(merges.shape[1]):
        for kind in range(len(joins)):
            if lasts[merges[0, merge]] >> kind & 1:
                joins[kind] |= firsts[merges[1, merge]]
