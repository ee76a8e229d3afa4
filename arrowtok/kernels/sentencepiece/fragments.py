"""Splitting SentencePiece's pieces again, and looking the fragments up."""

from arrowtok.kernels.runtime.jit import inlined, kernel
from arrowtok.kernels.runtime.types import Bytes, Positions
from arrowtok.kernels.sentencepiece.symbols import MARKER_SIZE, is_marker
from arrowtok.kernels.text.utf8 import read_character
from arrowtok.kernels.vocabulary.token_buffer import TokenBuffer, put_token
from arrowtok.kernels.vocabulary.trie import look_up

# Classes of characters, besides 0. A ISOLATED is a fragment by itself; other classes form runs.
DIGIT, ISOLATED = 1, 2


@kernel
def split_fragments(
    data: Bytes,
    bounds: Positions,
    ranges: Positions,
    classes: Bytes,
    trie: Positions,
    unknown: int,
    buffer: TokenBuffer,
) -> None:
    """Split each token's range where the class of character changes, and look up each fragment.

    A fragment's range leaves out a leading word marker, and a bare marker is dropped.
    """
    written = 0
    for piece in range(1, len(bounds)):
        for token in range(bounds[piece - 1], bounds[piece]):
            start, end = ranges[token, 0], ranges[token, 1]
            while start < end:
                after = _fragment_end(data, start, end, classes)
                shown = start + MARKER_SIZE if is_marker(data, start) else start
                if shown < after:
                    id = look_up(trie, data, start, after)
                    written = put_token(buffer, written, unknown if id < 0 else id, shown, after)
                start = after
        buffer.bounds[piece] = written


@inlined
def _fragment_end(data: Bytes, start: int, end: int, classes: Bytes) -> int:
    code, position = read_character(data, start)
    own = classes[code]
    while own != ISOLATED and position < end:
        code, after = read_character(data, position)
        if classes[code] != own:
            break
        position = after
    return position
