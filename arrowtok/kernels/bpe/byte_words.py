"""Byte-level BPE straight from the bytes of words, with no respelling in the byte alphabet.

A word that is a token skips merging. The first pairs of the others come from a table of all pairs
of bytes. Words are read 16 bytes at a time, so the text must have that many after its last word.
"""

from typing import NamedTuple

from arrowtok.kernels.bpe.lockstep import MOST_RANKS, WORDS, LockstepScratch
from arrowtok.kernels.bpe.merging import close_gaps, merge_group
from arrowtok.kernels.bpe.pair_table import PairTable, find_merge
from arrowtok.kernels.cache.span_keys import SHORT, key_hash, short_key
from arrowtok.kernels.runtime.hashing import scale_hash
from arrowtok.kernels.runtime.intrinsics import choose, copy, get, load_word, prefetch, put
from arrowtok.kernels.runtime.jit import inlined, kernel
from arrowtok.kernels.runtime.prefetching import warm
from arrowtok.kernels.runtime.types import Bytes, Flags, Ids, Positions, TextRanges
from arrowtok.kernels.runtime.vectors import LANES
from arrowtok.kernels.vocabulary.token_buffer import TokenBuffer
from arrowtok.kernels.vocabulary.trie import look_up

PADDING = 16
# A slot of `ByteTables.words` is a token's first 8 bytes; and then 3 more, its length and its id.
_LONGEST_WORD = 11
_ID_SHIFT = 32
_KEY_MASK = (1 << 28) - 1
# Set in the slot of each token in `ByteTables.exceptions`.
_EXCEPTION = 1 << 28


class ByteTables(NamedTuple):
    """What a byte-level model needs besides its pair table."""

    # The id of each byte, or -1.
    symbols: Ids
    # At `left | right << 8`, for two bytes: `rank * LANES << 32 | merged`.
    first_pairs: Positions
    # Short tokens, by a hash. Of two that collide only one is here, and merging finds the other.
    words: Positions
    # A trie of the tokens that are taken whole, although merging would not make them.
    exceptions: Positions


@kernel
def encode_byte_words(
    text: TextRanges,
    tables: ByteTables,
    pairs: PairTable,
    joined: Bytes,
    scratch: LockstepScratch,
    links: Positions,
    tree: Positions,
    buffer: TokenBuffer,
) -> bool:
    """Write each word's tokens. False if one has a byte that the vocabulary lacks.

    `joined` is scratch for all the words and `PADDING`. The rest is as for `merge_symbols`.
    """
    warm(pairs.slots, len(buffer.ids))
    written = 0
    for first in range(0, len(text.starts), WORDS):
        bounds = buffer.bounds[first : first + WORDS + 1]
        _find_words(text, first, len(bounds) - 1, tables, scratch)
        _join_words(text, first, scratch.slots, joined, bounds)
        symbols = buffer.ids[written : written + bounds[-1] - bounds[0]]
        if not _spell(joined, tables, symbols, scratch):
            return False
        for word in range(len(bounds) - 1):
            place, id = get(bounds, word) - written, get(scratch.slots, word)
            put(symbols, place, choose(id >= 0, id, get(symbols, place)))
        merge_group(buffer, bounds, pairs, scratch, links, tree)
        written = close_gaps(buffer, bounds, scratch.priorities, written)
    return True


@inlined
def _word_key(data: Bytes, start: int, end: int) -> tuple[int, int]:
    """A word's key. All that are too long for a slot have one length, which no slot has."""
    length = end - start
    first, second = short_key(data, start, min(length, _LONGEST_WORD))
    return first, second & 0xFFFFFF | min(length, _LONGEST_WORD + 1) << 24


@inlined
def _slot_for(words: Positions, first: int, second: int) -> int:
    return 2 * scale_hash(key_hash(first, second), len(words) >> 1)


@inlined
def _find_words(
    text: TextRanges, first_word: int, count: int, tables: ByteTables, scratch: LockstepScratch
) -> None:
    """Write to `scratch.slots` the id of each of `count` words that is a token, or -1."""
    data, starts, ends = text
    for word in range(count):
        first, second = _word_key(
            data, get(starts, first_word + word), get(ends, first_word + word)
        )
        slot = _slot_for(tables.words, first, second)
        prefetch(tables.words, slot)
        put(scratch.slots, word, slot)
        put(scratch.hashes, word, first)
        put(scratch.changed, word, second)
    for word in range(count):
        slot = get(scratch.slots, word)
        upper = get(tables.words, slot + 1)
        difference = get(tables.words, slot) ^ get(scratch.hashes, word)
        difference |= upper & _KEY_MASK ^ get(scratch.changed, word)
        id = choose(difference == 0, upper >> _ID_SHIFT, -1)
        if upper & _EXCEPTION and id < 0:
            id = look_up(
                tables.exceptions, data, starts[first_word + word], ends[first_word + word]
            )
        put(scratch.slots, word, id)


@inlined
def _join_words(
    text: TextRanges, first_word: int, ids: Positions, joined: Bytes, bounds: Positions
) -> None:
    """Lay the words end to end, and fill `bounds` after its first. A token takes one place."""
    data, starts, ends = text
    size = 0
    for word in range(len(bounds) - 1):
        start = get(starts, first_word + word)
        length = choose(get(ids, word) >= 0, 1, get(ends, first_word + word) - start)
        copy(joined, size, data, start, PADDING)  # A fixed size needs no call.
        if length > SHORT:
            copy(joined, size, data, start, length)
        size += length
        put(bounds, word + 1, bounds[0] + size)


@inlined
def _spell(joined: Bytes, tables: ByteTables, symbols: Ids, scratch: LockstepScratch) -> bool:
    """Write each byte's symbol, and rank it with the next. False if one has no symbol."""
    signs = 0
    for place in range(len(symbols)):
        two = load_word(joined, place) & 0xFFFF
        symbol, entry = get(tables.symbols, two & 0xFF), get(tables.first_pairs, two)
        put(symbols, place, symbol)
        put(scratch.priorities, place, entry >> 32)
        put(scratch.merged, place, entry)
        signs |= symbol
    return signs >= 0


@kernel
def fill_byte_tables(
    tokens: TextRanges, ids: Ids, is_exception: Flags, pairs: PairTable, tables: ByteTables
) -> None:
    """Fill `first_pairs`, and the zeroed `words`. Of tokens that collide, the earliest stays."""
    for two in range(len(tables.first_pairs)):
        left, right = get(tables.symbols, two & 0xFF), get(tables.symbols, two >> 8)
        rank, merged = find_merge(pairs, left, right)
        tables.first_pairs[two] = min(rank, MOST_RANKS) * LANES << 32 | merged
    for token in range(len(ids)):
        start, end = tokens.starts[token], tokens.ends[token]
        first, second = _word_key(tokens.data, start, end)
        slot = _slot_for(tables.words, first, second)
        if is_exception[token]:
            tables.words[slot + 1] |= _EXCEPTION
        elif end - start <= _LONGEST_WORD and not tables.words[slot + 1] & _KEY_MASK:
            tables.words[slot] = first
            tables.words[slot + 1] |= second | get(ids, token) << _ID_SHIFT
