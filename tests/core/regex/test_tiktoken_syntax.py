import random

import pytest
import tiktoken

from arrowtok import ArrowtokError
from arrowtok.core.regex import from_tiktoken_syntax
from arrowtok.pre_tokenizers import Split
from tests.core.regex.random_patterns import published_patterns, random_text


def assert_same_words(pattern):
    rng = random.Random(0)
    texts = ["1234567 \n \n", "a \nb  ", "aaa²\u200d"] + [random_text(rng) for _ in range(300)]
    # With every substring of every text in the vocabulary, each match is one token.
    substrings = {
        text[start:end].encode()
        for text in texts
        for end in range(len(text) + 1)
        for start in range(end)
    }
    ranks = {substring: rank for rank, substring in enumerate(sorted(substrings))}
    theirs = tiktoken.Encoding("test", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
    ours = Split(from_tiktoken_syntax(pattern), "removed", invert=True)(texts).to_pylist()
    for text, words in zip(texts, ours, strict=True):
        assert words == [theirs.decode([token]) for token in theirs.encode_ordinary(text)], text


@pytest.mark.parametrize("name", ["cl100k", "o200k", "llama3", "tekken", "qwen2"])
def test_published_patterns(name):
    assert_same_words(published_patterns()[name][0])


@pytest.mark.parametrize(
    "pattern",
    [
        r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s",
        r"\d{1,3}+|(?:a|b){2}+|a{2}?",
        r"^.|.$|[$^]",
        r"(?s)..|(?-s:.)",
        r"\w+|[\W]",
        r"\b.|\B..",
        r"\pL+|\p{Script=Han}|\PL",
        r"[[:alpha:]]+|[[:punct:]]+|[[:^space:]]",
        r"\xe9|\u4e2d|\U0001F600|(?P<name>a)b",
        r"(?i:k|'s)+",
    ],
)
def test_where_the_dialects_differ(pattern):
    assert_same_words(pattern)


def test_a_pattern_that_means_the_same_is_unchanged():
    (pattern,) = published_patterns()["o200k"]
    assert from_tiktoken_syntax(pattern).pattern == pattern


@pytest.mark.parametrize(
    "pattern", ["(?m)^a", "a(?i)b|c", "[a-z--b]", r"\<a", "(?i:ss)", r"(?i)\p{Ll}"]
)
def test_what_has_no_respelling_is_refused(pattern):
    with pytest.raises(ArrowtokError, match="not supported"):
        from_tiktoken_syntax(pattern)
