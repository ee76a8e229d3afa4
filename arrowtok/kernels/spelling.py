"""From ids to text, by way of a table with an entry for each token."""

from arrowtok.kernels.intrinsics import copy, load_word, store_word
from arrowtok.kernels.jit import kernel
from arrowtok.kernels.types import Bytes, Ids, Positions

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
    """The entry of each id that is kept. Returns the place of the first unknown id, or ALL_KNOWN.

    `entry_of` counts from 1, is negated for special tokens, and is 0 for an unknown id.
    """
    count = entry_bounds[0] = 0
    for row in range(len(bounds) - 1):
        for place in range(bounds[row], bounds[row + 1]):
            id = ids[place] + 0
            if not 0 <= id < len(entry_of) or entry_of[id] == 0:
                return place
            entries[count] = abs(entry_of[id] + 0) - 1
            count += entry_of[id] > 0 or not skip_special
        entry_bounds[row + 1] = count
    return ALL_KNOWN


@kernel
def measure_entries(
    entries: Ids, bounds: Positions, offsets: Positions, text_bounds: Positions
) -> None:
    """Where the text of each range of `entries` will be."""
    size = text_bounds[0] = 0
    for row in range(len(bounds) - 1):
        for entry in entries[bounds[row] : bounds[row + 1]]:
            size += offsets[entry + 1] - offsets[entry]
        text_bounds[row + 1] = size


@kernel
def spell_entries(entries: Ids, table: Bytes, offsets: Positions, out: Bytes) -> None:
    """Write `table[offsets[entry]:offsets[entry + 1]]` for each entry, end to end."""
    written = 0
    for entry in entries:
        start = offsets[entry]
        size = offsets[entry + 1] - start
        if size <= SLACK:
            store_word(out, written, load_word(table, start))
            store_word(out, written + 8, load_word(table, start + 8))
        else:
            copy(out, written, table, start, size)
        written += size
