"""From ids to text, by way of a table with an entry for each token."""

from arrowtok.kernels.runtime.intrinsics import copy, get, load_word, put, store_word
from arrowtok.kernels.runtime.jit import kernel
from arrowtok.kernels.runtime.types import Bytes, Ids, Positions

# Short entries are moved as two words, so the table and the output end in this many spare bytes.
SLACK = 16
ALL_KNOWN = -1


@kernel
def select_entries(
    ids: Ids,
    bounds: Positions,
    entry_of: Ids,
    skip_special: bool,
    entries: Ids,
    entry_bounds: Positions,
) -> int:
    """Turn rows of ids into rows of table entries, without special tokens if `skip_special`.

    `entry_of[id]` is the entry plus 1, negated for a special token, and 0 for an unknown id.
    Returns the position of the first unknown id, or `ALL_KNOWN`.
    """
    count = entry_bounds[0] = 0
    for row in range(len(bounds) - 1):
        for place in range(bounds[row], bounds[row + 1]):
            id = get(ids, place)
            entry = get(entry_of, id) if 0 <= id < len(entry_of) else 0
            if entry == 0:
                return place
            put(entries, count, abs(entry) - 1)
            count += (entry > 0) | (not skip_special)
        entry_bounds[row + 1] = count
    return ALL_KNOWN


@kernel
def measure_entries(
    entries: Ids, bounds: Positions, offsets: Positions, text_bounds: Positions
) -> None:
    """Fill `text_bounds` with where the text of each row of `entries` will start and end."""
    size = text_bounds[0] = 0
    for row in range(len(bounds) - 1):
        for place in range(bounds[row], bounds[row + 1]):
            size += get(offsets, get(entries, place) + 1) - get(offsets, get(entries, place))
        text_bounds[row + 1] = size


@kernel
def spell_entries(entries: Ids, table: Bytes, offsets: Positions, out: Bytes) -> None:
    """Write `table[offsets[entry]:offsets[entry + 1]]` for each entry, end to end."""
    written = 0
    for place in range(len(entries)):
        start = get(offsets, get(entries, place))
        size = get(offsets, get(entries, place) + 1) - start
        if size <= SLACK:
            store_word(out, written, load_word(table, start))
            store_word(out, written + 8, load_word(table, start + 8))
        else:
            copy(out, written, table, start, size)
        written += size
