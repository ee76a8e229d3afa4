"""Spans that the table lacks: numbering the distinct ones, and splicing their values in."""

from arrowtok.kernels.intrinsics import copy, count_ones, prefetch, shift_right
from arrowtok.kernels.jit import kernel
from arrowtok.kernels.span_keys import key_hash, long_length, same_bytes
from arrowtok.kernels.span_table import COUNT, FIRST, SECOND, SOURCE
from arrowtok.kernels.types import Bytes, Ids, Positions
from arrowtok.kernels.vectors import get


@kernel
def number_new_spans(
    text: Bytes,
    edges: Ids,
    tags: Bytes,
    skipped: Ids,
    pending: Positions,
    seen: Ids,
    keys: Positions,
    new: Positions,
    new_tags: Bytes,
) -> int:
    """Set the source of each span that was not found to its number among the distinct ones.

    Fills in their `keys`, tags, and `new` as three rows: start, end, and how often each occurs.
    `seen` is a zeroed hash table with room to spare. Returns how many there are.
    """
    count, shift = 0, 64 - count_ones(len(seen) - 1)
    for index in range(len(skipped)):
        if pending[index, COUNT] >= 0:
            continue
        span, first, second = get(skipped, index), pending[index, FIRST], pending[index, SECOND]
        start, slot = get(edges, span), shift_right(key_hash(first, second), shift)
        while seen[slot]:
            number = get(seen, slot) - 1
            same_key = keys[number, FIRST] == first and keys[number, SECOND] == second
            if same_key and same_bytes(text, start, text, new[0, number], long_length(second)):
                break
            slot = (slot + 1) & (len(seen) - 1)
        else:
            number, count = count, count + 1
            seen[slot] = count
            keys[number, FIRST], keys[number, SECOND], new_tags[number] = first, second, tags[span]
            new[0, number], new[1, number], new[2, number] = start, get(edges, span + 1), 0
        new[2, number] += 1
        pending[index, SOURCE] = number
    return count


@kernel
def splice(
    gathered: Ids,
    places: Ids,
    skipped: Ids,
    pending: Positions,
    arena_values: Ids,
    new_values: Ids,
    new_bounds: Positions,
    firsts: Positions,
    out: Ids,
    bounds: Positions,
) -> None:
    """Put the skipped spans' values between the gathered ones, and find each string's bounds."""
    read, added, string = 0, 0, 0
    for index in range(len(skipped) + 1):
        span = get(skipped, index) if index < len(skipped) else len(places) - 1
        while string < len(firsts) and firsts[string] <= span:
            bounds[string] = get(places, firsts[string]) + added
            string += 1
        place = get(places, span)
        copy(out, read + added, gathered, read, place - read)
        read = place
        if index == len(skipped):
            break
        prefetch(arena_values, pending[min(index + 16, len(skipped) - 1), SOURCE])
        source, count = pending[index, SOURCE], pending[index, COUNT]
        if count >= 0:
            copy(out, place + added, arena_values, source, count)
        else:
            count = new_bounds[source + 1] - new_bounds[source]
            copy(out, place + added, new_values, new_bounds[source], count)
        added += count
