"""SentencePiece's normalization: rules by longest match, and its treatment of spaces."""

from typing import NamedTuple

from arrowtok.kernels.runtime.jit import inlined, kernel
from arrowtok.kernels.runtime.types import Bytes, Flags, Ids, Positions
from arrowtok.kernels.sentencepiece.charsmap import NOT_FOUND, find_key, replacement_end
from arrowtok.kernels.text.utf8 import SPACE, byte_at, character_end, starts_character
from arrowtok.kernels.vocabulary.trie import longest_match

_FULL = -1


class Rules(NamedTuple):
    """A SentencePiece normalizer's tables and options."""

    # A charsmap, and a trie of the strings that it must leave alone.
    units: Positions
    pool: Bytes
    user_defined: Positions
    # The bytes, a space never among them, that stay as they are if ASCII follows.
    plain: Flags
    # What a space is written as.
    space: Bytes
    # Whether to remove extra spaces, and to add one before, or after, the text.
    squeeze: bool
    prefix: bool
    suffix: bool


class TextBuffers(NamedTuple):
    data: Bytes
    # As `Pieces.origins`. Empty if offsets are not wanted.
    origins: Ids


@kernel
def normalize_pieces(
    old: TextBuffers,
    starts: Positions,
    ends: Positions,
    continues: Flags,
    rules: Rules,
    tiled: bool,
    new: TextBuffers,
    bounds: Positions,
) -> bool:
    """Normalize the pieces from `old` into `new`, end to end, and return whether they fit.

    A byte's origin is the text that its rule matched. If `tiled`, it instead lasts until the next
    byte's starts, so that origins neither overlap nor leave gaps.
    """
    bounds[0] = written = 0
    for piece in range(len(starts)):
        start, end = starts[piece], ends[piece]
        if rules.squeeze and not continues[piece]:
            start = _skip_spaces(old.data, start, end, rules)
        if start < end:
            written = _normalize_piece(
                old, start, end, continues[piece], rules, tiled, new, written
            )
            if written == _FULL:
                return False
        bounds[piece + 1] = written
    return True


@inlined
def _normalize_piece(
    old: TextBuffers,
    start: int,
    end: int,
    continues: bool,
    rules: Rules,
    tiled: bool,
    new: TextBuffers,
    first: int,
) -> int:
    tracks, written = len(old.origins) > 0, first
    if not _fits(new, written, end - start, rules):
        return _FULL
    if rules.prefix and not continues:
        written = _put_space(rules, new, written)
        if tracks:
            _set_origins(new, first, written, old.origins[start, 0], old.origins[start, 0])
    written = _rewrite(old, start, end, rules.squeeze and not continues, rules, new, written)
    if written == _FULL:
        return _FULL
    stop = old.origins[end - 1, 1] if tracks else 0
    while rules.squeeze and _ends_in_space(rules, new, first, written):
        written -= len(rules.space)
        stop = new.origins[written, 0] if tracks else 0
    if rules.suffix:
        written = _put_space(rules, new, written)
        if tracks:
            _set_origins(new, written - len(rules.space), written, stop, stop)
    if tracks and tiled:
        for position in range(written - 1, first - 1, -1):
            new.origins[position, 1], stop = stop, new.origins[position, 0]
    return written


@inlined
def _rewrite(
    old: TextBuffers,
    position: int,
    end: int,
    after_space: bool,
    rules: Rules,
    new: TextBuffers,
    written: int,
) -> int:
    """Apply the rules to one piece. Returns the new `written`, or `_FULL`.

    `new` always has space left for a plain copy of the rest, and two spaces, so copying needs no
    check.
    """
    data, out, tracks = old.data, new.data, len(old.origins) > 0
    while position < end:
        if not tracks:
            run_start = position
            while position + 1 < end and rules.plain[data[position]] and data[position + 1] < 0x80:
                out[written] = data[position]
                written, position = written + 1, position + 1
            after_space &= position == run_start
        after, is_replaced, left, right = _match(data, position, end, rules)
        text, first = rules.pool if is_replaced else data, written
        if not _fits(new, written, (right - left) * len(rules.space) + end - after, rules):
            return _FULL
        while after_space and left < right and text[left] == SPACE:
            left += 1
        for index in range(left, right):
            if text[index] == SPACE:
                written = _put_space(rules, new, written)
            else:
                out[written] = text[index]
                written += 1
        if left < right:
            after_space = rules.squeeze and text[right - 1] == SPACE
        if tracks:
            _set_origins(new, first, written, old.origins[position, 0], old.origins[after - 1, 1])
        position = after
    return written


@inlined
def _match(data: Bytes, position: int, end: int, rules: Rules) -> tuple[int, bool, int, int]:
    """Match a rule: its end, whether the result is in the pool (or the text), and its range."""
    id, after = longest_match(rules.user_defined, rules.user_defined[0], data, position, end)
    if id >= 0:
        return after, False, position, after
    after, found = find_key(rules.units, data, position, end, True)
    if found != NOT_FOUND and (after == end or starts_character(byte_at(data, after))):
        return after, True, found, replacement_end(rules.pool, found)
    after = character_end(data, position)
    return after, False, position, after


@inlined
def _skip_spaces(data: Bytes, position: int, end: int, rules: Rules) -> int:
    while position < end:
        after, is_replaced, left, right = _match(data, position, end, rules)
        if right - left != 1 or (rules.pool[left] if is_replaced else data[left]) != SPACE:
            break
        position = after
    return position


@inlined
def _fits(new: TextBuffers, written: int, count: int, rules: Rules) -> bool:
    return written + count + 2 * len(rules.space) <= len(new.data)


@inlined
def _put_space(rules: Rules, new: TextBuffers, written: int) -> int:
    for index in range(len(rules.space)):
        new.data[written + index] = rules.space[index]
    return written + len(rules.space)


@inlined
def _ends_in_space(rules: Rules, new: TextBuffers, first: int, written: int) -> bool:
    start = written - len(rules.space)
    if start < first:
        return False
    while start < written and new.data[start] == rules.space[start - written]:
        start += 1
    return start == written


@inlined
def _set_origins(new: TextBuffers, first: int, last: int, start: int, end: int) -> None:
    for position in range(first, last):
        new.origins[position, 0], new.origins[position, 1] = start, end
