"""The limit on a word."""

import re
import tracemalloc

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arrowtok import ArrowtokError, Tokenizer, configure, families, models
from tests.jobs.folders import tokenizer
from tests.support import FIXTURES

UNITS = ["word", "ACGT", "=", " ", "中文"]
MAKERS = {
    "bpe": lambda: tokenizer("bpe"),
    "unigram": lambda: Tokenizer(models.Unigram([("?", -9.0), ("w", -1.0)], unk_id=0)),
    "model": lambda: families.speecht5(FIXTURES / "speecht5/spm_char.model"),
}


def ids(tok, texts, **options):
    return tok.encode_batch(texts, **options)["input_ids"].to_pylist()


@pytest.mark.slow
@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize("kind", MAKERS)
def test_a_row_of_60_megabytes_is_refused_before_it_takes_memory(kind, unit):
    tok, texts = MAKERS[kind](), pa.array(["a b", unit * (60_000_000 // len(unit.encode())), "c"])
    ids(tok, ["a b"])
    pool = pa.default_memory_pool()
    before = pool.total_bytes_allocated()
    tracemalloc.start()
    try:
        with pytest.raises(ArrowtokError, match=r"^row 1: .*max_bytes_per_word \(33,554,432\)"):
            tok.encode_batch(texts)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak + pool.total_bytes_allocated() - before < 150e6


@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize("kind", MAKERS)
def test_the_limit_can_be_raised_and_changes_no_ids(kind, unit):
    tok, texts = MAKERS[kind](), ["many short words\n" * 100, "", unit * 200, "c"]
    expected = ids(tok, texts)
    configure(max_bytes_per_word=len(texts[2].encode()) - 1)
    for options in ({}, {"return_offsets_mapping": True}):
        with pytest.raises(ArrowtokError, match=r"^row 2: a word is longer"):
            ids(tok, texts, **options)
    configure(max_bytes_per_word=len(texts[2].encode()))
    assert ids(tok, texts) == expected


@given(st.lists(st.text("ab \né", max_size=30), max_size=4), st.integers(1, 12))
def test_just_the_first_row_with_a_long_word_is_refused(texts, limit):
    words = (re.split(rb"(?<=\s)(?=\S)", text.encode()) for text in texts)
    long = [row for row, each in enumerate(words) if max(map(len, each)) > limit]
    configure(max_bytes_per_word=limit)
    if long:
        with pytest.raises(ArrowtokError, match=rf"^row {long[0]}: a word"):
            ids(tokenizer(), texts)
    else:
        assert len(ids(tokenizer(), texts)) == len(texts)


def test_a_word_that_becomes_one_unknown_token_passes():
    tok = tokenizer("wordpiece")
    configure(max_bytes_per_word=500)
    assert ids(tok, ["a" * 2000 + ", it works"]) == ids(tok, ["[UNK], it works"])
    with pytest.raises(ArrowtokError, match=r"^row 0: a word is longer"):
        ids(tok, ["a" * 2000 + "中文" * 500])


def test_what_truncation_leaves_unread_is_not_refused():
    texts = ["a few words " * 50 + "x" * 2000]
    expected = ids(tokenizer(), texts)[0][:8]
    configure(max_bytes_per_word=500)
    assert ids(tokenizer(), texts, max_length=8) == [expected]


def test_an_earlier_row_with_another_fault_is_named_with_its_own():
    configure(max_bytes_per_word=10)
    with pytest.raises(ArrowtokError, match=r"^row 1: .*'b'"):
        ids(Tokenizer(models.Unigram([("a", -1.0)])), ["a", "b", "a" * 20])
