"""Unicode's four normal forms, with the offsets that tokenizers gives them.

Text that passes the standard's quick check is copied. The rest is decomposed, sorted and composed
one segment at a time: a base and all that may attach to it.
"""

from arrowtok.kernels.runtime.jit import inlined, kernel, subroutine
from arrowtok.kernels.runtime.types import Bytes, Ids, Positions, TextRanges
from arrowtok.kernels.text.character_map import replacement_range
from arrowtok.kernels.text.output import NewText, insert_character, keep
from arrowtok.kernels.text.utf8 import byte_at, eight_are_ascii, read_character

# `traits[code point]` holds its combining class and these flags.
CLASS_MASK = 0xFF
SUSPECT = 0x100  # It fails the quick check.
ATTACHED = 0x200  # It does not start a segment.
SECOND = 0x400  # It may compose with an earlier character.

CODE_BITS = 21
_CODE_MASK = (1 << CODE_BITS) - 1
# An item packs a code point and, above it, a weight: how many old characters it stands for.
_WEIGHT = 1 << CODE_BITS
# While marks are sorted, their class and index are packed above the weight, then 0 or 1.
_PLACE_SHIFT, _CLASS_SHIFT = CODE_BITS + 1, 55


@kernel
def is_normal(text: TextRanges, traits: Ids) -> bool:
    """Whether every piece passes the quick check."""
    data, starts, ends = text
    for piece in range(len(starts)):
        start, end = starts[piece], ends[piece]
        # Most are short words among ASCII, and need no loop.
        is_ascii = eight_are_ascii(data, start, len(data))
        is_ascii &= eight_are_ascii(data, start + 8, len(data))
        if not (is_ascii & (end - start <= 16)) and _skip_normal(data, start, end, traits) < end:
            return False
    return True


@subroutine
def _skip_normal(data: Bytes, position: int, end: int, traits: Ids) -> int:
    """Where the first segment that fails the quick check starts, or `end`."""
    segment, last_class = position, 0
    while position < end:
        if eight_are_ascii(data, position, end):
            segment, position, last_class = position + 7, position + 8, 0
        elif byte_at(data, position) < 0x80:
            segment, position, last_class = position, position + 1, 0
        else:
            code, after = read_character(data, position)
            trait = traits[code]
            if not trait & ATTACHED:
                segment = position
            if trait & SUSPECT or 0 < trait & CLASS_MASK < last_class:
                return segment
            position, last_class = after, trait & CLASS_MASK
    return end


@subroutine
def _decompose(
    data: Bytes, start: int, end: int, traits: Ids, entries: Ids, parts: Bytes, items: Positions
) -> tuple[int, int]:
    """Decompose one segment into `items`. Returns its end, and a count that may not have fitted."""
    position, count = start, 0
    while position < end:
        code, after = read_character(data, position)
        if position > start and not traits[code] & ATTACHED:
            break
        part, last = replacement_range(entries[code])
        if part < last:
            code, part = read_character(parts, part)
        item = code | _WEIGHT
        while True:
            if count < len(items):
                items[count] = item
            count += 1
            if part == last:
                break
            item, part = read_character(parts, part)
        position = after
    return position, count


@inlined
def _class_of(item: int, traits: Ids) -> int:
    return traits[item & _CODE_MASK] & CLASS_MASK  # type: ignore[no-any-return]


@inlined
def _sink(items: Positions, base: int, node: int, size: int) -> None:
    """Sift down in the max-heap `items[base:base + size]`."""
    while 2 * node + 1 < size:
        child = 2 * node + 1
        if child + 1 < size and items[base + child] < items[base + child + 1]:
            child += 1
        if items[base + node] > items[base + child]:
            return
        items[base + node], items[base + child] = items[base + child], items[base + node]
        node = child


@subroutine
def _sort_marks(items: Positions, start: int, end: int, traits: Ids) -> None:
    """Sort marks stably by combining class. A heapsort, since a run can be of any length."""
    size = end - start
    for place in range(size):
        item = items[start + place]
        items[start + place] = (
            _class_of(item, traits) << _CLASS_SHIFT | place << _PLACE_SHIFT | item
        )
    for node in range(size // 2 - 1, -1, -1):
        _sink(items, start, node, size)
    for last in range(size - 1, -1, -1):
        items[start], items[start + last] = items[start + last], items[start]
        _sink(items, start, 0, last)
        items[start + last] &= (1 << _PLACE_SHIFT) - 1


@inlined
def _reorder(items: Positions, count: int, traits: Ids) -> None:
    """Canonical ordering: sort each run of combining marks."""
    run = 0
    for index in range(count + 1):
        if index == count or _class_of(items[index], traits) == 0:
            if index - run > 1:
                _sort_marks(items, run, index, traits)
            run = index + 1


@inlined
def _composite(first: int, second: int, pairs: Positions) -> int:
    """What two code points compose to, or 0. `pairs` holds the three packed, and is sorted."""
    key = first << CODE_BITS | second
    low, high = 0, len(pairs) - 1
    while low < high:
        middle = (low + high) >> 1
        if pairs[middle] >> CODE_BITS < key:
            low = middle + 1
        else:
            high = middle
    return pairs[low] & _CODE_MASK if pairs[low] >> CODE_BITS == key else 0


@subroutine
def _compose(items: Positions, count: int, traits: Ids, pairs: Positions) -> int:
    """Canonical composition, in place. Returns the number of items left."""
    kept, base, last_class = 0, -1, 0
    for index in range(count):
        item = items[index]
        code, own_class = item & _CODE_MASK, _class_of(item, traits)
        if base >= 0 and traits[code] & SECOND and (base == kept - 1 or last_class < own_class):
            composite = _composite(items[base] & _CODE_MASK, code, pairs)
            if composite:
                items[base] = (items[base] & ~_CODE_MASK) + (item & ~_CODE_MASK) + composite
                continue
        if own_class == 0:
            base = kept
        items[kept] = item
        kept, last_class = kept + 1, own_class
    return kept


@kernel
def normalize_form(
    text: TextRanges,
    traits: Ids,
    entries: Ids,
    parts: Bytes,
    pairs: Positions,
    items: Positions,
    out: NewText,
) -> int:
    """Rewrite text to the normal form that the tables describe.

    `entries` and `parts` map characters to their decompositions, as in character_map.py. `items` is
    scratch, as long as `out.data`.
    """
    data, written = text.data, 0
    for piece in range(len(text.starts)):
        position, end = text.starts[piece], text.ends[piece]
        while position < end:
            old = _skip_normal(data, position, end, traits)
            written = keep(data, position, old, out, written)
            position, count = _decompose(data, old, end, traits, entries, parts, items)
            if count > len(items):
                return written + count
            _reorder(items, count, traits)
            # Sources follow the order of the old characters, wherever the marks have moved.
            for index in range(_compose(items, count, traits, pairs)):
                weight = items[index] >> CODE_BITS
                source = old if weight else old - 1
                written = insert_character(items[index] & _CODE_MASK, source, out, written)
                for _ in range(weight):
                    old = read_character(data, old)[1]
        out.bounds[piece + 1] = written
    return written
