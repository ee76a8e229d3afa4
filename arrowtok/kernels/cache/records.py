"""Tokens with their offsets and words, as records of four int32 that the span cache can hold.

A record is (id, start, end, 1 if it begins a word). In the relative form, start and end count from
the end of the record before, so the records of neighbouring spans can simply be joined.
"""

from arrowtok.kernels.runtime.intrinsics import get, put
from arrowtok.kernels.runtime.jit import inlined, kernel
from arrowtok.kernels.runtime.types import Bytes, Flags, Ids, Positions
from arrowtok.kernels.text.edges import run_end, run_start
from arrowtok.kernels.text.utf8 import byte_at, starts_character

WIDTH = 4
# The id of a record that only passes over characters, or a word, that gave no token.
SKIP = -1
# The id of a record whose start and end are the previous token's (leading, trailing) spaces.
SPACES = -2


@inlined
def _write(out: Ids, at: int, id: int, start: int, end: int, begins_word: int) -> int:
    put(out, at, id)
    put(out, at + 1, start)
    put(out, at + 2, end)
    put(out, at + 3, begins_word)
    return at + WIDTH


@kernel
def record_words(
    ids: Ids, bounds: Positions, ranges: Positions, origins: Ids, out: Ids, out_bounds: Positions
) -> None:
    """Turn each word's tokens into records, with byte `ranges` mapped through `origins`."""
    at = out_bounds[0] = 0
    for word in range(len(bounds) - 1):
        for token in range(bounds[word], bounds[word + 1]):
            last = max(ranges[token, 1] - 1, 0)
            start, end = origins[min(ranges[token, 0], last), 0], origins[last, 1]
            at = _write(out, at, ids[token], start, end, token == bounds[word])
        if bounds[word] == bounds[word + 1]:
            at = _write(out, at, SKIP, 0, 0, 1)
        out_bounds[word + 1] = at


@kernel
def make_relative(
    records: Ids, bounds: Positions, characters: Positions, out: Ids, out_bounds: Positions
) -> None:
    """Make each string's records relative, adding a `SKIP` if they stop short of its end."""
    at = out_bounds[0] = 0
    for string in range(len(characters)):
        cursor = 0
        for read in range(bounds[string], bounds[string + 1], WIDTH):
            id, start, end = get(records, read), get(records, read + 1), get(records, read + 2)
            if id >= 0:
                start, end, cursor = start - cursor, end - cursor, end
            at = _write(out, at, id, start, end, get(records, read + 3))
        if cursor != characters[string]:
            at = _write(out, at, SKIP, 0, characters[string] - cursor, 0)
        out_bounds[string + 1] = at


@kernel
def unpack_records(
    records: Ids,
    bounds: Positions,
    usual_spaces: Ids,
    out_bounds: Positions,
    ids: Ids,
    offsets: Ids,
    words: Ids,
    spaces: Ids,
) -> None:
    """Turn relative records into columns. `words` and `spaces` are skipped if they are empty."""
    token = out_bounds[0] = 0
    for string in range(len(bounds) - 1):
        cursor, word = 0, -1
        for read in range(bounds[string], bounds[string + 1], WIDTH):
            id, start, end = get(records, read), get(records, read + 1), get(records, read + 2)
            if id == SPACES:
                spaces[token - 1, 0], spaces[token - 1, 1] = start, end
                continue
            word += get(records, read + 3)
            put(ids, token, id)
            put(offsets, 2 * token, cursor + start)
            put(offsets, 2 * token + 1, cursor + end)
            if len(words):
                put(words, token, word)
            if len(spaces) and id >= 0:
                spaces[token, 0], spaces[token, 1] = usual_spaces[id, 0], usual_spaces[id, 1]
            cursor += end
            token += id >= 0
        out_bounds[string + 1] = token


@kernel
def count_characters(data: Bytes, starts: Positions, ends: Positions, out: Positions) -> None:
    for piece in range(len(starts)):
        out[piece] = _length(data, starts[piece], ends[piece])


@kernel
def count_outer_spaces(
    data: Bytes, starts: Positions, ends: Positions, is_space: Flags, out: Ids
) -> None:
    """How many characters at the start of each piece, and at its end, are spaces."""
    for piece in range(len(starts)):
        start, end = starts[piece], ends[piece]
        out[piece, 0] = _length(data, start, run_end(is_space, data, start, end))
        out[piece, 1] = _length(data, run_start(is_space, data, start, end), end)


@inlined
def _length(data: Bytes, start: int, end: int) -> int:
    """The number of characters in a range."""
    count = 0
    for position in range(start, end):
        count += starts_character(byte_at(data, position))
    return count
