"""`add_prefix_space` where another split comes before ByteLevel."""

import pytest
import tokenizers

from arrowtok import Tokenizer
from tests.engine.test_real_tokenizers import with_pattern
from tests.parity import EVERY_OUTPUT, as_columns, tokenizer_file
from tests.support import FIXTURES
from tests.tokenizer.common import TEXTS, auto, ids

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
WORDS = ["In", "2024", "U.S.", "firms", "don't", "rank", "3rd", "(", "Müsli", "中文"]


@pytest.fixture(params=[SMOL, "llama3", "falcon"])
def file(request, tmp_path):
    if request.param != "llama3":
        return tokenizer_file(request.param)
    with_pattern(request.param)[1].save(str(tmp_path / "tokenizer.json"))
    return tmp_path / "tokenizer.json"


@pytest.mark.slow
def test_words_are_encoded_as_after_a_space(file, tmp_path):
    tok = Tokenizer.from_file(file, add_prefix_space=True)
    original = tokenizers.Tokenizer.from_file(str(file))
    expected = original.encode([f" {word}" for word in WORDS], is_pretokenized=True)
    encoded = tok(WORDS, is_split_into_words=True)
    assert (encoded.input_ids, encoded.word_ids()) == (expected.ids, expected.word_ids)
    assert ids(tok, ["a 12", " a 12", ""]) == [original.encode(" a 12").ids] * 2 + [[]]

    tok.save_pretrained(tmp_path / "saved")
    saved = tokenizers.Tokenizer.from_file(str(tmp_path / "saved" / "tokenizer.json"))
    columns = as_columns(saved.encode_batch(TEXTS))
    assert tok.encode_batch(TEXTS, **EVERY_OUTPUT).to_pydict() == columns
    assert ids(tok) == auto(tmp_path / "saved")(TEXTS).input_ids == columns["input_ids"]


@pytest.mark.slow
def test_it_is_added_once_and_can_be_taken_back(tmp_path):
    plain = Tokenizer.from_file(tokenizer_file(SMOL))
    spaced = Tokenizer.from_file(tokenizer_file(SMOL), add_prefix_space=True)
    spaced.save_pretrained(tmp_path)
    assert Tokenizer.from_pretrained(tmp_path, add_prefix_space=True) == spaced
    assert Tokenizer.from_pretrained(tmp_path, add_prefix_space=False) == plain


def test_trimmed_offsets_keep_a_word_s_first_character(tmp_path):
    oracle = tokenizers.Tokenizer.from_file(str(FIXTURES / "bpe" / "tokenizer.json"))
    oracle.post_processor = tokenizers.processors.ByteLevel(False, trim_offsets=True)
    oracle.save(path := str(tmp_path / "tokenizer.json"))
    tok = Tokenizer.from_file(path, add_prefix_space=True)
    encoded = tok(["the", "the"], is_split_into_words=True, return_offsets_mapping=True)
    assert encoded.offset_mapping == [(0, 3), (0, 3)]
