"""Our pre-tokenizers and tokenizers', side by side."""

import json

import pyarrow as pa
import tokenizers

from arrowtok import Regex
from arrowtok.core.columns.pieces import Pieces, PlaceInRow
from arrowtok.pre_tokenizers import (
    BertPreTokenizer,
    ByteLevel,
    CharDelimiterSplit,
    Digits,
    FixedLength,
    Metaspace,
    Punctuation,
    Sequence,
    Split,
    UnicodeScripts,
    Whitespace,
    WhitespaceSplit,
)
from tests.core.regex.random_patterns import random_regex

BEHAVIORS = ["removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous"]

# One for each table of characters.
SWEPT = [
    BertPreTokenizer(),
    ByteLevel(),
    CharDelimiterSplit("é"),
    Digits(),
    FixedLength(2),
    Metaspace(),
    Punctuation(),
    UnicodeScripts(),
    Whitespace(),
    WhitespaceSplit(),
]


def reference_tokenizer(description):
    model = {"type": "WordLevel", "vocab": {"?": 0}, "unk_token": "?"}
    file = {"version": "1.0", "pre_tokenizer": description, "model": model}
    return tokenizers.Tokenizer.from_str(json.dumps(file))


def their_words(pre_tokenizer, texts):
    """For each text, its words with their offsets."""
    reference = reference_tokenizer(pre_tokenizer._to_json()).pre_tokenizer
    return [reference.pre_tokenize_str(text) for text in texts]


def our_words(pre_tokenizer, texts, place=PlaceInRow.ROW_START):
    pieces = Pieces.of(pa.array(texts, pa.large_string())).with_origins()
    pieces.places[:] = place
    pieces = pre_tokenizer._split(pieces)
    starts, ends = pieces.origins[pieces.starts, 0], pieces.origins[pieces.ends - 1, 1]
    spans = zip(starts.tolist(), ends.tolist(), strict=True)
    words = zip(pieces.to_strings().to_pylist(), spans, strict=True)
    rows = [[] for _ in texts]
    for owner, word in zip(pieces.owners.tolist(), words, strict=True):
        rows[owner].append(word)
    return rows


def assert_same_words(pre_tokenizer, texts):
    ours, theirs = our_words(pre_tokenizer, texts), their_words(pre_tokenizer, texts)
    for text, our, their in zip(texts, ours, theirs, strict=True):
        assert our == their, (pre_tokenizer, text, our, their)


def assert_same_on_characters(pre_tokenizer, codes):
    characters = [chr(code) for code in codes if not 0xD800 <= code < 0xE000]
    assert_same_words(pre_tokenizer, characters + [f"a{each}b" for each in characters])


def random_pre_tokenizer(rng, depth=2):
    def flag():
        return rng.random() < 0.5

    def split(pattern):
        return Split(pattern, rng.choice(BEHAVIORS), invert=flag())

    makers = [
        lambda: rng.choice([BertPreTokenizer, Whitespace, WhitespaceSplit, UnicodeScripts])(),
        lambda: ByteLevel(add_prefix_space=flag(), use_regex=flag()),
        lambda: CharDelimiterSplit(rng.choice(" a-中▁")),
        lambda: Digits(individual_digits=flag()),
        lambda: FixedLength(rng.randint(1, 4)),
        lambda: Punctuation(rng.choice(BEHAVIORS)),
        lambda: Metaspace(
            replacement=rng.choice("▁▁▁_ a😀"),
            prepend_scheme=rng.choice(["always", "first", "never"]),
            split=flag(),
        ),
        lambda: split(rng.choice([" ", "a", "ab", "aa", ".", "", "▁", "'s", "Ġ"])),
        lambda: split(Regex(random_regex(rng, backtracking=rng.random() < 0.2, depth=1))),
    ]
    if depth and flag():
        return Sequence([random_pre_tokenizer(rng, depth - 1) for _ in range(rng.randint(1, 3))])
    return rng.choice(makers)()
