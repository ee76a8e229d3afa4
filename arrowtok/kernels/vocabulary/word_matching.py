"""The WordLevel and WordPiece models: a word as one token, or as a run of longest matches.

Both kernels return the first piece that is unknown while `unknown` is -1, or else -1.
"""

from arrowtok.kernels.runtime.jit import inlined, kernel
from arrowtok.kernels.runtime.prefetching import warm
from arrowtok.kernels.runtime.types import Bytes, Positions
from arrowtok.kernels.text.utf8 import byte_at, starts_character
from arrowtok.kernels.vocabulary.token_buffer import TokenBuffer, put_token
from arrowtok.kernels.vocabulary.trie import descend, longest_match, look_up


@kernel
def match_whole(
    data: Bytes,
    starts: Positions,
    ends: Positions,
    trie: Positions,
    unknown: int,
    buffer: TokenBuffer,
) -> int:
    """WordLevel: look each piece up as one token."""
    written = 0
    for piece in range(len(starts)):
        start, end = starts[piece], ends[piece]
        if start < end:
            id = look_up(trie, data, start, end)
            if id < 0 and unknown < 0:
                return piece
            written = put_token(buffer, written, unknown if id < 0 else id, start, end)
        buffer.bounds[piece + 1] = written
    return -1


@kernel
def match_greedily(
    data: Bytes,
    starts: Positions,
    ends: Positions,
    trie: Positions,
    prefix: Bytes,
    max_characters: int,
    unknown: int,
    buffer: TokenBuffer,
) -> int:
    """WordPiece: split each piece by longest match, with `prefix` on all matches but the first.

    A word that cannot be matched in full, or has over `max_characters`, is one unknown token.
    """
    warm(trie, len(buffer.ids))
    after_prefix = descend(trie, trie[0], prefix, 0, len(prefix))
    written = 0
    for piece in range(len(starts)):
        position, end, node = starts[piece], ends[piece], trie[0]
        if not _is_longer(data, position, end, max_characters):
            while position < end:
                id, match_end = longest_match(trie, node, data, position, end)
                if id < 0:
                    break
                written = put_token(buffer, written, id, position, match_end)
                position, node = match_end, after_prefix
        if position < end:
            if unknown < 0:
                return piece
            written = put_token(buffer, buffer.bounds[piece], unknown, starts[piece], end)
        buffer.bounds[piece + 1] = written
    return -1


@inlined
def _is_longer(data: Bytes, start: int, end: int, characters: int) -> bool:
    if end - start <= characters:
        return False
    for position in range(start, end):
        characters -= starts_character(byte_at(data, position))
        if characters < 0:
            return True
    return False
