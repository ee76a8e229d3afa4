"""A charsmap applied as tokenizers applies it: to short graphemes, or else to characters."""

from arrowtok.kernels.runtime.intrinsics import get
from arrowtok.kernels.runtime.jit import inlined, kernel, subroutine
from arrowtok.kernels.runtime.types import Bytes, Flags, Ids, Positions, TextRanges
from arrowtok.kernels.sentencepiece.charsmap import NOT_FOUND, find_key, replacement_end
from arrowtok.kernels.text.graphemes import CARRIAGE_RETURN, grapheme_end
from arrowtok.kernels.text.output import NewText, insert, keep, set_source
from arrowtok.kernels.text.utf8 import byte_at, read_character

LONGEST_WHOLE_GRAPHEME = 5  # bytes


@subroutine
def _write_replacement(
    data: Bytes, start: int, end: int, pool: Bytes, found: int, out: NewText, written: int
) -> tuple[int, int]:
    """Write the replacement at `pool[found]`. Each new character comes from the next old one.

    Returns `written`, and where the last character starts if no old one was left for it, or else
    -1.
    """
    last, unpaired = replacement_end(pool, found), -1
    while found < last:
        after = read_character(pool, found)[1]
        source = min(start, end - 1)
        if start < end:
            start = read_character(data, start)[1]
        else:
            unpaired = written
        written = insert(pool, found, after, source, out, written)
        found = after
    return written, unpaired


@inlined
def _next_key(
    data: Bytes, start: int, end: int, grapheme: int, units: Positions, traits: Ids
) -> tuple[int, int, int]:
    """Look up a short grapheme, or else a character: its end, replacement, and grapheme's end."""
    code, after = read_character(data, start)
    if start == grapheme:
        is_alone = after == end or (code | byte_at(data, after) < 0x80 and code != CARRIAGE_RETURN)
        grapheme = after if is_alone else grapheme_end(data, start, end, traits)
        if after < grapheme <= start + LONGEST_WHOLE_GRAPHEME:
            found = find_key(units, data, start, grapheme, False)[1]
            return after if found == NOT_FOUND else grapheme, found, grapheme
    return after, find_key(units, data, start, after, False)[1], grapheme


@inlined
def _skip_inert(data: Bytes, start: int, end: int, inert: Flags) -> int:
    """Skip a run of `inert` characters, except the last if a non-ASCII one may attach to it."""
    last = position = start
    while position < end:
        code, after = read_character(data, position)
        if code >= len(inert) or not get(inert, code):
            return position if code < 0x80 else last
        last, position = position, after
    return end


@inlined
def _anchor_start(data: Bytes, start: int, sources: Positions, first: int, last: int) -> None:
    """Make the first character that is not deleted come from the start of the piece.

    `Metaspace` looks for it there. A space is left alone: it needs no such help, and so text can
    still be cut before one.
    """
    old = sources[first]
    if old > start and data[old] != ord(" "):
        after = read_character(data, old)[1]
        while first < last and sources[first] < after:
            sources[first] = start
            first += 1


@kernel
def apply_charsmap(
    text: TextRanges, units: Positions, pool: Bytes, traits: Ids, inert: Flags, out: NewText
) -> int:
    """Rewrite text by the charsmap `units` and `pool`. `traits` are those of graphemes.py.

    `inert` says of the first code points whether each has no replacement, and starts a grapheme
    after any other that is inert.
    """
    data, written = text.data, 0
    for piece in range(len(text.starts)):
        position = copied = grapheme = text.starts[piece]
        end, unpaired = text.ends[piece], -1
        while position < end:
            if position == grapheme:
                position = grapheme = _skip_inert(data, position, end, inert)
                if position == end:
                    break
            after, found, grapheme = _next_key(data, position, end, grapheme, units, traits)
            if found != NOT_FOUND:
                if unpaired >= 0 and copied == position and not pool[found]:
                    # tokenizers pairs the tail of an expansion with a deletion that follows it.
                    set_source(out, unpaired, written, position)
                written = keep(data, copied, position, out, written)
                written, unpaired = _write_replacement(
                    data, position, after, pool, found, out, written
                )
                copied = after
            position = after
        written = out.bounds[piece + 1] = keep(data, copied, end, out, written)
        if out.bounds[piece] < written <= len(out.sources):
            _anchor_start(data, text.starts[piece], out.sources, out.bounds[piece], written)
    return written


@kernel
def find_key_starts(
    data: Bytes, starts: Positions, ends: Positions, units: Positions, whole: Flags, begun: Flags
) -> None:
    """Whether each piece has a replacement, and whether it has none but starts a longer key."""
    for piece in range(len(starts)):
        reached, found = find_key(units, data, starts[piece], ends[piece], False)
        whole[piece] = found != NOT_FOUND
        begun[piece] = found == NOT_FOUND and reached == ends[piece]
