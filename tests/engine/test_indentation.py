"""A run of blanks is cut before its last space behind a normal form too, as in Qwen's pipeline."""

import random
import sys
import unicodedata

import pytest
import tokenizers

from arrowtok.core.cuts import PRINTABLES
from arrowtok.engine.engine import Detail
from tests.parity import EVERY_OUTPUT, as_columns, assert_same_rows, ours_from
from tests.support import FIXTURES

FORMS = [["NFC"], ["NFD"], ["NFKC"], ["NFKD"], ["NFC", "NFKD"], ["NFD", "NFC"]]
PARTS = [*" " * 6, *"\n\t\rae=<1é≠\u0301\u0338\u0323\u00a0\u00a8\u2003"]


def oracle_with(forms, pattern=None):
    oracle = tokenizers.Tokenizer.from_file(str(FIXTURES / "bpe" / "tokenizer.json"))
    normalizers, pre = tokenizers.normalizers, tokenizers.pre_tokenizers
    oracle.normalizer = normalizers.Sequence([getattr(normalizers, form)() for form in forms])
    if pattern:
        split = pre.Split(tokenizers.Regex(pattern), "isolated")
        oracle.pre_tokenizer = pre.Sequence([split, pre.ByteLevel(False, use_regex=False)])
    return oracle


def cuts_before_last_space(tok):
    return tok._encoder._engine.route(Detail.IDS, False).scanner.cuts.before_last_space


def assert_same(tok, oracle):
    draw = random.Random(0)
    texts = ["".join(draw.choices(PARTS, k=draw.randrange(30))) for _ in range(1000)]
    expected = as_columns(oracle.encode_batch(texts))
    for options in ({}, EVERY_OUTPUT):
        assert_same_rows(tok.encode_batch(texts, **options).to_pydict(), expected, texts)


@pytest.mark.parametrize("forms", FORMS, ids="-".join)
def test_a_normal_form_keeps_the_cut(forms):
    tok = ours_from(oracle := oracle_with(forms))
    assert cuts_before_last_space(tok)
    assert_same(tok, oracle)


@pytest.mark.parametrize("composite", "é≠")
def test_not_if_the_pattern_joins_blanks_to_what_marks_compose(composite):
    oracle = oracle_with(["NFC"], rf"\s+{composite}| ?\S+|\s+(?!\S)|\s+")
    tok = ours_from(oracle)
    assert not cuts_before_last_space(tok)
    assert_same(tok, oracle)


def test_printables_hold_every_composite_of_printable_ascii():
    composites = {
        code
        for code in range(sys.maxunicode + 1)
        if "!" <= unicodedata.normalize("NFD", character := chr(code))[0] <= "~"
        and unicodedata.is_normalized("NFC", character)
    }
    assert len(composites) > 500
    assert composites <= set(PRINTABLES.tolist())
