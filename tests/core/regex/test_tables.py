"""The shipped tables against their sources, on both sides of every edge."""

import pytest
import tiktoken
import tokenizers

from arrowtok import Regex
from arrowtok.core.regex import from_tiktoken_syntax
from arrowtok.core.unicode.classes import CODE_POINTS, char_set, code_set, code_sets
from arrowtok.pre_tokenizers import Split

CLASSES = [r"\s", r"\d", r"\w", r"[\w]"]
CLASSES += [rf"\p{{{name}}}" for name in ("L", "Lu", "Ll", "Lt", "Lm", "Lo", "M", "N", "P", "S")]


def near_edges(sets):
    codes = {edge + side for each in sets for edge in each.edges for side in (-1, 0)}
    return "".join(chr(c) for c in sorted(codes) if 0 <= c < 0xD800 or 0xE000 <= c < CODE_POINTS)


@pytest.fixture(scope="module")
def text():
    return near_edges(code_sets("onig:"))


def matched(pattern, text):
    return "".join(Split(pattern, "removed", invert=True)([text])[0].as_py())


@pytest.mark.parametrize("pattern", [*CLASSES, "(?i)[a-zà-þα-ω]", "(?i)[^\\p{Ll}]"])
def test_classes_are_onigurumas(pattern, text):
    split = tokenizers.pre_tokenizers.Split(tokenizers.Regex(pattern), "removed", invert=True)
    assert matched(Regex(pattern), text) == "".join(
        word for word, _ in split.pre_tokenize_str(text)
    )


@pytest.mark.parametrize("pattern", CLASSES)
def test_respelled_classes_are_tiktokens(pattern, text):
    ranks = {bytes([byte]): byte for byte in range(256)}
    theirs = tiktoken.Encoding("test", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
    assert matched(from_tiktoken_syntax(pattern), text) == theirs.decode(theirs.encode(text))


def added_token_spans(name, **options):
    """For characters near the set's edges, where "<t>" is found in a text of one and then it."""
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel({"?": 0}, "?"))
    tokenizer.add_tokens([tokenizers.AddedToken("<t>", **options)])
    for character in near_edges([code_set(name)]):
        encoding = tokenizer.encode(f"{character}<t>")
        yield char_set(name)[ord(character)], encoding.offsets[-1]


def test_word_is_what_stops_a_single_word_token():
    for is_member, span in added_token_spans("word", single_word=True):
        assert span == ((0, 4) if is_member else (1, 4))


def test_whitespace_is_what_a_token_strips():
    for is_member, span in added_token_spans("whitespace", lstrip=True):
        assert span == ((0, 4) if is_member else (1, 4))
