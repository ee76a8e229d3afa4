import random

import numpy as np
import pytest

from arrowtok import Regex
from arrowtok.core.columns.pieces import PlaceInRow
from arrowtok.core.cuts import KINDS, Cuts, Kind, kind_table
from arrowtok.core.regex import from_tiktoken_syntax
from arrowtok.pre_tokenizers import (
    BertPreTokenizer,
    ByteLevel,
    Digits,
    Metaspace,
    Punctuation,
    Sequence,
    Split,
    WhitespaceSplit,
)
from tests.core.regex.random_patterns import published_patterns, random_text
from tests.pre_tokenizers.oracle import BEHAVIORS, our_words, random_pre_tokenizer

GPT2 = ByteLevel(add_prefix_space=False)


def allows(cuts, left, right):
    return bool(cuts.safe[kind_table()[ord(left)], kind_table()[ord(right)]])


def check_cuts(pre_tokenizer, after, texts):
    """Assert that every cut in `texts` is safe, and count them."""
    cuts = pre_tokenizer._cuts(after)
    cases = [
        (text[:at], text[at:])
        for text in texts
        for at in range(1, len(text))
        if allows(cuts, text[at - 1], text[at])
    ]
    wholes = our_words(pre_tokenizer, [left + right for left, right in cases])
    lefts = our_words(pre_tokenizer, [left for left, _ in cases])
    rights = our_words(pre_tokenizer, [right for _, right in cases], PlaceInRow.CONTINUATION)
    for case, whole, left, right in zip(cases, wholes, lefts, rights, strict=True):
        shift = len(case[0])
        right = [(word, (start + shift, end + shift)) for word, (start, end) in right]
        acceptable = [left + right]
        if left and right and allows(after, left[-1][0][-1], right[0][0][0]):
            (head, (start, _)), (tail, (_, end)) = left[-1], right[0]
            acceptable.append([*left[:-1], (head + tail, (start, end)), *right[1:]])
        assert whole in acceptable, (pre_tokenizer, case)
    return len(cases)


def random_cuts(rng):
    share = rng.choice([0, 0.9, 1])
    return Cuts(np.array([[rng.random() < share for _ in range(KINDS)] for _ in range(KINDS)]))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_every_cut_of_a_random_pre_tokenizer_is_safe(seed):
    rng = random.Random(seed)
    checked = 0
    for _ in range(120):
        texts = [random_text(rng, 8) for _ in range(60)]
        checked += check_cuts(random_pre_tokenizer(rng), random_cuts(rng), texts)
    assert checked > 3000


@pytest.mark.slow
def test_every_cut_of_a_published_pattern_is_safe():
    rng = random.Random(0)
    texts = [random_text(rng, 8) for _ in range(200)]
    for patterns in published_patterns().values():
        for behavior in BEHAVIORS:
            for invert in (False, True):
                splits = Sequence(
                    [Split(Regex(each), behavior, invert=invert) for each in patterns]
                )
                check_cuts(splits, Cuts.none(), texts)
                assert check_cuts(splits, Cuts.between(), texts)


@pytest.mark.parametrize(
    ("pre_tokenizer", "safe", "unsafe"),
    [
        (
            GPT2,
            "a |1 |. |a.|a'|.a|a1|1a|1.|.1|a\n|中 |中。|。中|é |' ",
            " a|  |\na|\n |'s|aa|11|..|.'",
        ),
        (ByteLevel(), "a |. |中 ", "a.|a1|a\n|  "),
        (BertPreTokenizer(), "a | a|  |a.|.a|..|\na|a'|中。|\x00 ", "aa|a1|中中"),
        (WhitespaceSplit(), "a | a|\n.|\x00 ", "a.|aa"),
        (Metaspace(), "a |  |a▁|\n |\x00 ", " a|a."),
        (Metaspace(split=False), "", "a | a"),
        (Sequence([WhitespaceSplit(), Metaspace()]), "a | a|a\n", "a.|aa"),
        (Sequence([Digits(individual_digits=True), GPT2]), "a |a.|11|1 | 1", " a|aa"),
        (Sequence([Punctuation("contiguous"), GPT2, Digits()]), "a |a.| .|a1", "..|11"),
        (Split(Regex(r"\p{L}+|\d"), "removed", invert=True), "a | a|  |11|..", "aa"),
        (Split(Regex("."), "isolated"), "aa|中中| a|a\n", "\n\n"),
    ],
)
def test_expected_cuts(pre_tokenizer, safe, unsafe):
    cuts = pre_tokenizer._cuts(Cuts.none())
    assert [pair for pair in safe.split("|") if pair and not allows(cuts, *pair)] == []
    assert [pair for pair in unsafe.split("|") if allows(cuts, *pair)] == []


def test_published_patterns_are_cut_after_words_but_not_between_newlines():
    for name, patterns in published_patterns().items():
        if name not in ("falcon", "characters", "clip"):
            read = from_tiktoken_syntax if name == "cl100k" else Regex
            stages = [Split(read(each), "isolated") for each in patterns]
            stages.append(ByteLevel(add_prefix_space=False, use_regex=False))
            cuts = Sequence(stages)._cuts(Cuts.none())
            assert all(allows(cuts, *pair) for pair in ["a ", "1 ", ". ", "a,", "a1", "中。"]), name
            assert not any(allows(cuts, *pair) for pair in ["\n\n", ".\n", " a"]), name


def test_later_stages_cuts_pass_through_where_nothing_is_split():
    before_marker = Cuts.between([Kind.LETTER], [Kind.WORD_MARKER])
    assert allows(Digits()._cuts(before_marker), "a", "▁")
    assert allows(Split(" ", "merged_with_previous")._cuts(before_marker), "a", "▁")
    for scheme in ("always", "first", "never"):
        cuts = Metaspace(prepend_scheme=scheme, split=False)._cuts(before_marker)
        assert allows(cuts, "a", " ")
        assert not allows(cuts, "1", " ")
