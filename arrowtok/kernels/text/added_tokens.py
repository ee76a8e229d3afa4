"""Finding literal tokens in text: leftmost, then longest."""

from arrowtok.kernels.runtime.intrinsics import lowest_one
from arrowtok.kernels.runtime.jit import inlined, kernel
from arrowtok.kernels.runtime.types import Bytes, Flags, Ids, Positions
from arrowtok.kernels.runtime.vectors import BLOCK, equals_any
from arrowtok.kernels.text.edges import run_end, run_start
from arrowtok.kernels.text.utf8 import code_before, read_character
from arrowtok.kernels.vocabulary.trie import longest_match

# The columns of `rules`, which has a row for each value of the trie.
ID, SINGLE_WORD, LSTRIP, RSTRIP, IGNORED = range(5)
# The rows of `out`, which has a column for each segment.
START, END, PARENT, TOKEN = range(4)
# The id of a segment that is ordinary text.
TEXT = -1


@kernel
def split_at_tokens(
    data: Bytes,
    starts: Positions,
    ends: Positions,
    ids: Ids,
    trie: Positions,
    first_bytes: int,
    rules: Positions,
    is_word: Flags,
    is_space: Flags,
    out: Positions,
) -> tuple[int, int]:
    """Split the pieces whose id is `TEXT` into segments: added tokens, and the text between them.

    `first_bytes` packs up to eight bytes that tokens start with, or is 0 for any. Returns the
    numbers of segments and of tokens found. Segments that do not fit `out` are only counted.
    """
    count, found = 0, 0
    for piece in range(len(starts)):
        start, end = starts[piece], ends[piece]
        if ids[piece] != TEXT:
            count = _emit(out, count, start, end, piece, ids[piece])
            continue
        done, at = start, _next_candidate(data, start, end, first_bytes)
        while at < end:
            token, stop = longest_match(trie, trie[0], data, at, end)
            left, at = at, _next_candidate(data, max(stop, at + 1), end, first_bytes)
            if token < 0 or rules[token, IGNORED]:
                continue
            if rules[token, SINGLE_WORD] and _touches(is_word, data, start, left, stop, end):
                continue
            if rules[token, LSTRIP]:
                left = max(run_start(is_space, data, done, left), done)
            if rules[token, RSTRIP]:
                stop = run_end(is_space, data, stop, end)
            if left < stop:
                count = _emit(out, count, done, left, piece, TEXT)
                count = _emit(out, count, left, stop, piece, rules[token, ID])
                done, found = stop, found + 1
        count = _emit(out, count, done, end, piece, TEXT)
    return count, found


@inlined
def _emit(out: Positions, count: int, start: int, end: int, parent: int, id: int) -> int:
    if start < end and count < out.shape[1]:
        out[START, count], out[END, count] = start, end
        out[PARENT, count], out[TOKEN, count] = parent, id
    return count + (start < end)


@inlined
def _next_candidate(data: Bytes, at: int, end: int, first_bytes: int) -> int:
    """Skip, a block at a time, text in which no token can start."""
    while first_bytes and at < end and at + BLOCK <= len(data):
        hits = equals_any(data, at, first_bytes)
        if hits:
            return at + lowest_one(hits)  # type: ignore[no-any-return]
        at += BLOCK
    return at


@inlined
def _touches(members: Flags, data: Bytes, start: int, left: int, right: int, end: int) -> bool:
    """Whether the character before `left`, or the one at `right`, is in `members`."""
    if left > start and members[code_before(data, left)]:
        return True
    return right < end and members[read_character(data, right)[0]]
