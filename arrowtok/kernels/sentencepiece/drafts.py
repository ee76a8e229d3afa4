"""Drafts: the Unigram tokens of words that were segmented alone, and how far each can be trusted.

A word here is any stretch of text that no token reaches out of. Its draft does not depend on the
text before it, so it can be cached. The library's result does, through the rounding of its running
score, but only if the word's best path wins narrowly. See unigram.py.

An entry of a draft is a symbol: an id, or for an unknown character, its code point plus the number
of ids. So a draft also spells its word. The top byte of a word's first entry is its doubt, from 1
to `_MOST_DOUBT`, which says up to what running score the draft holds.

sentencepiece keeps a float32 score for a whole text. tokenizers keeps a float64 one, which starts
again with each of its own words, and a flag in the entry says where.
"""

from typing import NamedTuple

import numpy as np

from arrowtok.kernels.runtime.intrinsics import copy, get, put
from arrowtok.kernels.runtime.jit import inlined, kernel, subroutine
from arrowtok.kernels.runtime.types import Bytes, Flags, Floats, Ids, Positions, TextRanges
from arrowtok.kernels.sentencepiece.symbols import is_marker
from arrowtok.kernels.sentencepiece.unigram import (
    Lattice,
    Lexicon,
    safe_total,
    search_word,
    trace_back,
)
from arrowtok.kernels.text.utf8 import byte_at, read_character, starts_character, write_character
from arrowtok.kernels.vocabulary.token_buffer import TokenBuffer
from arrowtok.kernels.vocabulary.trie import longest_match

_DOUBT_SHIFT, _MOST_DOUBT = 24, 127
_RESTART_SHIFT = 23
_SYMBOL = (1 << _RESTART_SHIFT) - 1
# A draft holds while the running score is below this for each step of doubt short of the most.
# The score inside a word that holds stays lower than that for no doubt at all.
_SCORE_PER_STEP = 800
MOST_IDS = _SYMBOL - 0x110000
CHARACTER_BYTES = 4


class WordScratch(NamedTuple):
    """Scratch for searching one word again, which limits its length."""

    text: Bytes
    lattice: Lattice
    tokens: TokenBuffer


@kernel
def write_drafts(
    words: TextRanges,
    lexicon: Lexicon,
    restarts: bool,
    margins: Floats,
    paths: TokenBuffer,
) -> None:
    """Turn the ids of `paths`, as `best_paths` left them with ranges and `margins`, into drafts."""
    for token in range(paths.bounds[-1]):
        if get(paths.ids, token) < 0:
            code = read_character(words.data, get(paths.ranges, 2 * token))[0]
            put(paths.ids, token, len(lexicon.scores) + code)
    for word in range(len(margins)):
        start, first, characters = get(words.starts, word), get(paths.bounds, word), 0
        for position in range(start, get(words.ends, word)):
            characters += starts_character(byte_at(words.data, position))
        if characters:
            steps = max(safe_total(lexicon, get(margins, word), characters), 0) / _SCORE_PER_STEP
            doubt, restart = _MOST_DOUBT - int(steps), restarts and is_marker(words.data, start)
            paths.ids[first] |= doubt << _DOUBT_SHIFT | restart << _RESTART_SHIFT


