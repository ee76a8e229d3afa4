"""A perfect hash table from two symbols to their merge: one cache line a look-up, and no branch.

Pairs are hashed into small buckets. Each bucket has a multiplier, found by trial, that sends its
pairs to slots which no other pair has.
"""

from typing import NamedTuple

from arrowtok.kernels.runtime.hashing import GOLDEN, scale_hash, scramble, wrapping_product
from arrowtok.kernels.runtime.intrinsics import choose, get
from arrowtok.kernels.runtime.jit import inlined, kernel
from arrowtok.kernels.runtime.types import Flags, Ids, Positions

# The rank of two symbols that do not merge, which comes after every real one.
NO_RANK = (1 << 28) - 1


class PairTable(NamedTuple):
    multipliers: Ids
    # Two numbers for each slot: a pair's hash, which no other pair has, and `rank << 32 | merged`.
    slots: Positions


@inlined
def find_merge(table: PairTable, left: int, right: int) -> tuple[int, int]:
    """The rank of two symbols' merge, or `NO_RANK`, and the symbol that it makes."""
    hashed = hash_pair(left, right)
    return read_merge(table, hashed, slot_of(table, hashed))


@inlined
def slot_of(table: PairTable, hashed: int) -> int:
    return _slot(table, hashed, get(table.multipliers, scale_hash(hashed, len(table.multipliers))))


@inlined
def read_merge(table: PairTable, hashed: int, slot: int) -> tuple[int, int]:
    """The second half of `find_merge`: `(rank, merged)` from a slot, if it holds this pair."""
    entry = choose(get(table.slots, 2 * slot) == hashed, get(table.slots, 2 * slot + 1), -1)
    return entry >> 32 & NO_RANK, entry & 0x7FFFFFFF


@kernel
def build_pair_table(
    merges: Ids, ranks: Ids, table: PairTable, buckets: Positions, chains: Positions, taken: Flags
) -> None:
    """Fill a table whose slots are all -1 from `merges`, whose rows are left, right and merged.

    Of equal pairs the last counts. Scratch: `buckets` is two zeroed rows with an entry for each
    bucket, `chains` two rows with one for each merge, and `taken` a cleared flag for each slot.
    """
    heads, sizes, hashes, links = buckets[0], buckets[1], chains[0], chains[1]
    largest = 0
    for merge in range(len(ranks) - 1, -1, -1):
        hashed = hashes[merge] = hash_pair(merges[0, merge], merges[1, merge])
        bucket = scale_hash(hashed, len(heads))
        other = first = heads[bucket] if sizes[bucket] else -1
        while other >= 0 and hashes[other] != hashed:
            other = links[other]
        if other < 0:
            links[merge], heads[bucket] = first, merge
            sizes[bucket] += 1
            largest = max(largest, sizes[bucket])
    for size in range(largest, 0, -1):  # Large buckets go first, while most slots are free.
        for bucket in range(len(heads)):
            if sizes[bucket] != size:
                continue
            merge, attempt = heads[bucket], 0
            while not _claim(table, hashes, links, merge, scramble(attempt) >> 32, taken):
                attempt += 1
            table.multipliers[bucket] = scramble(attempt) >> 32
            while merge >= 0:
                slot = _slot(table, hashes[merge], table.multipliers[bucket])
                table.slots[2 * slot] = hashes[merge]
                table.slots[2 * slot + 1] = ranks[merge] << 32 | merges[2, merge]
                merge = links[merge]


@inlined
def _claim(
    table: PairTable, hashes: Positions, links: Positions, first: int, multiplier: int, taken: Flags
) -> bool:
    """Try a multiplier: take a slot for each of a bucket's pairs, or none if any collides."""
    merge = first
    while merge >= 0 and not taken[_slot(table, hashes[merge], multiplier)]:
        taken[_slot(table, hashes[merge], multiplier)] = True
        merge = links[merge]
    while merge >= 0 and first != merge:
        taken[_slot(table, hashes[first], multiplier)] = False
        first = links[first]
    return merge < 0


@inlined
def hash_pair(left: int, right: int) -> int:
    # Odd, so that every multiplier moves it somewhere else.
    return wrapping_product(left << 32 ^ right << 1 ^ 1, GOLDEN)


@inlined
def _slot(table: PairTable, hashed: int, multiplier: int) -> int:
    return scale_hash(wrapping_product(hashed, multiplier), len(table.slots) >> 1)
