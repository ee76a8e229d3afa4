import random
import re

import pyarrow as pa
import pytest
import tokenizers

from arrowtok import ArrowtokError, Regex
from arrowtok.core.columns.pieces import Pieces
from arrowtok.core.regex import from_tiktoken_syntax, matcher_for
from arrowtok.core.regex.automaton import Automaton
from arrowtok.core.regex.backtracking import Backtracker
from arrowtok.pre_tokenizers.byte_level import GPT2_PATTERN
from tests.core.regex.random_patterns import published_patterns, random_regex, random_text


def find(pattern, texts):
    return matcher_for(pattern).find(Pieces.of(pa.array(texts, pa.large_string())))


def assert_same_matches(pattern, texts):
    """Mark every match, empty ones too, and compare with tokenizers' replacement."""
    data, bounds = Pieces.of(pa.array(texts, pa.large_string())).joined()
    positions, marked = bounds.tolist(), [b""] * len(texts)
    for start, end, row in zip(*find(pattern, texts), strict=True):
        marked[row] += data[positions[row] : start].tobytes() + "§".encode()
        positions[row] = end
    theirs = tokenizers.Regex(pattern.pattern) if isinstance(pattern, Regex) else pattern
    replace = tokenizers.normalizers.Replace(theirs, "§")
    for row, text in enumerate(texts):
        ours = marked[row] + data[positions[row] : bounds[row + 1]].tobytes()
        assert ours.decode() == replace.normalize_str(text), (pattern, text)


@pytest.mark.slow
@pytest.mark.parametrize("backtracking", [False, True])
@pytest.mark.parametrize("seed", range(2))
def test_random_regexes(seed, backtracking):
    rng = random.Random(seed)
    engines = set()
    for _ in range(200):
        pattern = Regex(random_regex(rng, backtracking))
        assert_same_matches(pattern, [random_text(rng) for _ in range(30)])
        engines.add(type(matcher_for(pattern)))
    assert engines == {Automaton, Backtracker}


SYNTAX = r"""
    \pL (?i)\p{Lu} (?i)[\p{Lu}] (?i)[^k] (?i)ss (?i)ß (?i)[ß] (?i)[^ß] (?i)s\x73 (?i)ss+ (?i)ffi
    (?i)'s|k a(?i)b|c (?i)a(?-i:b) a{2}? a{2,2}? a{3,1}a a{,2} a{,} {a a{1,2}+ a*?+ []a] [^]a]
    [a-b-d] [--a] [a-] [a&&] [:alpha:] [[:upper:][:digit:]] [\b] \Qa\E \w [\w] [\W] \p{Word}
    \b \B ^ $ \Z (?:a?){3} (?:a*b?){2,}c
    \A. .\z (?m). \N\O \R \101|\0 \e|\t \p{Uppercase_Letter} \p{Hiragana} \p{Emoji} \p{Any}
    \p{Punct} (.)\1+ (?<x>a)\k<x> (?#no)a (?:a*)* (?:a|)+b (?<=a|bc). a| () [^\s\S] (?<![^\s\S])a
    [ab]*a[ab]{12} a{1,3000} \p{InCJKUnifiedIdeographs}
""".split()  # noqa: SIM905


@pytest.mark.parametrize("pattern", [*SYNTAX, "(?x) a + [ ] # comment\n b?", r"\p{ L_u }"])
def test_syntax(pattern):
    rng = random.Random(0)
    texts = [
        "pL {a a{,} QaE ]-:\b\x1b",
        "ẞ ß ſS sS ﬃ ﬀi fﬁ FFI aB Ab C",
        "aaaa aaa b\n\n",
        "ab" * 9,
    ]
    assert_same_matches(Regex(pattern), texts + [random_text(rng) for _ in range(60)])


@pytest.mark.parametrize("text", ["", ".", "aa", "a|b", "\\", "é中", "".join(map(chr, range(400)))])
def test_a_string_is_literal(text):
    assert_same_matches(text, ["", "aaa.a|b\\", f"x{text}{text}é", text[:-1]])


@pytest.mark.parametrize("pattern", [r"\s+$", "a*b|a", r"(?:aa)+b|\s+?x", r"a+(?=b)|\s*"])
def test_long_searches_that_fail_do_not_mislead_later_ones(pattern):
    rng = random.Random(0)
    runs = ["a" * 70, "a" * 101, " " * 90, "\u3000" * 40, "b", "x", "\n", "a"]
    assert_same_matches(Regex(pattern), ["".join(rng.choices(runs, k=6)) for _ in range(100)])


@pytest.mark.slow
def test_published_patterns_run_on_the_kernel_over_long_runs():
    published = published_patterns()
    patterns = [Regex(each) for family in published.values() for each in family]
    patterns += [Regex(GPT2_PATTERN), from_tiktoken_syntax(published["cl100k"][0])]
    runs = [unit * 10**6 + "x" for unit in " =A1\n"]
    for pattern in patterns:
        assert isinstance(matcher_for(pattern), Automaton), pattern
        starts, ends, _ = find(pattern, runs)
        assert (starts < ends).all()
        assert (ends[:-1] <= starts[1:]).all()


def test_a_search_that_fails_at_every_start_still_ends():
    # Starting afresh from each space would take half a million million steps.
    starts, ends, _ = find(Regex(r"\s+$"), [" " * 10**6 + "x "])
    assert (starts.tolist(), ends.tolist()) == ([10**6 + 1], [10**6 + 2])


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("(a", "never closed"),
        ("a)", "closes nothing"),
        ("[a", "ends too soon"),
        ("a\\", "ends too soon"),
        ("*a", "nothing to repeat"),
        ("$+", "cannot be repeated"),
        ("[b-a]", "a range must run"),
        (r"[\w-a]", "a range must run"),
        ("a{100001}", "at most 100000"),
        ("[[:vowel:]]", "not a POSIX class"),
        (r"\p{Elvish}", "'Elvish' is not supported"),
        (r"\xe9", "raw byte"),
        (r"\x{110000}", "not a character"),
        (r"a\Kb", r"\K is not supported"),
        (r"\X", r"\X is not supported"),
        (r"(a)\g<1>", r"\g< is not supported"),
        ("(?s).", "(?s is not supported"),
        ("(?~a)", "(?~ is not supported"),
        (r"(?:b|\A){2,}", "may match nothing"),
        (r"(a)\2", "backreference 2"),
        (r"(?i)(a)\1", "ignores case"),
        ("(" * 500, "levels"),
        ("[" * 500, "levels"),
        ("a" + "{1}" * 500, "levels"),
    ],
    ids=lambda value: value[:20],
)
def test_what_cannot_be_run_is_refused_by_name(pattern, cause):
    with pytest.raises(ArrowtokError, match=re.escape(cause)):
        Regex(pattern)
