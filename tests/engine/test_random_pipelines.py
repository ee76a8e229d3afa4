"""Random pipelines, added tokens and texts: the fast path, the plain path and tokenizers agree."""

import os
import random

import pytest

import arrowtok
from tests.engine import random_pipelines
from tests.parity import EVERY_OUTPUT, as_columns, assert_same_rows, ids_of, ours_from

SEEDS = range(int(os.environ.get("ARROWTOK_TEST_SEEDS", "300")))


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_random_pipeline(seed):
    draw = random.Random(seed)
    oracle = random_pipelines.tokenizer(draw)
    tok, texts = ours_from(oracle), [random_pipelines.text(draw) for _ in range(30)]
    oracle.encode_special_tokens = split_special = draw.random() < 0.2
    expected = as_columns(oracle.encode_batch(texts))
    for cache_bytes in (0, draw.choice([500, 4000]), 1 << 20, 1 << 20):
        arrowtok.configure(cache_bytes=cache_bytes)
        for options in ({}, {"return_offsets_mapping": True}, EVERY_OUTPUT):
            ours = tok.encode_batch(texts, split_special_tokens=split_special, **options)
            assert_same_rows(ours.to_pydict(), expected, texts)


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS[::5])
def test_long_rows_are_sliced_and_clipped_without_a_trace(seed, monkeypatch):
    draw = random.Random(seed)
    tok = ours_from(random_pipelines.tokenizer(draw))
    texts = [
        "".join(random_pipelines.text(draw) for _ in range(draw.randrange(40))) for _ in range(9)
    ]
    options = {"add_special_tokens": False, **draw.choice([{}, EVERY_OUTPUT])}
    whole = tok.encode_batch(texts, **options)

    for side, part in (("right", slice(5)), ("left", slice(-5, None))):
        cut = ids_of(tok, texts, max_length=5, truncation_side=side, **options)
        assert cut == [row[part] for row in whole["input_ids"].to_pylist()]

    size = draw.choice([40, 200, 3000])
    monkeypatch.setattr("arrowtok.engine.engine.chunk_bytes", lambda: size)
    monkeypatch.setattr("arrowtok.engine.chunks._LEAST_BYTES", 50)
    arrowtok.configure(num_threads=draw.randint(1, 4), cache_bytes=draw.choice([0, 3000, 1 << 20]))
    assert tok.encode_batch(texts, **options) == whole
