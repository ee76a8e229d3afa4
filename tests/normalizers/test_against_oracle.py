import itertools
import random

import pytest

from arrowtok import Regex
from arrowtok.normalizers import NFC, NFD, NFKC, NFKD, BertNormalizer, Replace, Sequence, Strip
from tests.normalizers.oracle import (
    ALPHABETS,
    assert_same,
    assert_same_on_characters,
    grapheme_counter,
    odd_charsmap,
    random_normalizer,
    random_text,
    swept_normalizers,
    t5_normalizer,
    uncuttable_charsmap,
)
from tests.support import corpus_sample


@pytest.mark.slow
def test_a_sample_of_all_characters():
    codes = [*range(0x250), *range(0x250, 0x3400, 7), *range(0x3400, 0x110000, 997)]
    for normalizer in swept_normalizers():
        assert_same_on_characters(normalizer, codes)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_random_pipelines(seed):
    rng = random.Random(seed)
    for _ in range(60):
        assert_same(random_normalizer(rng), [random_text(rng) for _ in range(60)])


@pytest.mark.parametrize("normalizer", [NFC(), NFD(), NFKC(), NFKD(), BertNormalizer()], ids=repr)
def test_marks_are_sorted_and_composed(normalizer):
    rng = random.Random(0)
    assert_same(normalizer, [random_text(rng) for _ in range(2000)])
    marks = itertools.product(ALPHABETS[4], repeat=2)
    assert_same(normalizer, [base + "".join(pair) for pair in marks for base in ("", "a", "ǖ")])


@pytest.mark.slow
@pytest.mark.parametrize(
    "make", [t5_normalizer, grapheme_counter, odd_charsmap, uncuttable_charsmap]
)
def test_charsmaps_go_by_graphemes(make):
    rng = random.Random(0)
    assert_same(make(), [random_text(rng) for _ in range(3000)])


def test_text_that_outgrows_the_first_buffer():
    for normalizer in (NFKC(), NFKD(), BertNormalizer(), t5_normalizer(), Replace("a", "b" * 50)):
        assert_same(normalizer, ["\ufdfa" * 200, "각" * 500, "a" * 100, "a" + "\u0344" * 300])


def test_a_long_run_of_unsorted_marks():
    text = "a" + "\u0301\u0316" * 200_000
    assert NFC()([text]).to_pylist() == ["á" + "\u0316" * 200_000 + "\u0301" * 199_999]


@pytest.mark.parametrize("pattern", ["", Regex("x*"), Regex("^"), Regex("$"), Regex(r"\b")])
def test_empty_matches(pattern):
    assert_same(Replace(pattern, "é-"), ["", "a", "axxb c", "xé\n中"])
    assert_same(Sequence([Strip(), Replace(pattern, "-")]), ["  a b", " "])


def test_real_text():
    texts = [text[:1500] for text in corpus_sample("multilingual", 25)]
    for normalizer in (NFC(), NFKD(), BertNormalizer(), t5_normalizer()):
        assert_same(normalizer, texts)
