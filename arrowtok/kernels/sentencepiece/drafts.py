"""Drafts: the Unigram tokens of words that were segmented alone, and how far each can be trusted.

A word here is any stretch of text that no token reaches out of. Its draft does not depend on the
text before it, so it can be cached. The library's result does, through the rounding of its running
score, but only if the word's best path wins narrowly. See unigram.py.

An entry of a draft is a symbol: an id, or for an unknown character, its code point plus the number
of ids. So a draft also spells its word. The top byte of a word's first entry is its doubt, from 1
to `_MOST_DOUBT`, which says up to what running score the draft holds.
"""

from typing import NamedTuple

import numpy as np

from arrowtok.kernels.runtime.intrinsics import copy, get, put
from arrowtok.kernels.runtime.jit import inlined, kernel, subroutine
from arrowtok.kernels.runtime.types import Bytes, Floats, Ids, Positions, TextRanges
from arrowtok.kernels.sentencepiece.unigram import (
    Lattice,
    Lexicon,
    safe_total,
    search_word,
    trace_back,
)
from arrowtok.kernels.text.utf8 import byte_at, read_character, starts_character, write_character
from arrowtok.kernels.vocabulary.token_buffer import TokenBuffer

_DOUBT_SHIFT, _MOST_DOUBT = 24, 127
_SYMBOL = (1 << _DOUBT_SHIFT) - 1
# A draft holds while the running score is below this for each step of doubt short of the most.
# With no doubt that passes the score at which the library starts again, so it always holds.
_SCORE_PER_STEP = 800
MOST_PIECES = _SYMBOL - 0x110000
_CHARACTER_BYTES = 4


class WordScratch(NamedTuple):
    """Scratch for searching one word again, which limits its length."""

    text: Bytes
    lattice: Lattice
    tokens: TokenBuffer


@kernel
def write_drafts(words: TextRanges, lexicon: Lexicon, margins: Floats, paths: TokenBuffer) -> None:
    """Turn the ids of `paths`, as `best_paths` left them with ranges and `margins`, into drafts."""
    for token in range(paths.bounds[-1]):
        if get(paths.ids, token) < 0:
            code = read_character(words.data, get(paths.ranges, 2 * token))[0]
            put(paths.ids, token, len(lexicon.scores) + code)
    for word in range(len(margins)):
        characters, first = 0, get(paths.bounds, word)
        for position in range(get(words.starts, word), get(words.ends, word)):
            characters += starts_character(byte_at(words.data, position))
        if characters:
            steps = max(safe_total(lexicon, get(margins, word), characters), 0) / _SCORE_PER_STEP
            put(paths.ids, first, get(paths.ids, first) | _MOST_DOUBT - int(steps) << _DOUBT_SHIFT)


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
    written, count = 0, len(lexicon.scores)
    for text in range(len(bounds) - 1):
        read, end, first, total = bounds[text], bounds[text + 1], written, np.float32(0)
        while read < end:
            draft = get(drafts, read)
            holds = abs(total) < np.float32(
                (_MOST_DOUBT - (draft >> _DOUBT_SHIFT)) * _SCORE_PER_STEP
            )
            symbol = draft & _SYMBOL
            if holds and symbol < count:
                put(out.ids, written, symbol)
                total += np.float32(get(lexicon.scores, symbol))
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


@subroutine
def _spell_word(
    drafts: Ids, first: int, end: int, spellings: TextRanges, text: Bytes
) -> tuple[int, int]:
    """Write out the word at `first`. Returns where the next is, and its size, or -1 if too long."""
    read, size = first, 0
    while read == first or (read < end and not get(drafts, read) >> _DOUBT_SHIFT):
        symbol = get(drafts, read) & _SYMBOL
        is_known = symbol < len(spellings.starts)
        width = spellings.ends[symbol] - spellings.starts[symbol] if is_known else _CHARACTER_BYTES
        if size + width > len(text):
            return read, -1
        if is_known:
            copy(text, size, spellings.data, spellings.starts[symbol], width)
            size += width
        else:
            size = write_character(text, size, symbol - len(spellings.starts))
        read += 1
    return read, size


@subroutine
def _redo(
    word: Bytes,
    total: np.float32,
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
    """Write a character's `byte_ids`, or else `unknown`, once for a run. Its text has `first`."""
    if len(byte_ids):
        for index in range(len(character)):
            put(ids, written + index, get(byte_ids, byte_at(character, index)))
        return written + len(character)
    put(ids, written, unknown)
    return written + (written == first or get(ids, written - 1) != unknown)
