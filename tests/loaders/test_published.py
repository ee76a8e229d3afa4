"""Published tokenizers against tokenizers: decoding, pairs, windows and pre-split words."""

import pytest
import tokenizers

from arrowtok import Tokenize, Tokenizer
from tests.engine.test_real_tokenizers import PATTERNS, WHOLE, sample, with_pattern
from tests.parity import (
    EVERY_OUTPUT,
    HUB_TOKENIZERS,
    REFERENCE_TOKENIZERS,
    as_columns,
    tokenizer_file,
)
from tests.support import hub_folder
from tests.tokenizer.common import TEXTS


@pytest.fixture(scope="module", params=HUB_TOKENIZERS + REFERENCE_TOKENIZERS + PATTERNS)
def loaded(request):
    if request.param in PATTERNS:
        return with_pattern(request.param)
    file = tokenizer_file(request.param)
    tok = Tokenizer.from_pretrained(file.parent if request.param in HUB_TOKENIZERS else file)
    return tok, tokenizers.Tokenizer.from_file(str(file))


@pytest.fixture
def both(loaded):
    loaded[1].no_padding()
    loaded[1].no_truncation()
    return loaded


@pytest.fixture(scope="module")
def texts():
    return [*TEXTS, *(text[:300] for text in sample(8000)[:60])]


@pytest.mark.slow
def test_decoded_text(both, texts):
    tok, oracle = both
    rows = [each.ids for each in oracle.encode_batch_fast(texts)]
    rows += [row[1:7] for row in rows]  # Some of these start or end inside a character.
    rows.append(sorted(oracle.get_vocab().values())[::-7])
    for skip in (False, True):
        decoded = tok.decode_batch(rows, skip_special_tokens=skip)
        assert decoded.to_pylist() == oracle.decode_batch(rows, skip)


@pytest.mark.slow
def test_pairs_cut_and_padded(both, texts):
    tok, oracle = both
    oracle.enable_truncation(41)
    oracle.enable_padding(pad_id=3, length=41)
    expected = as_columns(oracle.encode_batch(list(zip(texts, texts[::-1], strict=True))))
    options = {"max_length": 41, "padding": "max_length", "pad_token": oracle.id_to_token(3)}
    ours = tok.encode_batch(texts, texts[::-1], **options, **EVERY_OUTPUT, return_length=True)
    assert ours.to_pydict() == expected | {"length": [41] * len(texts)}


def test_windows(both, texts):
    tok, oracle = both
    oracle.enable_truncation(24, stride=5)
    groups = [[each, *each.overflowing] for each in oracle.encode_batch(texts)]
    expected = as_columns([window for group in groups for window in group])
    expected["overflow_to_sample_mapping"] = [n for n, group in enumerate(groups) for _ in group]
    expected["position_ids"] = [list(range(len(row))) for row in expected["input_ids"]]
    options = {"max_length": 24, "stride": 5, "return_overflowing_tokens": True, "padding": False}
    ours = tok.encode_batch(texts, **options, **EVERY_OUTPUT, return_position_ids=True)
    assert ours.to_pydict() == expected


@pytest.mark.slow
def test_words_that_are_already_split(both, texts):
    tok, oracle = both
    words = [text.split(" ") for text in texts]
    ours = tok.encode_batch(words, is_split_into_words=True, **WHOLE, **EVERY_OUTPUT)
    assert ours.to_pydict() == as_columns(oracle.encode_batch(words, is_pretokenized=True))


@pytest.mark.slow
def test_truncation_with_stored_padding_that_is_shorter_than_the_limit(texts):
    folder = hub_folder("sentence-transformers/all-MiniLM-L6-v2")
    oracle = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    step, texts = Tokenize(Tokenizer.from_pretrained(folder), truncation=True), [*texts, "a " * 600]
    assert step({"text": texts})["input_ids"] == [each.ids for each in oracle.encode_batch(texts)]
