"""A BPE model's quick way with words whose bytes would be respelled in the byte alphabet."""

from typing import NamedTuple

import numpy as np

from arrowtok.core.byte_alphabet import BYTE_ALPHABET
from arrowtok.core.columns.buffers import allocate, bounds_from
from arrowtok.core.columns.lists import Lists
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.roles import Tokens
from arrowtok.kernels.batch.extents import measure
from arrowtok.kernels.bpe.byte_words import PADDING, ByteTables, encode_byte_words, fill_byte_tables
from arrowtok.kernels.bpe.pair_table import PairTable
from arrowtok.kernels.runtime.prepared import prepared
from arrowtok.kernels.runtime.types import Bytes, Ids, Positions, TextRanges
from arrowtok.models.merge_list import BpeTables
from arrowtok.models.merging import Merges, merging_scratch
from arrowtok.models.token_buffers import new_buffer, tokens_in
from arrowtok.models.trie import trie_of


class ByteLevelBpe(NamedTuple):
    """The arrays of a `ByteTables`, and then of the `PairTable` of the merges that can occur."""

    symbols: Ids
    first_pairs: Positions
    words: Positions
    exceptions: Positions
    multipliers: Ids
    slots: Positions

    def tokenize(self, words: Pieces) -> Tokens | None:
        """Each word's tokens, or None if one has a byte that the vocabulary lacks."""
        size, longest, _ = measure(words.starts, words.ends)
        data = words.data
        if len(words) and words.ends[-1] + PADDING > len(data):
            data = _padded(data)
        buffer = new_buffer(len(words), size, ranges=False)
        text, tables = TextRanges(data, words.starts, words.ends), ByteTables(*self[:4])
        scratch = allocate(size + PADDING, np.uint8), *merging_scratch(size, longest)
        is_done = encode_byte_words(text, tables, PairTable(*self[4:]), *scratch, buffer)
        return tokens_in(buffer, ranges=False) if is_done else None


@prepared
def byte_level_bpe(model: BpeTables, ignore_merges: bool) -> ByteLevelBpe | None:
    """The tables for a model, or None unless its tokens each have an id of their own.

    Wherever merging makes a token, it does so as in that token alone. So of all the merges that
    make one token, only one can ever occur: under half of Llama 3's.
    """
    vocab, merges = model.vocab.to_dict(), model.ranked_merges()
    if len(set(vocab.values())) < len(vocab):
        return None
    symbols = np.array([vocab.get(character, -1) for character in BYTE_ALPHABET], np.int32)
    tokens, ids = _spelled_tokens(vocab, symbols)
    last_ranks = merges.last_ranks(Lists(symbols[tokens.values], tokens.bounds))
    occurs = np.isin(merges.ranks, last_ranks, kind="table")
    pairs = Merges(merges.symbols.compress(occurs, axis=1), merges.ranks[occurs]).table

    is_made = (last_ranks >= 0) | (tokens.lengths == 1)
    whole = np.flatnonzero(is_made | ignore_merges)
    starts, ends, is_exception = tokens.bounds[whole], tokens.bounds[whole + 1], ~is_made[whole]
    data, ids = _padded(tokens.values), ids[whole]
    exceptions = trie_of(data, starts[is_exception], ends[is_exception], ids[is_exception])
    words = np.zeros(2 * (len(ids) + 1), np.int64)
    tables = ByteTables(symbols, np.empty(1 << 16, np.int64), words, exceptions)
    fill_byte_tables(TextRanges(data, starts, ends), ids, is_exception, pairs, tables)
    return ByteLevelBpe(*tables, *pairs)


def _spelled_tokens(vocab: dict[str, int], symbols: Ids) -> tuple[Lists, Ids]:
    """The bytes and the ids of the tokens that are written in bytes which have `symbols`."""
    alphabet = np.array(list(map(ord, BYTE_ALPHABET)))
    byte_of = np.full(alphabet.max() + 2, -1, np.int16)
    byte_of[alphabet[symbols >= 0]] = np.flatnonzero(symbols >= 0)
    codes = np.frombuffer("".join(vocab).encode("utf-32-le"), np.uint32)
    spelled = byte_of.take(codes, mode="clip")
    bounds = bounds_from(np.fromiter(map(len, vocab), np.int64, len(vocab)))
    is_spelled = (np.diff(bounds_from(spelled < 0)[bounds]) == 0) & (np.diff(bounds) > 0)
    kept = np.flatnonzero(is_spelled)
    ids = np.fromiter(vocab.values(), np.int32, len(vocab))
    return Lists(spelled.astype(np.uint8), bounds).take(kept), ids[kept]


def _padded(data: Bytes) -> Bytes:
    return np.concatenate([data, np.zeros(PADDING, np.uint8)])
