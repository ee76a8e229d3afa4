"""Published tokenizers against tokenizers, on real text and on arbitrary Unicode."""

import json

import pytest
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st

import arrowtok
from tests.parity import (
    EVERY_OUTPUT,
    HUB_TOKENIZERS,
    REFERENCE_TOKENIZERS,
    as_columns,
    assert_same_rows,
    ids_of,
    ours_from,
    tokenizer_file,
)
from tests.support import CORPORA, corpus_sample, reference_file

PATTERNS = ["llama3", "o200k", "qwen2", "qwen3_5", "tekken", "deepseek_v3"]
WHOLE = {"truncation": False, "padding": False}


def with_pattern(name):
    """GPT-2's vocabulary behind another model's splits."""
    patterns = json.loads(reference_file("split-patterns.json").read_text())[name]["patterns"]
    oracle = tokenizers.Tokenizer.from_file(str(tokenizer_file("openai-community/gpt2")))
    splits = tokenizers.pre_tokenizers
    oracle.pre_tokenizer = splits.Sequence(
        [
            *(splits.Split(tokenizers.Regex(pattern), "isolated") for pattern in patterns),
            splits.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    return ours_from(oracle), oracle


@pytest.fixture(scope="module", params=HUB_TOKENIZERS + REFERENCE_TOKENIZERS + PATTERNS)
def both(request):
    if request.param in PATTERNS:
        return with_pattern(request.param)
    file = tokenizer_file(request.param)
    oracle = tokenizers.Tokenizer.from_file(str(file))
    oracle.no_padding()
    oracle.no_truncation()
    return arrowtok.Tokenizer.from_file(file), oracle


def sample(characters):
    """About so many characters from each corpus."""
    texts = []
    for corpus in CORPORA:
        room = characters
        for text in corpus_sample(corpus, 2000):
            texts.append(text[:5000])
            if (room := room - len(texts[-1])) <= 0:
                break
    return texts


@pytest.mark.slow
def test_ids_of_real_text(both):
    tok, oracle = both
    texts = sample(120_000)
    expected = {"input_ids": [each.ids for each in oracle.encode_batch_fast(texts)]}
    for _ in ("cold", "cached"):
        assert_same_rows({"input_ids": ids_of(tok, texts, **WHOLE)}, expected, texts)


@pytest.mark.slow
def test_every_output_of_real_text(both):
    tok, oracle = both
    texts = sample(15_000)
    expected = as_columns(oracle.encode_batch(texts))
    for options in (EVERY_OUTPUT, {"return_offsets_mapping": True}):
        assert_same_rows(tok.encode_batch(texts, **WHOLE, **options).to_pydict(), expected, texts)


@pytest.mark.slow
def test_arbitrary_unicode_on_any_path(both):
    tok, oracle = both
    added = [token.content for token in oracle.get_added_tokens_decoder().values()][-4:]
    fragments = st.one_of(
        st.text(st.characters(codec="utf-8"), max_size=4),
        st.text("ab Z09'.,\n\r\t/sé中\u0301\u00a0▁", max_size=12),
        st.sampled_from([*added, " the", "'ll", "  ", " <", "Привет, мир"]),
    )

    @settings(max_examples=40)
    @given(
        texts=st.lists(st.lists(fragments, max_size=8).map("".join), max_size=8),
        cache_bytes=st.sampled_from([0, 300, 5000, 1 << 20]),
        batch_size=st.integers(1, 8),
    )
    def check(texts, cache_bytes, batch_size):
        arrowtok.configure(cache_bytes=cache_bytes)
        batches = [texts[at : at + batch_size] for at in range(0, len(texts), batch_size)]
        ours = [row for batch in batches for row in ids_of(tok, batch, **WHOLE)]
        assert ours == [each.ids for each in oracle.encode_batch_fast(texts)]

    check()


@pytest.mark.slow
@pytest.mark.parametrize("side", ["left", "right"])
def test_truncated_ids_are_an_end_of_the_full_ids(both, side):
    tok, _ = both
    texts = [*sample(10_000), "ACGT" * 5000, "=" * 20_000, " " * 20_000, " " * 3000 + "a b" * 99]
    full = ids_of(tok, texts, add_special_tokens=False, **WHOLE)
    cut = ids_of(
        tok, texts, add_special_tokens=False, padding=False, max_length=16, truncation_side=side
    )
    assert cut == [row[:16] if side == "right" else row[-16:] for row in full]


@pytest.mark.slow
def test_o200k_is_not_cut_at_newlines():
    tok, oracle = with_pattern("o200k")
    texts = ["x" * letters + "end;\n//x\t\n \n" * 20_000 for letters in range(16)]
    expected = [each.ids for each in oracle.encode_batch_fast(texts)]
    for threads in (1, 3):
        arrowtok.configure(num_threads=threads)
        assert ids_of(tok, texts) == expected


@pytest.mark.slow
@pytest.mark.parametrize("name", ["openai-community/gpt2", "distilbert/distilbert-base-uncased"])
@pytest.mark.parametrize(
    "text", ["ACGT" * 250_000, "=" * 10**6, " " * 10**6], ids=["dna", "=", "_"]
)
def test_a_million_characters_without_a_word_break(name, text):
    file = tokenizer_file(name)
    tok, oracle = arrowtok.Tokenizer.from_file(file), tokenizers.Tokenizer.from_file(str(file))
    expected = oracle.encode_batch_fast([text], add_special_tokens=False)[0].ids
    assert ids_of(tok, [text], add_special_tokens=False) == [expected]
    assert ids_of(tok, [text], add_special_tokens=False, max_length=16) == [expected[:16]]


def test_a_special_token_in_the_text_can_be_kept_as_text():
    file = tokenizer_file("openai-community/gpt2")
    tok, text = arrowtok.Tokenizer.from_file(file), "docs mention <|endoftext|> here"
    assert 50256 in ids_of(tok, [text])[0]
    plain = [31628, 3068, 1279, 91, 437, 1659, 5239, 91, 29, 994]
    assert ids_of(tok, [text], split_special_tokens=True) == [plain]
