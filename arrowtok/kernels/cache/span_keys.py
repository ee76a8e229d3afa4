"""The keys of the span table: two machine words (64 bits each) for each span.

A short span is its own key: 15 bytes, and one for its length and tag (its place in the row). A
long one has a hash in the first word, so equal keys still need `same_bytes`. The second word is
never zero, which marks an empty slot. Texts are padded, so words can be read past a span's end.
"""

import numpy as np

from arrowtok.kernels.runtime.hashing import GOLDEN
from arrowtok.kernels.runtime.intrinsics import get, load_word, shift_right
from arrowtok.kernels.runtime.jit import inlined
from arrowtok.kernels.runtime.types import Bytes

SHORT = 15

_LONG = 1 << 62
_LENGTH = (1 << 32) - 1
_SECOND_MULTIPLIER = 0x2545F4914F6CDD1D
_FORMATS = np.arange(64)
_BYTE_MASKS = np.array([(1 << 8 * count) - 1 for count in range(8)] + [-1])
# Four entries for each `key_format`: the masks of a key's two words, its top byte, and padding.
# Length 0 gives a key that no slot has, so long spans miss without a branch.
_KEY_PARTS = np.column_stack(
    [
        _BYTE_MASKS[np.minimum(_FORMATS & SHORT, 8)],
        _BYTE_MASKS[np.maximum((_FORMATS & SHORT) - 8, 0)],
        np.where(_FORMATS & SHORT, _FORMATS << 56, 1),
        _FORMATS,
    ]
).ravel()


@inlined
def key_format(length: int, tag: int) -> int:
    """A span's tag and length in one byte. A long span's length is given as 0."""
    return (length if length <= SHORT else 0) | tag << 4


@inlined
def short_key(text: Bytes, start: int, format: int) -> tuple[int, int]:
    first = load_word(text, start) & get(_KEY_PARTS, 4 * format)
    second = load_word(text, start + 8) & get(_KEY_PARTS, 4 * format + 1)
    return first, second | get(_KEY_PARTS, 4 * format + 2)


@inlined
def span_key(text: Bytes, start: int, length: int, tag: int) -> tuple[int, int]:
    if length <= SHORT:
        return short_key(text, start, key_format(length, tag))
    digest = load_word(text, start + length - 8)
    for position in range(start, start + length - 8, 8):
        digest = _mix(digest, load_word(text, position))
    return digest, _LONG | tag << 60 | length


@inlined
def long_length(second: int) -> int:
    """The length of a long span, from the second word of its key; 0 for a short span."""
    return second & _LENGTH if second & _LONG else 0


@inlined
def key_hash(first: int, second: int) -> int:
    """A key's hash. Only its high bits are well mixed."""
    return first * GOLDEN ^ second * _SECOND_MULTIPLIER


@inlined
def _mix(first: int, second: int) -> int:
    product = key_hash(first, second)
    return product ^ shift_right(product, 32)  # type: ignore[no-any-return]


@inlined
def same_bytes(text: Bytes, start: int, other: Bytes, other_start: int, length: int) -> bool:
    """Whether two long spans are equal. A `length` of 0, as short spans have, gives True."""
    difference = 0
    for offset in range(0, length, 8):
        within = min(offset, length - 8)
        difference |= load_word(text, start + within) ^ load_word(other, other_start + within)
    return difference == 0
