"""What SentencePiece does before and after it segments: first symbols, and unknown tokens."""

from arrowtok.kernels.runtime.jit import inlined, kernel
from arrowtok.kernels.runtime.types import Bytes, Ids, Positions
from arrowtok.kernels.text.utf8 import byte_at, character_end
from arrowtok.kernels.vocabulary.token_buffer import TokenBuffer, put_token
from arrowtok.kernels.vocabulary.trie import longest_match, look_up

# The bytes of the word marker U+2581, which stands for a space.
MARKER_SIZE = 3


@inlined
def is_marker(data: Bytes, position: int) -> bool:
    """Whether U+2581 starts at `position`."""
    return (
        byte_at(data, position) == 0xE2
        and byte_at(data, position + 1) == 0x96
        and byte_at(data, position + 2) == 0x81
    )


@inlined
def next_marker(data: Bytes, position: int, end: int) -> int:
    while position < end and not is_marker(data, position):
        position += 1
    return position


@kernel
def split_symbols(
    data: Bytes,
    starts: Positions,
    ends: Positions,
    trie: Positions,
    user_defined: Positions,
    by_word: bool,
    unknown: int,
    buffer: TokenBuffer,
) -> None:
    """Write a token for each word, or else for each `user_defined` match and other character."""
    written = 0
    for piece in range(len(starts)):
        position, end = starts[piece], ends[piece]
        while position < end:
            if by_word:
                id, after = -1, next_marker(data, position + 1, end)
            else:
                id, after = longest_match(user_defined, user_defined[0], data, position, end)
                if id < 0:
                    after = character_end(data, position)
            if id < 0:
                id = look_up(trie, data, position, after)
            written = put_token(buffer, written, unknown if id < 0 else id, position, after)
            position = after
        buffer.bounds[piece + 1] = written


@kernel
def settle_unknowns(
    data: Bytes, tokens: TokenBuffer, unknown: int, byte_ids: Ids, buffer: TokenBuffer
) -> None:
    """Copy `tokens`, which must have ranges, and resolve the unknown ones.

    Each becomes its bytes' `byte_ids`. If that is empty, each run of them is fused into one.
    """
    written = 0
    for piece in range(1, len(tokens.bounds)):
        in_run = False
        for index in range(tokens.bounds[piece - 1], tokens.bounds[piece]):
            id, start, end = tokens.ids[index], tokens.ranges[index, 0], tokens.ranges[index, 1]
            if id == unknown and len(byte_ids):
                for position in range(start, end):
                    byte_id = byte_ids[data[position]]
                    written = put_token(buffer, written, byte_id, position, position + 1)
            elif id != unknown or not in_run:
                written = put_token(buffer, written, id, start, end)
            elif len(buffer.ranges):
                buffer.ranges[written - 1, 1] = end
            in_run = id == unknown
        buffer.bounds[piece] = written