@kernel
def settle_drafts(
    drafts: Ids,
    bounds: Positions,
    lexicon: Lexicon,
    spellings: TextRanges,
    byte_ids: Ids,
    scratch: WordScratch,
    out: TokenBuffer,
) -> bool:
    """Write each text's ids: add up its score as the library does, and redo the words in doubt.

    Returns False if `scratch` is too small, or `out`, which needs at least an id for each entry.
    """
    written, count, as_score = 0, len(lexicon.scores), lexicon.scores.dtype.type
    for text in range(len(bounds) - 1):
        read, end, first, total = bounds[text], bounds[text + 1], written, as_score(0)
        while read < end:
            draft = get(drafts, read)
            total *= as_score(~draft >> _RESTART_SHIFT & 1)
            holds = abs(total) < as_score((_MOST_DOUBT - (draft >> _DOUBT_SHIFT)) * _SCORE_PER_STEP)
            symbol = draft & _SYMBOL
            if holds and symbol < count:
                put(out.ids, written, symbol)
                total += as_score(get(lexicon.scores, symbol))
                read, written = read + 1, written + 1
                continue
            if holds:
                total += lexicon.scores[lexicon.unknown]
                read, size = read + 1, write_character(scratch.text, 0, symbol - count)
            else:
                read, size = _spell_word(drafts, read, end, spellings, scratch.text)
            if size < 0 or written + size + len(drafts) - read > len(out.ids):
                return False
            word = scratch.text[:size]
            if holds:
                written = _put_unknown(word, lexicon.unknown, byte_ids, out.ids, first, written)
            else:
                written = _redo(word, total, lexicon, byte_ids, scratch, out.ids, first, written)
                total = scratch.lattice.best[size]
        out.bounds[text + 1] = written
    return True


@kernel
def spells_any(
    drafts: Ids, spellings: TextRanges, opens: Flags, trie: Positions, longest: int, text: Bytes
) -> bool:
    """Whether the drafts spell a key of `trie`, of which the `longest` has so many bytes.

    `opens` flags the symbols in which a key may start. `text` is scratch for that and two symbols.
    """
    for first in range(len(drafts)):
        if get(opens, get(drafts, first) & _SYMBOL):
            read = first + 1
            size = width = _spell(get(drafts, first), spellings, text, 0)
            while read < len(drafts) and size < width + longest:
                read, size = read + 1, _spell(get(drafts, read), spellings, text, size)
            for start in range(width):
                if longest_match(trie, trie[0], text, start, size)[0] >= 0:
                    return True
    return False


@subroutine
def _spell_word(
    drafts: Ids, first: int, end: int, spellings: TextRanges, text: Bytes
) -> tuple[int, int]:
    """Write out the word at `first`. Returns where the next is, and its size, or -1 if too long."""
    read, size = first, 0
    while read == first or (read < end and not get(drafts, read) >> _DOUBT_SHIFT):
        read, size = read + 1, _spell(get(drafts, read), spellings, text, size)
        if size < 0:
            break
    return read, size


@inlined
def _spell(draft: int, spellings: TextRanges, text: Bytes, size: int) -> int:
    """Add an entry to `text`. Returns the new `size`, or -1 if it does not fit."""
    symbol, count = draft & _SYMBOL, len(spellings.starts)
    width = spellings.ends[symbol] - spellings.starts[symbol] if symbol < count else CHARACTER_BYTES
    if size + width > len(text):
        return -1
    if symbol >= count:
        return write_character(text, size, symbol - count)
    copy(text, size, spellings.data, spellings.starts[symbol], width)
    return size + width


@subroutine
def _redo(
    word: Bytes,
    total: np.floating,
    lexicon: Lexicon,
    byte_ids: Ids,
    scratch: WordScratch,
    ids: Ids,
    first: int,
    written: int,
) -> int:
    """Search a word as the library does after the score `total`, and write its ids."""
    search_word(word, total, lexicon, scratch.lattice)
    tokens = scratch.tokens
    for token in range(trace_back(scratch.lattice, 0, len(word), tokens, 0)[0]):
        if tokens.ids[token] == lexicon.unknown:
            character = word[tokens.ranges[token, 0] : tokens.ranges[token, 1]]
            written = _put_unknown(character, lexicon.unknown, byte_ids, ids, first, written)
        else:
            ids[written] = tokens.ids[token]
            written += 1
    return written


@inlined
def _put_unknown(
    character: Bytes, unknown: int, byte_ids: Ids, ids: Ids, first: int, written: int
) -> int:
    """Write a character's `byte_ids`, or one `unknown` for a run. Its text starts at `first`."""
    if len(byte_ids):
        for index in range(len(character)):
            put(ids, written + index, get(byte_ids, byte_at(character, index)))
        return written + len(character)
    put(ids, written, unknown)
    return written + (written == first or get(ids, written - 1) != unknown)
